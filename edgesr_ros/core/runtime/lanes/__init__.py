"""Sixteen float32 values as one Numba value, so that a kernel works on a whole cell at a time.

LLVM does not vectorise loops this short by itself. Arithmetic, comparisons, `abs`, `min`, `max`
and `math.sqrt` work as on floats, and a plain number stands for itself in every lane. LLVM maps
the vectors onto whatever the processor has: AVX-512, AVX2 or NEON.
"""

from edgesr_ros.core.runtime.lanes.arithmetic import (
    LANE_NUMBERS,
    LANES,
    Lanes,
    any_lane,
    evens,
    first_lane,
    fma,
    greatest,
    interleaved,
    lanes_below,
    lanes_beside,
    spread,
    summed,
    where,
)
from edgesr_ros.core.runtime.lanes.images import (
    gather_pixel_pairs,
    load_square,
    store_pixels,
    store_square,
)
from edgesr_ros.core.runtime.lanes.memory import (
    FIXED_STEP,
    aligned,
    gather,
    load,
    prefetch,
    stack_allocator,
    store,
    store_where,
)

__all__ = [
    "FIXED_STEP",
    "LANES",
    "LANE_NUMBERS",
    "Lanes",
    "aligned",
    "any_lane",
    "evens",
    "first_lane",
    "fma",
    "gather",
    "gather_pixel_pairs",
    "greatest",
    "interleaved",
    "lanes_below",
    "lanes_beside",
    "load",
    "load_square",
    "prefetch",
    "spread",
    "stack_allocator",
    "store",
    "store_pixels",
    "store_square",
    "store_where",
    "summed",
    "where",
]
