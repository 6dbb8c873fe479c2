"""The samples as an image on their own sensor, each with the colour that it lands on.

Nothing after this knows the ratio, the roll or the depth's unit.
"""

from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats, Mask
from edgesr_ros.core.geometry.lookup import color_at
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.networks.graph import number_cells
from edgesr_ros.core.runtime.jit import inlined, single, unsigned
from edgesr_ros.core.runtime.lanes import LANES, load_row, rimmed, spread, store, where
from edgesr_ros.core.runtime.parallel import parallel

# A grid's channels. W is inverse depth, and 0 in a hole. DOUBT is the network's chance that the
# sample is wrong, and 0 until it has run.
W, RED, GREEN, BLUE, DOUBT = range(5)
MARGIN = 20  # holes on every side, so that no look around a sample leaves the array
CELL_SAMPLES = 2  # samples along the side of one node of the network

# Three cells in line suggest a jump if they bend by this share of w: next to each other, or, for a
# step that was smeared wide, WIDE_STRIDE cells apart.
LEAST_BEND, LEAST_WIDE_BEND, WIDE_STRIDE = 0.025, 0.045, 4
JUMP_REACH, HOLE_REACH = 3, 2  # cells around a jump or a hole in which samples may be wrong


class SampleGrid(NamedTuple):
    channels: Floats  # (5, rows, columns) within the margin: whole cells down, whole lanes across
    slots: Array  # per cell: its place among those that the network sees, in reading order, or -1


def sample_channels(color: Bytes, samples: Samples) -> Floats:
    rows, columns = samples.z.shape
    channels = rimmed(DOUBT + 1, rows + -rows % CELL_SAMPLES, columns, MARGIN)
    _fill_row(rows + -rows % CELL_SAMPLES, color, samples.u, samples.v, samples.z, channels)
    return channels


def inner(channels: Floats) -> Floats:
    return channels[..., MARGIN:-MARGIN, MARGIN:-MARGIN]


def suspect_cells(channels: Floats, most: float = np.inf) -> tuple[Mask, bool]:
    """The cells near a jump, however smeared, or near a hole; and whether there is a jump.

    If they are over `most`, only those next to a jump count.
    """
    shape = np.array(inner(channels).shape[1:]) // CELL_SAMPLES
    means, spans = np.zeros(shape + 2 * WIDE_STRIDE, np.float32), np.empty(shape, np.float32)
    _sum_up_row(len(spans), channels, means, spans)
    jumps, ramps, is_empty = np.empty((3, *shape), np.uint8)
    _find_bends(len(spans), means, spans, jumps, ramps, is_empty)
    # The middle of a ramp is straight, and lies between the bends at its ends.
    suspects = cv2.morphologyEx(ramps, cv2.MORPH_CLOSE, _square(WIDE_STRIDE))
    suspects |= cv2.dilate(jumps, _square(JUMP_REACH)) | cv2.dilate(is_empty, _square(HOLE_REACH))
    if np.count_nonzero(suspects > is_empty) > most:
        suspects = cv2.dilate(jumps, _square(1))
    has_samples = cv2.dilate(1 - is_empty, _square(1))
    # On a steep plane, a cell that a hole cuts short looks like a jump.
    return (suspects & has_samples) > 0, bool((jumps > cv2.dilate(is_empty, _square(2))).any())


def grid_of(channels: Floats, cells: Mask) -> SampleGrid:
    return SampleGrid(channels, number_cells(cells))


@inlined
def has_cells(grid: SampleGrid, row: int, first: int) -> bool:
    """Whether the network sees any of the cells that hold sixteen samples of a row."""
    last_slot = -1
    for cell in range(first, first + LANES // CELL_SAMPLES):
        last_slot = max(last_slot, grid.slots[unsigned(row), unsigned(cell)])
    return last_slot >= 0


def _square(reach: int) -> Bytes:
    return np.ones((2 * reach + 1,) * 2, np.uint8)


@parallel
def _fill_row(i: int, color: Bytes, u: Floats, v: Floats, z: Floats, channels: Floats) -> None:
    for j in range(0, z.shape[1], LANES):
        at = min(i, len(z) - 1), j
        depth = load_row(z, at) if i < len(z) else spread(0)
        red, green, blue = color_at(color, load_row(u, at), load_row(v, at))
        for c, value in enumerate((1 / depth, red, green, blue, spread(0))):
            store(channels, (c, i + MARGIN, j + MARGIN), where(depth > 0, value, 0))


@parallel
def _sum_up_row(i: int, channels: Floats, means: Floats, spans: Floats) -> None:
    """The mean of each cell's w, within a rim of WIDE_STRIDE, and its range; 0 without a sample."""
    for j in range(spans.shape[1]):
        total = count = high = single(0)
        low = single(np.inf)
        for k in range(CELL_SAMPLES * CELL_SAMPLES):
            row, column = (
                MARGIN + CELL_SAMPLES * i + k // CELL_SAMPLES,
                MARGIN + CELL_SAMPLES * j + k % CELL_SAMPLES,
            )
            w = channels[W, unsigned(row), unsigned(column)]
            total, count = total + w, count + single(w > 0)
            high, low = max(high, w), min(low, w if w > 0 else low)
        means[unsigned(i + WIDE_STRIDE), unsigned(j + WIDE_STRIDE)] = total / max(count, single(1))
        spans[i, j] = max(high - low, single(0))


@inlined
def _bend(means: Floats, i: int, j: int, stride: int) -> tuple[float, float]:
    """How far the cells at a stride bend, and how far they rise. Empty ones do neither."""
    bend = rise = single(0)
    twice = single(2) * means[unsigned(i), unsigned(j)]
    for axis in range(2):
        di, dj = axis * stride, (1 - axis) * stride
        before = means[unsigned(i - di), unsigned(j - dj)]
        after = means[unsigned(i + di), unsigned(j + dj)]
        are_known = single(min(before, after) > 0)
        bend = max(bend, are_known * abs(before + after - twice))
        rise += are_known * abs(after - before)
    return bend, rise


@parallel
def _find_bends(
    row: int, means: Floats, spans: Floats, jumps: Bytes, ramps: Bytes, is_empty: Bytes
) -> None:
    for column in range(spans.shape[1]):
        i, j = row + WIDE_STRIDE, column + WIDE_STRIDE
        w = means[unsigned(i), unsigned(j)]
        (bend, rise), (wide_bend, _) = _bend(means, i, j, 1), _bend(means, i, j, WIDE_STRIDE)
        # A slope explains a cell's span; a lone sample off it does not.
        roughness = single(0.5) * spans[row, column] - single(0.25) * rise
        jumps[row, column] = max(bend, roughness) > single(LEAST_BEND) * w > 0
        ramps[row, column] = wide_bend > single(LEAST_WIDE_BEND) * w > 0
        is_empty[row, column] = w == 0
