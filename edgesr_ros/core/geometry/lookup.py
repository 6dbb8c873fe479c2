"""The colour at a place between pixels."""

from edgesr_ros.core.arrays import Bytes
from edgesr_ros.core.runtime.jit import inlined, single, unsigned


@inlined
def color_at(color: Bytes, u: float, v: float) -> tuple[float, float, float]:
    """Bilinear; beyond the image, its border's."""
    height, width = color.shape[:2]
    x, y = min(max(u, single(0)), single(width - 1)), min(max(v, single(0)), single(height - 1))
    left, top = unsigned(x), unsigned(y)
    right, bottom = unsigned(min(left + 1, width - 1)), unsigned(min(top + 1, height - 1))
    across, down = x - single(left), y - single(top)
    corners = top, left, bottom, right
    return (
        _between(color, corners, across, down, 0),
        _between(color, corners, across, down, 1),
        _between(color, corners, across, down, 2),
    )


@inlined
def _between(color: Bytes, corners: tuple[int, ...], across: float, down: float, c: int) -> float:
    top, left, bottom, right = corners
    upper, lower = single(color[top, left, c]), single(color[bottom, left, c])
    upper += across * (single(color[top, right, c]) - upper)
    lower += across * (single(color[bottom, right, c]) - lower)
    return upper + down * (lower - upper)
