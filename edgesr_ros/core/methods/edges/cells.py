"""The 4x4-pixel cells in which samples disagree. Only these cost the network's time."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats, Mask
from edgesr_ros.core.methods.edges.planes import BESIDE_GAP, STEEPEST, Planes
from edgesr_ros.core.networks.graph import number_cells
from edgesr_ros.core.runtime.jit import inlined, single, unsigned
from edgesr_ros.core.runtime.lanes import (
    LANES,
    Lanes,
    aligned,
    any_lane,
    columns_from,
    first_lane,
    fma,
    load,
    store,
    store_where,
    without_first,
)
from edgesr_ros.core.runtime.parallel import parallel

CELL = 4  # pixels a side, so that a cell's pixels fill the lanes
CELL_BITS = 2  # shifts by this divide, without the sign tests that Numba gives //
BAND = 16  # threads share the image by bands of this many cell rows, so that none write one cell
RADIUS = 1.5  # spacings over which a sample has a say
SOUND_SUPPORT = 0.35  # with less, a plane may have been fitted across a smeared jump
# Absent cells write to a spare one of their band, which is cheaper than a branch. The spare cells
# lie this far apart, so that two threads share no cache line.
_SPARE_CELLS = 4
_OFFSETS = np.indices((CELL, CELL), np.float32).reshape(2, LANES)


class Cells(NamedTuple):
    places: Array  # (n, 2): the row and column of each contested cell, in reading order
    slots: Array  # (rows, columns): each cell's index in `places`, or -1
    nearest: Array  # (n, 16): each pixel's nearest sample, or -1 if none is in reach
    distance2: Floats  # (n, 16): its squared distance in pixels


def contested_cells(planes: Planes, shape: tuple[int, int], max_gap: float) -> Cells:
    """Decides where a pixel could lie on more than one surface: near a jump or a gap."""
    reach = single(max(max_gap, RADIUS) * planes.spacing)
    rows, columns = (-(-length // CELL) for length in shape)
    is_contested = np.zeros((rows, columns), bool)
    _mark_row(len(planes.row_top), planes, reach, is_contested)
    side = 2 * math.ceil(reach / CELL) + 1
    is_close = cv2.dilate(is_contested.view(np.uint8), np.ones((side, side), np.uint8))
    bands, count = -(-rows // BAND), int(np.count_nonzero(is_contested))
    nearest, distance2 = aligned((2, count + _SPARE_CELLS * bands, LANES))
    places, slots = np.empty((count, 2), np.int32), number_cells(is_contested)
    _find_nearest(
        bands, planes, is_close, reach, Cells(places, slots, nearest.view(np.int32), distance2)
    )
    return Cells(places, slots, nearest.view(np.int32)[:count], distance2[:count])


def in_whole_cells(image: Bytes) -> Bytes:
    """The image, with its last row and column repeated up to a multiple of a cell."""
    below, beside = (-n % CELL for n in image.shape[:2])
    return (
        cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REPLICATE)
        if below or beside
        else image
    )


@inlined
def offsets_from(u: float, v: float, row: int, column: int) -> tuple[Lanes, Lanes]:
    """How far to the right of and below (u, v) each pixel of a cell lies."""
    du = load(_OFFSETS, (1, 0)) + (single(column * CELL) - u)
    return du, load(_OFFSETS, (0, 0)) + (single(row * CELL) - v)


@inlined
def floor(value: float) -> int:
    """Numba's own is a call into the C library, which spills every register."""
    return int(value) - (single(int(value)) > value)


@inlined
def cell_span(centre: float, radius: float, start: int, stop: int) -> tuple[int, int]:
    """The range of cells with a pixel within `radius` of `centre`, cut to start and stop."""
    first, last = -floor(radius - centre), floor(centre + radius)
    return max(first >> CELL_BITS, start), min((last >> CELL_BITS) + 1, stop)


@inlined
def reaches_band(planes: Planes, sensor_row: int, radius: float, start: int, stop: int) -> bool:
    top, bottom = planes.row_top[sensor_row], planes.row_bottom[sensor_row]
    return top - radius < stop * CELL and bottom + radius > start * CELL


@inlined
def cell_at(pixel: int, count: int) -> int:
    """The nearest of `count` cells along one axis."""
    return unsigned(min(max(pixel >> CELL_BITS, 0), count - 1))


@inlined
def locate(slots: Array, x: int, y: int) -> tuple[int, int]:
    """The slot and the lane of the pixel nearest to (x, y)."""
    x, y = min(max(x, 0), slots.shape[1] * CELL - 1), min(max(y, 0), slots.shape[0] * CELL - 1)
    lane = (y & CELL - 1) * CELL + (x & CELL - 1)
    return slots[unsigned(y >> CELL_BITS), unsigned(x >> CELL_BITS)], unsigned(lane)


@inlined
def _is_crease(planes: Planes, sample: int) -> bool:
    """Where a steep floor meets a wall, each is far off the other's plane, but by a mere slope."""
    excess = planes.excess[unsigned(sample)]
    if excess > single(STEEPEST) * planes.w[unsigned(sample)]:
        return False
    for row in range(-2, 3):
        first = sample + row * planes.row_length - 2
        for n in range(max(first, 0), min(first + 5, len(planes.w))):
            at = unsigned(n)
            rise = (abs(planes.slope_u[at]) + abs(planes.slope_v[at])) * planes.spacing
            if rise > excess and planes.support[at] > single(SOUND_SUPPORT):
                return True
    return False


@parallel
def _mark_row(sensor_row: int, planes: Planes, reach: float, is_contested: Mask) -> None:
    """Threads may mark one cell twice, which does no harm."""
    (rows, columns), start = is_contested.shape, sensor_row * planes.row_length
    for first in range(start, start + planes.row_length, LANES):
        waiting = load(planes.border, (first,)) > 0
        while any_lane(waiting):
            sample, waiting = first + first_lane(waiting), without_first(waiting)
            if _is_crease(planes, sample):
                continue
            # A jump lies within a spacing of the samples on both its sides.
            radius = reach if planes.border[sample] == BESIDE_GAP else planes.spacing
            top, bottom = cell_span(planes.v[sample], radius, 0, rows)
            left, right = cell_span(planes.u[sample], radius, 0, columns)
            for row in range(top, bottom):
                for column in range(left, right):
                    is_contested[unsigned(row), unsigned(column)] = True


@inlined
def _start_cells(start: int, stop: int, reach: float, cells: Cells) -> None:
    for row in range(start, stop):
        for column, n in enumerate(cells.slots[row]):
            if n >= 0:
                cells.places[unsigned(n), 0], cells.places[unsigned(n), 1] = row, column
                store_where(cells.nearest, (n, 0), columns_from(0) >= 0, -1)
                store(cells.distance2, (n, 0), reach * reach)


@parallel
def _find_nearest(band: int, planes: Planes, is_close: Array, reach: float, cells: Cells) -> None:
    rows, columns = cells.slots.shape
    start, stop = band * BAND, min((band + 1) * BAND, rows)
    spare = len(cells.places) + _SPARE_CELLS * band
    _start_cells(start, stop, reach, cells)
    store(cells.distance2, (spare, 0), 0)
    for sensor_row in range(len(planes.row_top)):
        if not reaches_band(planes, sensor_row, reach, start, stop):
            continue
        for sample in range(sensor_row * planes.row_length, (sensor_row + 1) * planes.row_length):
            at = unsigned(sample)
            u, v, w = planes.u[at], planes.v[at], planes.w[at]
            if w == 0 or not is_close[cell_at(int(v), rows), cell_at(int(u), columns)]:
                continue
            top, bottom = cell_span(v, reach, start, stop)
            left, right = cell_span(u, reach, 0, columns)
            for row in range(top, bottom):
                for column in range(left, right):
                    n = cells.slots[unsigned(row), unsigned(column)]
                    n = n if n >= 0 else spare
                    du, dv = offsets_from(u, v, row, column)
                    here, best = fma(du, du, dv * dv), load(cells.distance2, (n, 0))
                    store_where(cells.nearest, (n, 0), here < best, sample)
                    store(cells.distance2, (n, 0), min(here, best))
