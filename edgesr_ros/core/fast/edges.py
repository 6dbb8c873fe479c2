"""The edge map: where neighbouring pixels chose different sides. So it is thin and closed."""

import numpy as np
from numba import prange

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.fast.cells import CELL, Cells, locate
from edgesr_ros.core.fast.planes import SLOPE_U, SLOPE_V, Planes
from edgesr_ros.core.fast.sides import Sides
from edgesr_ros.core.jit import parallel_kernel
from edgesr_ros.core.lanes import LANES


def trace_edges(
    planes: Planes, cells: Cells, sides: Sides, shape: tuple[int, int], least_step: float
) -> Bytes:
    """255 where the depth jumps to the right or lower neighbour, beyond the surface's slope.

    A jump must exceed both the planes' tolerance and `least_step`, which is in depth's own unit.
    """
    edges = np.zeros(shape, np.uint8)
    limits = np.float32([1.25 * planes.tolerance, least_step])
    _trace(planes.table, cells.places, cells.slots, cells.nearest, sides.w, *limits, edges)
    return edges


@parallel_kernel
def _trace(
    table: Floats,
    places: Array,
    slots: Array,
    nearest: Array,
    w: Floats,
    tolerance: float,
    least_step: float,
    edges: Bytes,
) -> None:
    height, width = edges.shape
    for n in prange(len(places)):
        top, left = places[n, 0] * CELL, places[n, 1] * CELL
        right, below = locate(slots, left + CELL, top)[0], locate(slots, left, top + CELL)[0]
        for lane in range(LANES):
            y, x, here = top + lane // CELL, left + lane % CELL, w[n, lane]
            if lane % CELL < CELL - 1:
                beside = w[n, lane + 1]
            else:
                beside = w[right, lane + 1 - CELL] if right >= 0 else here
            if lane + CELL < LANES:
                under = w[n, lane + CELL]
            else:
                under = w[below, lane + CELL - LANES] if below >= 0 else here
            limit = here * max(tolerance, least_step * here)
            if max(abs(beside - here), abs(under - here)) > limit > 0 and y < height and x < width:
                sample = nearest[n, lane]
                across = abs(beside - here) - abs(table[SLOPE_U, sample])
                down = abs(under - here) - abs(table[SLOPE_V, sample])
                if (across > limit and beside > 0 and x + 1 < width) or (
                    down > limit and under > 0 and y + 1 < height
                ):
                    edges[y, x] = 255
