"""The 4x4-pixel cells in which samples disagree. Only these cost the network's time."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numba import prange

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.fast.planes import BESIDE_GAP, DOUBT, Planes, U, V, W
from edgesr_ros.core.jit import inlined, kernel, parallel_kernel, signed, single
from edgesr_ros.core.lanes import LANES, Lanes, load, store, store_where

CELL = 4  # pixels a side, so that a cell's pixels fill the lanes
BAND = 16  # threads share the image by bands of this many cell rows, so that none write one cell
RADIUS = 1.5  # spacings over which a sample has a say
_OFFSETS = np.indices((CELL, CELL), np.float32).reshape(2, LANES)


class Cells(NamedTuple):
    places: Array  # (n, 2): the row and column of each contested cell, in reading order
    slots: Array  # (rows, columns): each cell's index in `places`, or -1
    nearest: Array  # (n, 16): each pixel's nearest sample, or -1 if none is in reach
    distance2: Floats  # (n, 16): its squared distance in pixels


def contested_cells(planes: Planes, shape: tuple[int, int], max_gap: float) -> Cells:
    reach = single(max(max_gap, RADIUS) * planes.spacing)
    places, slots = _mark(planes.table, planes.spacing, reach, *(-(-n // CELL) for n in shape))
    side = 2 * math.ceil(reach / CELL) + 1
    is_close = cv2.dilate((slots >= 0).view(np.uint8), np.ones((side, side), np.uint8))
    return Cells(
        places, slots, *_nearest(planes.table, planes.row_spans, places, slots, is_close, reach)
    )


@inlined
def offsets_from(u: float, v: float, row: int, column: int) -> tuple[Lanes, Lanes]:
    """How far to the right of and below (u, v) each pixel of a cell lies."""
    du = load(_OFFSETS, (1, 0)) + (single(column * CELL) - u)
    return du, load(_OFFSETS, (0, 0)) + (single(row * CELL) - v)


@inlined
def cell_span(centre: float, radius: float, start: int, stop: int) -> tuple[int, int]:
    """The range of cells with a pixel within `radius` of `centre`, cut to start and stop."""
    # On CUDA, ceil and floor give floats.
    first, last = signed(math.ceil(centre - radius)), signed(math.floor(centre + radius))
    return max(first // CELL, start), min(last // CELL + 1, stop)


@inlined
def reaches_band(row_spans: Floats, sensor_row: int, radius: float, start: int, stop: int) -> bool:
    top, bottom = row_spans[sensor_row, 0], row_spans[sensor_row, 1]
    return top - radius < stop * CELL and bottom + radius > start * CELL


@inlined
def locate(slots: Array, x: int, y: int) -> tuple[int, int]:
    """The slot and the lane of the pixel nearest to (x, y)."""
    x, y = min(max(x, 0), slots.shape[1] * CELL - 1), min(max(y, 0), slots.shape[0] * CELL - 1)
    return slots[y // CELL, x // CELL], y % CELL * CELL + x % CELL


@kernel
def _mark(
    table: Floats, spacing: float, reach: float, rows: int, columns: int
) -> tuple[Array, Array]:
    slots = np.full((rows, columns), -1, np.int32)
    for sample in range(table.shape[1]):
        if table[DOUBT, sample]:
            # A jump lies within a spacing of the samples on both its sides.
            radius = reach if table[DOUBT, sample] == BESIDE_GAP else spacing
            top, bottom = cell_span(table[V, sample], radius, 0, rows)
            left, right = cell_span(table[U, sample], radius, 0, columns)
            for row in range(top, bottom):
                for column in range(left, right):
                    slots[row, column] = 0
    places = np.empty((rows * columns, 2), np.int32)
    count = 0
    for row in range(rows):
        for column in range(columns):
            if slots[row, column] == 0:
                slots[row, column], places[count, 0], places[count, 1] = count, row, column
                count += 1
    return places[:count], slots


@parallel_kernel
def _nearest(
    table: Floats, row_spans: Floats, places: Array, slots: Array, is_close: Array, reach: float
) -> tuple[Array, Floats]:
    nearest = np.full((len(places), LANES), -1, np.int32)
    distance2 = np.full((len(places), LANES), reach * reach, np.float32)
    rows, columns = slots.shape
    per_row = table.shape[1] // len(row_spans)
    for band in prange(-(-rows // BAND)):
        start = signed(band) * BAND
        stop = min(start + BAND, rows)
        for sensor_row in range(len(row_spans)):
            if not reaches_band(row_spans, sensor_row, reach, start, stop):
                continue
            for sample in range(sensor_row * per_row, (sensor_row + 1) * per_row):
                u, v = table[U, sample], table[V, sample]
                own_row, own_column = min(max(int(v) // CELL, 0), rows - 1), max(int(u) // CELL, 0)
                if table[W, sample] == 0 or not is_close[own_row, min(own_column, columns - 1)]:
                    continue
                top, bottom = cell_span(v, reach, start, stop)
                left, right = cell_span(u, reach, 0, columns)
                for row in range(top, bottom):
                    for column in range(left, right):
                        n = slots[row, column]
                        if n >= 0:
                            du, dv = offsets_from(u, v, row, column)
                            here, best = du * du + dv * dv, load(distance2, (n, 0))
                            store_where(nearest, (n, 0), here < best, sample)
                            store(distance2, (n, 0), min(here, best))
    return nearest, distance2
