import time
from collections.abc import Callable
from itertools import count
from statistics import median
from typing import TypeVar

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.geometry.camera import Rig
from edgesr_ros.core.result import Result
from edgesr_ros.upsampler import Upsampler

RATE = 30  # frames a second
Value = TypeVar("Value")
Call = tuple[Array, Array, Rig | None]


def as_stream(upsampler: Upsampler) -> Callable[[Array, Array, Rig | None], Result]:
    """Stamps each call as the next frame of a camera. One without a rig stands alone."""
    frames = count()
    return lambda color, depth, rig: upsampler(
        color, depth, rig, next(frames) / RATE if rig else None
    )


def timed(work: Callable[[], Value], repeats: int = 1) -> tuple[Value, float]:
    """What `work` returns, and its median time in milliseconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = work()
        times.append(1000 * (time.perf_counter() - start))
    return value, median(times)
