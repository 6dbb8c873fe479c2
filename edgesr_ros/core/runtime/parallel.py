"""Kernels whose items are shared among threads."""

from functools import partial, wraps
from typing import Any

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.runtime.board import share_out
from edgesr_ros.core.runtime.cache import KernelCache
from edgesr_ros.core.runtime.jit import Kernel, inlined, kernel
from edgesr_ros.core.runtime.native import as_task
from edgesr_ros.core.runtime.threads import TEAM


def parallel(item: Kernel, *, allocates: bool = False) -> Kernel:
    """Turns `item(n, *arguments)` into a call `(count, *arguments)` that does it for each n.

    So where the definition takes an index, its caller passes the number of items.
    They run in any order, so no two may write to one place.
    """
    body = inlined(item, allocates=allocates)

    def work(board: Array, threads: int, count: int, arguments: Any) -> bool:
        function, address = as_task(body, arguments)
        return share_out(board, threads, function, address, count)

    # The name becomes a symbol, which must differ between kernels.
    work.__qualname__ = f"{item.__module__}.{item.__name__}"
    compiled: Any = kernel(work, allocates=False)
    compiled._cache = KernelCache(item)

    @wraps(item)
    def run(count: int, *arguments: Any) -> None:
        if compiled(TEAM.board(), TEAM.size, count, arguments):
            raise MemoryError(f"{item.__name__} found no memory.")  # kernels check nothing else

    return run


parallel_allocating = partial(parallel, allocates=True)  # for large items that need arrays
