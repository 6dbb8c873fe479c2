"""What is built from the lanes' own operations. It gives the same bits on every processor."""

import math

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.runtime.jit import inlined
from edgesr_ros.core.runtime.lanes.arithmetic import (
    LANE_NUMBERS,
    LANES,
    Lanes,
    binary_parts,
    evens,
    first_lane,
    fma,
    odds,
    spread,
    where,
)
from edgesr_ros.core.runtime.lanes.memory import load, pick, stack_allocator, store

_new_square = stack_allocator(LANES)


@inlined
def exp(x: Lanes) -> Lanes:
    """Within 0.1 % from -4 to 4, and never so small that it slows the processor."""
    t = max(x, -30.0) * (1 / 128)
    y = fma(fma(t, 0.5, 1), t, 1)
    for _ in range(7):
        y = y * y
    return y


@inlined
def log(x: Lanes) -> Lanes:
    """Of positive numbers, within 0.00002."""
    mantissa, exponent = binary_parts(x)
    s = (mantissa - 1) / (mantissa + 1)
    series = fma(fma(fma(s * s, 2 / 7, 2 / 5), s * s, 2 / 3), s * s, 2)
    return fma(exponent, math.log(2), s * series)


@inlined
def columns_from(first: int) -> Lanes:
    return load(LANE_NUMBERS, (0,)) + first


@inlined
def without_first(flags: Lanes) -> Lanes:
    """With `first_lane`, for a loop over the flagged lanes."""
    return flags & (columns_from(0) > first_lane(flags))


@inlined
def load_every(image: Floats, at: tuple[int, int], stride: int) -> Lanes:
    """Every `stride`th element of a row from `at` on, with 0 past its end."""
    i, j = at
    if stride == 2 and j + 2 * LANES <= image.shape[1]:
        return evens(load(image, (i, j)), load(image, (i, j + LANES)))
    if stride == 4 and j + 4 * LANES <= image.shape[1]:
        first = evens(load(image, (i, j)), load(image, (i, j + LANES)))
        return evens(first, evens(load(image, (i, j + 2 * LANES)), load(image, (i, j + 3 * LANES))))
    columns = fma(columns_from(0), stride, j)
    return where(columns < image.shape[1], pick(image, spread(i), columns), 0)


@inlined
def transpose(square: Floats) -> None:
    """Of 16x16 values, in place."""
    other = _new_square()
    _unzip(square, other)
    _unzip(other, square)
    _unzip(square, other)
    _unzip(other, square)


@inlined
def _unzip(source: Floats, target: Floats) -> None:
    for n in range(LANES // 2):
        a, b = load(source, (2 * n, 0)), load(source, (2 * n + 1, 0))
        store(target, (n, 0), evens(a, b))
        store(target, (n + LANES // 2, 0), odds(a, b))
