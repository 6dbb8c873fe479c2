import time
from collections.abc import Callable
from statistics import median
from typing import TypeVar

Value = TypeVar("Value")


def timed(work: Callable[[], Value], repeats: int = 1) -> tuple[Value, float]:
    """What `work` returns, and its median time in milliseconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = work()
        times.append(1000 * (time.perf_counter() - start))
    return value, median(times)
