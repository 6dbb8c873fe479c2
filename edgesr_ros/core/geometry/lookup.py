"""The colour at places between pixels."""

import math

from edgesr_ros.core.arrays import Bytes
from edgesr_ros.core.runtime.jit import inlined
from edgesr_ros.core.runtime.lanes import Lanes, fma, pick_color_pairs


@inlined
def color_at(color: Bytes, u: Lanes, v: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Bilinear; beyond the image, its border's."""
    x, y = min(max(u, 0), color.shape[1] - 1), min(max(v, 0), color.shape[0] - 1)
    upper, lower = pick_color_pairs(color, y, x), pick_color_pairs(color, y + 1, x)
    across, down = x - math.floor(x), y - math.floor(y)
    red, green = _mix(upper, lower, 0, across, down), _mix(upper, lower, 1, across, down)
    return red, green, _mix(upper, lower, 2, across, down)


@inlined
def _mix(
    upper: tuple[Lanes, ...], lower: tuple[Lanes, ...], c: int, across: Lanes, down: Lanes
) -> Lanes:
    above = fma(upper[c + 3] - upper[c], across, upper[c])
    below = fma(lower[c + 3] - lower[c], across, lower[c])
    return fma(below - above, down, above)
