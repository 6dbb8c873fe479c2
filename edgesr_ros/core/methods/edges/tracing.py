"""Edges lie between pixels that chose different sides, so they are thin and closed.

An edge pixel is one whose depth jumps to its right or lower neighbour, beyond the surface's slope.
"""

import numpy as np

from edgesr_ros.core.arrays import Bytes
from edgesr_ros.core.methods.edges.cells import CELL, Cells, offsets_from
from edgesr_ros.core.methods.edges.planes import Planes
from edgesr_ros.core.methods.edges.sides import Sides
from edgesr_ros.core.runtime.jit import inlined, signed
from edgesr_ros.core.runtime.lanes import (
    Lanes,
    any_lane,
    first_lane,
    gather,
    lanes_below,
    lanes_beside,
    load,
    spread,
    without_first,
)
from edgesr_ros.core.runtime.parallel import parallel

SURE_EDGE = 0.1  # a share of w that is an edge whatever the planes' `least_step` says


def trace_edges(planes: Planes, cells: Cells, sides: Sides, shape: tuple[int, int]) -> Bytes:
    edges = np.zeros(shape, np.uint8)
    _trace_cell(len(sides.w), planes, cells, sides, edges)
    return edges


@inlined
def _sides_in(row: int, column: int, cells: Cells, sides: Sides) -> Lanes:
    """0 unless the cell is contested."""
    is_inside = row < cells.slots.shape[0] and column < cells.slots.shape[1]
    n = signed(cells.slots[row, column]) if is_inside else -1
    return load(sides.w, (n, 0)) if n >= 0 else spread(0)


@parallel
def _trace_cell(n: int, planes: Planes, cells: Cells, sides: Sides, edges: Bytes) -> None:
    row, column, here = cells.places[n, 0], cells.places[n, 1], load(sides.w, (n, 0))
    beside = lanes_beside(here, _sides_in(row, column + 1, cells, sides))
    below = lanes_below(here, _sides_in(row + 1, column, cells, sides))
    limit = here * max(min(planes.least_step * here, SURE_EDGE), planes.least_edge)
    if not any_lane(max(abs(beside - here), abs(below - here)) > limit):
        return
    across = abs(beside - here) - abs(gather(planes.slope_u, cells.nearest, (n, 0)))
    down = abs(below - here) - abs(gather(planes.slope_v, cells.nearest, (n, 0)))
    x, y = offsets_from(edges.shape[1] - 1, edges.shape[0] - 1, row, column)
    jumps = ((across > limit) & (beside > 0) & (x < 0)) | ((down > limit) & (below > 0) & (y < 0))
    jumps = jumps & (here > 0) & (max(x, y) <= 0)
    while any_lane(jumps):
        lane = first_lane(jumps)
        edges[row * CELL + lane // CELL, column * CELL + lane % CELL] = 255
        jumps = without_first(jumps)
