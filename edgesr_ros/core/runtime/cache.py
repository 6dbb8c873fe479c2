"""Keeps compiled kernels on disk. A stale, damaged or unwritable cache means compiling again.

Numba's own cache watches only the file that a kernel stands in, hands LLVM whatever it reads,
overlooks a folder that it may not write to, and loads the whole compiler before it looks.
"""

import hashlib
import os
import pickle
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.misc.appdirs import AppDirs

from edgesr_ros.core.runtime.progress import PROGRESS
from edgesr_ros.core.runtime.sources import sources_digest

_SEAL_BYTES = hashlib.sha256().digest_size


class KernelCache(NullCache):
    """A file per signature and processor, sealed by a digest of its content and its sources."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._source = Path(function.__code__.co_filename)
        self._name = f"{self._source.stem}.{function.__name__}"
        # Read now: an upgrade may replace the files before this kernel is first called.
        self._origin = (
            sources_digest(self._source) + f"{function.__module__} {numba.__version__}".encode()
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        for folder in _folders(self._source.parent):
            try:
                sealed = (folder / self._file_name(signature, context)).read_bytes()
            except OSError:
                continue
            seal, content = sealed[:_SEAL_BYTES], sealed[_SEAL_BYTES:]
            if seal == self._seal(content):
                rtsys.initialize(context)
                return CompileResult._rebuild(context, *pickle.loads(content))
        PROGRESS.note(self._name)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses, which no other process shares
            return
        name, content = (
            self._file_name(signature, compiled.target_context),
            dumps(compiled._reduce()),
        )
        path = _folders(self._source.parent)[-1] / name
        draft = path.with_suffix(f".{os.getpid()}")
        try:
            draft.write_bytes(self._seal(content) + content)
            draft.replace(path)
        except OSError:
            with suppress(OSError):
                draft.unlink()
            _warn_of_no_cache()

    def _file_name(self, signature: Any, context: Any) -> str:
        variant = signature, context.codegen().magic_tuple(), sys.implementation.cache_tag
        return f"{self._name}.{_short_digest(repr(variant))}.nbc"

    def _seal(self, content: bytes) -> bytes:
        return hashlib.sha256(self._origin + content).digest()


class CacheWarning(UserWarning):
    """What was compiled will be gone at the next start."""


@cache
def _folders(sources: Path) -> list[Path]:
    """Where the kernels of a folder of sources are looked for. New ones go into the last."""
    name = f"{sources.name}_{_short_digest(str(sources))}"
    chosen = [Path(numba.config.CACHE_DIR, name)] if numba.config.CACHE_DIR else []
    users = AppDirs("numba", appauthor=False).user_cache_dir
    folders = [*chosen, sources / "__pycache__", Path(users, name)]
    for count, folder in enumerate(folders, 1):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folders[:count]
    return folders


def _short_digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


@cache
def _warn_of_no_cache() -> None:
    warnings.warn(
        "The compiled kernels cannot be stored, so each start is slow; set NUMBA_CACHE_DIR to a "
        "folder with room.",
        CacheWarning,
        stacklevel=1,
    )
