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
from edgesr_ros.core.jit import inlined, parallel_kernel, signed, single, unsigned
from edgesr_ros.core.lanes import LANES, Lanes, load, store, store_square, where

# A frame's numbers, as places in one array; the last two are in pixels.
SPACING, TOLERANCE, BLEND_RADIUS, MAX_GAP = range(4)
_WEIGHT, _TOTAL = 0, 1  # the blend's two sums


def fill_rules(planes: Planes, max_gap: float) -> Floats:
    radii = min(RADIUS, max_gap) * planes.spacing, max_gap * planes.spacing
    return np.array([planes.spacing, planes.tolerance, *radii], np.float32)


def mask_side(rules: Floats) -> int:
    """The square around an edge pixel in which the blend could reach across it."""
    return 2 * math.ceil(rules[BLEND_RADIUS]) + 1


def fill(
    planes: Planes, cells: Cells, sides: Sides, edges: Bytes, max_gap: float
) -> tuple[Floats, Floats]:
    """Depth and confidence. Only `edges` keeps the smooth blend from mixing two surfaces."""
    rules, (height, width) = fill_rules(planes, max_gap), edges.shape
    padded = cv2.copyMakeBorder(edges, 0, -height % CELL, 0, -width % CELL, cv2.BORDER_CONSTANT)
    near_edge = cv2.dilate(padded, np.ones((mask_side(rules),) * 2, np.uint8))
    depth, confidence = np.empty(padded.shape, np.float32), np.empty(padded.shape, np.float32)
    _fill_bands(
        planes.table, planes.row_spans, rules, cells.slots, cells.distance2, *sides, near_edge,
        depth, confidence,
    )  # fmt: skip
    return np.ascontiguousarray(depth[:height, :width]), confidence[:height, :width]


@inlined
def is_believed(table: Floats, sample: int, rules: Floats, slots: Array, w: Floats) -> bool:
    """A sample whose own pixel chose against it is a mixed or a stray value."""
    u, v = table[U, sample], table[V, sample]
    x, y = int(u + 0.5), int(v + 0.5)
    n, lane = locate(slots, x, y)
    if n < 0:
        return True
    own = plane_at(table, sample, x - u, y - v, rules[SPACING])
    return abs(w[n, lane] - own) < rules[TOLERANCE] * own


@inlined
def blend_share(
    plane: tuple[float, ...], row: int, column: int, per_radius2: float
) -> tuple[Lanes, Lanes]:
    """What a sample, given as U to SLOPE_V, adds to a cell's two sums."""
    du, dv = offsets_from(plane[U], plane[V], row, column)
    closeness = max(1 - (du * du + dv * dv) * per_radius2, 0)
    weight = closeness * closeness
    return weight, weight * (plane[W] + plane[SLOPE_U] * du + plane[SLOPE_V] * dv)


@inlined
def plane_of(table: Floats, n: int) -> tuple[float, ...]:
    return table[U, n], table[V, n], table[W, n], table[SLOPE_U, n], table[SLOPE_V, n]


@inlined
def resolve(
    n: int,
    weight: Lanes,
    total: Lanes,
    near_edge: Lanes,
    rules: Floats,
    distance2: Floats,
    w: Floats,
    side_confidence: Floats,
) -> tuple[Lanes, Lanes]:
    """A cell's depth and confidence, from its sums. `n` is its slot."""
    inverse, sure = total / max(weight, 1e-30), where(weight > 0, 1, 0)
    if n >= 0:
        inverse = where((near_edge > 0) | (sure < 1), load(w, (n, 0)), inverse)
        in_reach = load(distance2, (n, 0)) < rules[MAX_GAP] * rules[MAX_GAP]
        sure = where(in_reach, load(side_confidence, (n, 0)), 0)
    is_known = (sure > 0) & (inverse > 0)
    return where(is_known, 1 / max(inverse, 1e-30), math.nan), where(is_known, sure, 0)


@inlined
def _blend_band(
    table: Floats,
    row_spans: Floats,
    rules: Floats,
    slots: Array,
    w: Floats,
    start: int,
    stop: int,
    sums: Floats,
) -> None:
    radius, per_row = rules[BLEND_RADIUS], table.shape[1] // len(row_spans)
    per_radius2 = single(1) / (radius * radius)
    for sensor_row in range(len(row_spans)):
        if not reaches_band(row_spans, sensor_row, radius, start, stop):
            continue
        for sample in range(sensor_row * per_row, (sensor_row + 1) * per_row):
            plane = plane_of(table, unsigned(sample))
            top, bottom = cell_span(plane[V], radius, start, stop)
            if plane[W] == 0 or top >= bottom or not is_believed(table, sample, rules, slots, w):
                continue
            left, right = cell_span(plane[U], radius, 0, slots.shape[1])
            for row in range(top, bottom):
                for column in range(left, right):
                    weight, total = blend_share(plane, row, column, per_radius2)
                    at = row - start, column, _WEIGHT, 0
                    store(sums, at, load(sums, at) + weight)
                    at = row - start, column, _TOTAL, 0
                    store(sums, at, load(sums, at) + total)


@parallel_kernel
def _fill_bands(
    table: Floats,
    row_spans: Floats,
    rules: Floats,
    slots: Array,
    distance2: Floats,
    w: Floats,
    side_confidence: Floats,
    near_edge: Bytes,
    depth: Floats,
    confidence: Floats,
) -> None:
    rows, columns = slots.shape
    for band in prange(-(-rows // BAND)):
        start = signed(band) * BAND
        stop = min(start + BAND, rows)
        sums, near = np.zeros((BAND, columns, 2, LANES), np.float32), np.zeros(LANES, np.float32)
        _blend_band(table, row_spans, rules, slots, w, start, stop, sums)
        for row in range(start, stop):
            for column in range(columns):
                n, top, left = slots[row, column], row * CELL, column * CELL
                for lane in range(LANES if n >= 0 else 0):
                    near[lane] = near_edge[top + lane // CELL, left + lane % CELL]
                weight = load(sums, (row - start, column, _WEIGHT, 0))
                total = load(sums, (row - start, column, _TOTAL, 0))
                z, sure = resolve(
                    n, weight, total, load(near, (0,)), rules, distance2, w, side_confidence
                )
                store_square(depth, (top, left), z)
                store_square(confidence, (top, left), sure)
