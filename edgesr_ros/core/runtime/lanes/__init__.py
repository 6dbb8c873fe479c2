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
    lane,
    lanes_below,
    lanes_beside,
    odds,
    spread,
    summed,
    where,
)
from edgesr_ros.core.runtime.lanes.functions import (
    columns_from,
    exp,
    load_every,
    log,
    transpose,
    without_first,
)
from edgesr_ros.core.runtime.lanes.images import (
    load_square,
    pick_color,
    pick_color_pairs,
    store_pixels,
    store_square,
)
from edgesr_ros.core.runtime.lanes.memory import (
    FIXED_STEP,
    aligned,
    gather,
    load,
    pick,
    prefetch,
    rimmed,
    stack_allocator,
    store,
    store_where,
)
from edgesr_ros.core.runtime.lanes.rows import load_row, store_row

__all__ = [
    "FIXED_STEP",
    "LANES",
    "LANE_NUMBERS",
    "Lanes",
    "aligned",
    "any_lane",
    "columns_from",
    "evens",
    "exp",
    "first_lane",
    "fma",
    "gather",
    "greatest",
    "interleaved",
    "lane",
    "lanes_below",
    "lanes_beside",
    "load",
    "load_every",
    "load_row",
    "load_square",
    "log",
    "odds",
    "pick",
    "pick_color",
    "pick_color_pairs",
    "prefetch",
    "rimmed",
    "spread",
    "stack_allocator",
    "store",
    "store_pixels",
    "store_row",
    "store_square",
    "store_where",
    "summed",
    "transpose",
    "where",
    "without_first",
]
