"""Lets reading, computing and writing overlap."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
_END: Any = object()


def prefetched(items: Iterator[Item], ahead: int) -> Generator[Item, None, None]:
    """Iterates on a background thread, up to `ahead` items in advance. Errors are re-raised."""
    thread = ThreadPoolExecutor(1)
    try:
        coming = deque(thread.submit(next, items, _END) for _ in range(ahead))
        while (item := coming.popleft().result()) is not _END:
            coming.append(thread.submit(next, items, _END))
            yield item
    finally:
        thread.shutdown(cancel_futures=True)
