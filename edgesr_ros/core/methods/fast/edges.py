"""Decides where the edges are: between pixels that chose different sides, so thin and closed.

An edge pixel is one whose depth jumps to its right or lower neighbour, beyond the surface's slope.
"""

from edgesr_ros.core.arrays import Bytes
from edgesr_ros.core.methods.fast.cells import CELL, Cells, locate
from edgesr_ros.core.methods.fast.planes import CAMERA_JUMP, Planes
from edgesr_ros.core.methods.fast.sides import Sides
from edgesr_ros.core.runtime.jit import inlined, single

EDGE_TOLERANCES = 1.25  # a jump must clearly exceed what one side may span
SURE_EDGE = 0.1  # a share of w that is an edge whatever the planes' `least_step` says


@inlined
def trace_pixel(
    n: int, pixel: int, planes: Planes, cells: Cells, sides: Sides, edges: Bytes
) -> None:
    """Marks one of the 16 pixels of cell n, if it is on an edge."""
    y, x = cells.places[n, 0] * CELL + pixel // CELL, cells.places[n, 1] * CELL + pixel % CELL
    here = sides.w[n, pixel]
    beside, under = _side_at(x + 1, y, cells, sides, here), _side_at(x, y + 1, cells, sides, here)
    least = min(planes.least_step * here, single(SURE_EDGE))
    # A camera's smaller steps are sought nowhere else, so they are no edges beside a hole either.
    least = max(least, min(planes.jump, single(CAMERA_JUMP)))
    limit = here * max(single(EDGE_TOLERANCES) * planes.tolerance, least)
    if max(abs(beside - here), abs(under - here)) > limit > 0.0:
        height, width = edges.shape
        across = abs(beside - here) - abs(planes.slope_u[cells.nearest[n, pixel]])
        down = abs(under - here) - abs(planes.slope_v[cells.nearest[n, pixel]])
        jumps_across = across > limit and beside > 0.0 and x + 1 < width and y < height
        if jumps_across or (down > limit and under > 0.0 and y + 1 < height and x < width):
            edges[y, x] = 255


@inlined
def _side_at(x: int, y: int, cells: Cells, sides: Sides, uncontested: float) -> float:
    n, pixel = locate(cells.slots, x, y)
    return sides.w[n, pixel] if n >= 0 else uncontested
