"""Each pixel's depth: its own side's near an edge, and a smooth blend of planes elsewhere.

Only the edge map keeps that blend from mixing two surfaces.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.geometry.noise import same_surface
from edgesr_ros.core.methods.depth_map import DepthMap
from edgesr_ros.core.methods.edges.cells import (
    BAND,
    CELL,
    RADIUS,
    Cells,
    cell_span,
    in_whole_cells,
    locate,
    offsets_from,
    reaches_band,
)
from edgesr_ros.core.methods.edges.planes import Planes
from edgesr_ros.core.methods.edges.sides import Sides
from edgesr_ros.core.runtime.jit import inlined, single, unsigned
from edgesr_ros.core.runtime.lanes import (
    LANES,
    Lanes,
    aligned,
    fma,
    load,
    load_square,
    store,
    store_square,
    where,
)
from edgesr_ros.core.runtime.parallel import parallel_allocating

SIDE_WEIGHT = 0.3  # of a pixel's side, beside planes that weigh up to 1 each
GAP_WEIGHT = 0.5  # of a blend, a spacing past the last row of samples; it is over 2 among them


class _Fill(NamedTuple):
    planes: Planes
    cells: Cells
    sides: Sides
    near_edge: Bytes  # where the blend could reach across an edge
    radius: float  # pixels over which a sample is blended
    max_gap: float  # pixels


def fill(planes: Planes, cells: Cells, sides: Sides, edges: Bytes, max_gap: float) -> DepthMap:
    radius, (height, width) = min(RADIUS, max_gap) * planes.spacing, edges.shape
    zone = np.ones((2 * math.ceil(radius) + 1,) * 2, np.uint8)
    near_edge = in_whole_cells(cv2.dilate(edges, zone))
    job = _Fill(planes, cells, sides, near_edge, single(radius), single(max_gap * planes.spacing))
    depth, confidence = aligned(near_edge.shape), aligned(near_edge.shape)
    _fill_band(-(-len(cells.slots) // BAND), job, depth, confidence)
    depth, confidence = (np.ascontiguousarray(x[:height, :width]) for x in (depth, confidence))
    return DepthMap(depth, edges, confidence)


@parallel_allocating
def _fill_band(band: int, job: _Fill, depth: Floats, confidence: Floats) -> None:
    """A band's sums stay in the processor's cache, and no other thread writes to them."""
    rows, columns = job.cells.slots.shape
    sums = aligned((2, BAND * columns * LANES))  # of weights, and of weight times w
    sums.fill(0)
    start, stop = band * BAND, min((band + 1) * BAND, rows)
    _blend_planes(start, stop, job, sums[0], sums[1])
    for row in range(start, stop):
        for column in range(columns):
            n, corner = job.cells.slots[row, column], (row * CELL, column * CELL)
            at = ((row - start) * columns + column) * LANES
            weight, total = load(sums, (0, at)), load(sums, (1, at))
            sure = where(weight > 0, 1, 0)
            if n >= 0:
                weight, total, sure = _contested(n, corner, weight, total, job)
            is_known = (sure > 0) & (total > 0)
            store_square(depth, corner, where(is_known, weight / max(total, 1e-30), math.nan))
            store_square(confidence, corner, where(is_known, sure, 0))


@inlined
def _blend_planes(start: int, stop: int, job: _Fill, weights: Floats, totals: Floats) -> None:
    planes, cells, sides, near_edge, radius, _ = job
    columns, per_radius2 = cells.slots.shape[1], single(-1) / (radius * radius)
    for sensor_row in range(len(planes.row_top)):
        if not reaches_band(planes, sensor_row, radius, start, stop):
            continue
        for sample in range(sensor_row * planes.row_length, (sensor_row + 1) * planes.row_length):
            n = unsigned(sample)
            top, bottom = cell_span(planes.v[n], radius, start, stop)
            if planes.w[n] == 0 or top >= bottom or not _is_inlier(n, planes, cells, sides):
                continue
            left, right = cell_span(planes.u[n], radius, 0, columns)
            first_du, dv = offsets_from(planes.u[n], planes.v[n], top, left)
            centre, slope_u, slope_v = planes.w[n], planes.slope_u[n], planes.slope_v[n]
            for row in range(top, bottom):
                du, column, at = first_du, left, ((row - start) * columns + left) * LANES
                while column < right:
                    closeness = max(fma(du * per_radius2, du, fma(dv * per_radius2, dv, 1)), 0)
                    weight, w = closeness * closeness, fma(slope_u, du, fma(slope_v, dv, centre))
                    if planes.gate > 0 and cells.slots[row, column] >= 0:
                        side = load(sides.w, (cells.slots[row, column], 0))
                        agreement = max(1 - abs(w - side) / fma(side, planes.gate, 1e-30), 0)
                        is_near = load_square(near_edge, (row * CELL, column * CELL)) > 0
                        weight *= where(is_near, agreement, 1)
                    store(weights, (at,), load(weights, (at,)) + weight)
                    store(totals, (at,), fma(weight, w, load(totals, (at,))))
                    du, column, at = du + CELL, column + 1, at + LANES
                dv += CELL


@inlined
def _is_inlier(n: int, planes: Planes, cells: Cells, sides: Sides) -> bool:
    """A sample whose own pixel chose another side is a mixed or a stray value."""
    x, y = int(planes.u[n] + single(0.5)), int(planes.v[n] + single(0.5))
    slot, pixel = locate(cells.slots, x, y)
    if slot < 0:
        return True
    du, dv = single(x) - planes.u[n], single(y) - planes.v[n]
    own = planes.w[n] + planes.slope_u[n] * du + planes.slope_v[n] * dv
    return same_surface(sides.w[unsigned(slot), pixel], own, planes.scatter)


@inlined
def _contested(
    n: int, corner: tuple[int, int], weight: Lanes, total: Lanes, job: _Fill
) -> tuple[Lanes, Lanes, Lanes]:
    """The sums and the confidence. Near an edge, only planes that passed a gate join the side."""
    side = load(job.sides.w, (n, 0))
    # In a gap, empty pixels may part two sides with no edge between them.
    is_foreign = (weight < GAP_WEIGHT) & ~same_surface(total, weight * side, job.planes.gap_jump)
    takes_side = (load_square(job.near_edge, corner) > 0) | (weight <= 0) | is_foreign
    kept, added = (
        where(takes_side, single(job.planes.gate > 0), 1),
        where(takes_side, SIDE_WEIGHT, 0),
    )
    in_reach = load(job.cells.distance2, (n, 0)) < job.max_gap * job.max_gap
    confidence = where(in_reach, load(job.sides.confidence, (n, 0)), 0)
    return fma(kept, weight, added), fma(kept, total, added * side), confidence
