"""The edge map: where neighbouring pixels chose different sides. So it is thin and closed."""

import numpy as np
from numba import prange

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.fast.cells import CELL, Cells, locate
from edgesr_ros.core.fast.planes import SLOPE_U, SLOPE_V, Planes
from edgesr_ros.core.fast.sides import Sides
from edgesr_ros.core.jit import inlined, parallel_kernel, single
from edgesr_ros.core.lanes import LANES

SURE_JUMP = 0.1  # a share of w that is an edge whatever `least_step` says


def trace_edges(
    planes: Planes, cells: Cells, sides: Sides, shape: tuple[int, int], least_step: float
) -> Bytes:
    """255 where the depth jumps to the right or lower neighbour, beyond the surface's slope.

    A jump must exceed both the planes' tolerance and `least_step`, which is in depth's own unit.
    """
    edges = np.zeros(shape, np.uint8)
    limits = planes.tolerance, single(least_step)
    _trace_all(planes.table, cells.places, cells.slots, cells.nearest, sides.w, *limits, edges)
    return edges


@inlined
def trace_pixel(
    n: int,
    lane: int,
    table: Floats,
    places: Array,
    slots: Array,
    nearest: Array,
    w: Floats,
    tolerance: float,
    least_step: float,
    edges: Bytes,
) -> None:
    y, x = places[n, 0] * CELL + lane // CELL, places[n, 1] * CELL + lane % CELL
    here = w[n, lane]
    if lane % CELL < CELL - 1:
        beside = w[n, lane + 1]
    else:
        other, other_lane = locate(slots, x + 1, y)
        beside = w[other, other_lane] if other >= 0 else here
    if lane + CELL < LANES:
        under = w[n, lane + CELL]
    else:
        other, other_lane = locate(slots, x, y + 1)
        under = w[other, other_lane] if other >= 0 else here
    limit = here * max(single(1.25) * tolerance, min(least_step * here, single(SURE_JUMP)))
    if max(abs(beside - here), abs(under - here)) > limit > 0:
        height, width = edges.shape
        across = abs(beside - here) - abs(table[SLOPE_U, nearest[n, lane]])
        down = abs(under - here) - abs(table[SLOPE_V, nearest[n, lane]])
        jumps_across = across > limit and beside > 0 and x + 1 < width and y < height
        if jumps_across or (down > limit and under > 0 and y + 1 < height and x < width):
            edges[y, x] = 255


@parallel_kernel
def _trace_all(
    table: Floats,
    places: Array,
    slots: Array,
    nearest: Array,
    w: Floats,
    tolerance: float,
    least_step: float,
    edges: Bytes,
) -> None:
    for n in prange(len(places)):
        for lane in range(LANES):
            trace_pixel(n, lane, table, places, slots, nearest, w, tolerance, least_step, edges)
