"""Fills in depth: from the pixel's own side near an edge, and as one smooth surface elsewhere."""

import math

import cv2
import numpy as np
from numba import prange

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.fast.cells import (
    BAND,
    CELL,
    RADIUS,
    Cells,
    cell_span,
    locate,
    offsets_from,
    reaches_band,
)
from edgesr_ros.core.fast.planes import SLOPE_U, SLOPE_V, Planes, U, V, W, plane_at
from edgesr_ros.core.fast.sides import Sides
from edgesr_ros.core.jit import inlined, parallel_kernel
from edgesr_ros.core.lanes import LANES, load, store, where

_WEIGHT, _TOTAL = 0, 1  # the blend's two sums, which then make way for confidence and depth


def fill(
    planes: Planes, cells: Cells, sides: Sides, edges: Bytes, max_gap: float
) -> tuple[Floats, Floats]:
    """Depth and confidence. Only `edges` keeps the smooth blend from mixing two surfaces."""
    radius = min(RADIUS, max_gap) * planes.spacing
    side = 2 * math.ceil(radius) + 1
    height, width = edges.shape
    whole_cells = cv2.copyMakeBorder(edges, 0, -height % CELL, 0, -width % CELL, cv2.BORDER_CONSTANT)
    near_edge = cv2.dilate(whole_cells, np.ones((side, side), np.uint8))
    depth, confidence = np.empty((2, *near_edge.shape), np.float32)
    _fill(
        planes.table, planes.row_spans, planes.spacing, planes.tolerance, np.float32(radius),
        np.float32(max_gap * planes.spacing), cells.slots, cells.distance2, *sides, near_edge,
        depth, confidence,
    )  # fmt: skip
    return np.ascontiguousarray(depth[:height, :width]), confidence[:height, :width]


@inlined
def _is_believed(
    table: Floats, sample: int, spacing: float, tolerance: float, slots: Array, w: Floats
) -> bool:
    """A sample whose own pixel chose against it is a mixed or a stray value."""
    u, v = table[U, sample], table[V, sample]
    x, y = int(u + 0.5), int(v + 0.5)
    n, lane = locate(slots, x, y)
    if n < 0:
        return True
    own = plane_at(table, sample, x - u, y - v, spacing)
    return abs(w[n, lane] - own) < tolerance * own


@parallel_kernel
def _fill(
    table: Floats,
    row_spans: Floats,
    spacing: float,
    tolerance: float,
    radius: float,
    max_gap: float,
    slots: Array,
    distance2: Floats,
    w: Floats,
    side_confidence: Floats,
    near_edge: Bytes,
    depth: Floats,
    confidence: Floats,
) -> None:
    rows, columns = slots.shape
    per_row = table.shape[1] // len(row_spans)
    per_radius2 = np.float32(1) / (radius * radius)
    for band in prange(-(-rows // BAND)):
        start = np.int64(band) * BAND
        stop = min(start + BAND, rows)
        sums = np.zeros((BAND, columns, 2, LANES), np.float32)
        for sensor_row in range(len(row_spans)):
            if not reaches_band(row_spans, sensor_row, radius, start, stop):
                continue
            for sample in range(sensor_row * per_row, (sensor_row + 1) * per_row):
                u, v, centre = table[U, sample], table[V, sample], table[W, sample]
                top, bottom = cell_span(v, radius, start, stop)
                if centre == 0 or top >= bottom:
                    continue
                if not _is_believed(table, sample, spacing, tolerance, slots, w):
                    continue
                slope_u, slope_v = table[SLOPE_U, sample], table[SLOPE_V, sample]
                left, right = cell_span(u, radius, 0, columns)
                for row in range(top, bottom):
                    for column in range(left, right):
                        du, dv = offsets_from(u, v, row, column)
                        closeness = max(1 - (du * du + dv * dv) * per_radius2, 0)
                        weight, value = closeness * closeness, centre + slope_u * du + slope_v * dv
                        at = row - start, column, _WEIGHT, 0
                        store(sums, at, load(sums, at) + weight)
                        at = row - start, column, _TOTAL, 0
                        store(sums, at, load(sums, at) + weight * value)

        near = np.empty(LANES, np.float32)
        for row in range(start, stop):
            for column in range(columns):
                weight = load(sums, (row - start, column, _WEIGHT, 0))
                z = weight / load(sums, (row - start, column, _TOTAL, 0))
                sure = where(weight > 0, 1, 0)
                n = slots[row, column]
                if n >= 0:
                    for lane in range(LANES):
                        near[lane] = near_edge[row * CELL + lane // CELL, column * CELL + lane % CELL]
                    z = where((load(near, (0,)) > 0) | (sure < 1), 1 / load(w, (n, 0)), z)
                    in_reach = load(distance2, (n, 0)) < max_gap * max_gap
                    sure = where(in_reach, load(side_confidence, (n, 0)), 0)
                store(sums, (row - start, column, _WEIGHT, 0), sure)
                store(sums, (row - start, column, _TOTAL, 0), where(sure > 0, z, math.nan))
            for dy in range(CELL):
                y, band_row = np.uint64(row * CELL + dy), np.uint64(row - start)
                for column in range(columns):
                    for dx in range(CELL):
                        x, lane = np.uint64(column * CELL + dx), dy * CELL + dx
                        depth[y, x] = sums[band_row, column, _TOTAL, lane]
                        confidence[y, x] = sums[band_row, column, _WEIGHT, lane]
