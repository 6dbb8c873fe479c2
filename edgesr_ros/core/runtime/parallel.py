"""Kernels whose items are shared among threads."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import numpy as np
from numba.extending import overload

from edgesr_ros.core.runtime.board import share_out
from edgesr_ros.core.runtime.cache import KernelCache
from edgesr_ros.core.runtime.jit import Kernel, inlined, kernel
from edgesr_ros.core.runtime.lanes import LANES
from edgesr_ros.core.runtime.lanes.rows import load_rows, store_rows
from edgesr_ros.core.runtime.native import as_task
from edgesr_ros.core.runtime.threads import TEAM


def parallel(item: Kernel, *, allocates: bool = False) -> Kernel:
    """Turns `item(n, *arguments)` into a call `(count, *arguments)` that does it for each n.

    So where the definition takes an index, its caller passes the number of items.
    A kernel may call it too, but an item may not.
    They run in any order, so no two may write to one place.
    """
    return _shared(inlined(item, allocates=allocates), item)


parallel_allocating = partial(parallel, allocates=True)  # for large items that need arrays


def elementwise(*dtypes: Any) -> Callable[[Kernel], Kernel]:
    """Turns a function of lanes into one of images, which NumPy would pass over many times.

    Its results have the `dtypes` and the first argument's shape. Other images may be larger, and
    arguments that are no arrays are handed on as they are.
    """

    def decorate(function: Kernel) -> Kernel:
        apply = inlined(function)

        def do_row(row: int, given: Any, results: Any) -> None:
            for column in range(0, results[0].shape[1], LANES):
                store_rows(results, (row, column), apply(*load_rows(given, (row, column))))

        do_row.__qualname__ = f"{function.__module__}.{function.__name__}_row"
        do_rows = _shared(inlined(do_row), function)

        @wraps(function)
        def run(*given: Any) -> Any:
            results = tuple(np.empty(given[0].shape, dtype) for dtype in dtypes)
            do_rows(len(given[0]), given, results)
            return results if len(results) > 1 else results[0]

        return run

    return decorate


def _shared(body: Kernel, item: Kernel) -> Kernel:
    """`item` names it, and its sources key the cache."""

    def work(count: int, arguments: Any) -> None:
        function, address = as_task(body, arguments)
        if share_out(function, address, count):
            raise MemoryError("A kernel found no memory.")  # they check nothing else

    # The name becomes a symbol, which must differ between kernels.
    work.__qualname__ = f"{item.__module__}.{item.__name__}"
    compiled: Any = kernel(work, allocates=False)
    compiled._cache = KernelCache(item)

    @wraps(item)
    def run(count: int, *arguments: Any) -> None:
        TEAM.assemble()
        compiled(count, arguments)

    # Another kernel may call it too.
    overload(run, strict=False)(lambda count, *given: lambda count, *given: compiled(count, given))
    return run
