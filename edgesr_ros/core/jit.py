"""How the kernels are compiled: cached, free of the GIL, and true to NaN, which marks holes."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"},
}


def kernel(function: Function) -> Function:
    return numba.njit(**_OPTIONS)(function)


def parallel_kernel(function: Function) -> Function:
    return numba.njit(parallel=True, **_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """For a kernel's helpers: a real call would count references to each array, per pixel."""
    return numba.njit(inline="always", **_OPTIONS)(function)
