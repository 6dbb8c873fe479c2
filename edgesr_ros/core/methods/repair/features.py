"""What the repair network is told about each sample. No absolute depth enters."""

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.methods.attention import squash
from edgesr_ros.core.methods.repair.candidates import (
    RAY_COUNT,
    RAYS,
    STOP_COUNT,
    STOPS,
    contrast,
)
from edgesr_ros.core.methods.repair.grid import (
    BLUE,
    CELL_SAMPLES,
    GREEN,
    MARGIN,
    RED,
    SampleGrid,
    W,
    has_cells,
)
from edgesr_ros.core.runtime.jit import inlined, unsigned
from edgesr_ros.core.runtime.lanes import LANES, Lanes, fma, load, spread, store, where
from edgesr_ros.core.runtime.parallel import parallel_allocating

PER_SAMPLE = 16
FEATURES = PER_SAMPLE * CELL_SAMPLES * CELL_SAMPLES
CELLS_PER_RUN = LANES // CELL_SAMPLES
OTHER_SURFACE = 0.025  # share of w from which a candidate counts as nearer or farther


def describe_samples(grid: SampleGrid) -> Array:
    """int8 (cells, FEATURES), for the cells that have a slot."""
    features = np.empty((grid.slots.max() + 1, FEATURES), np.int8)
    _describe_row(len(grid.slots), grid, features.view(np.int16))
    return features


@parallel_allocating
def _describe_row(row: int, grid: SampleGrid, pairs: Array) -> None:
    """`pairs` holds the features of two samples side by side, as one number."""
    run = np.empty((CELL_SAMPLES * PER_SAMPLE, LANES), np.int8)
    run_pairs = run.view(np.int16)
    for first in range(0, grid.slots.shape[1], CELLS_PER_RUN):
        if not has_cells(grid, row, first):
            continue
        for k in range(CELL_SAMPLES):
            i, j = MARGIN + CELL_SAMPLES * row + k, MARGIN + CELL_SAMPLES * first
            _describe_run(grid.channels, i, j, run, k * PER_SAMPLE)
        for cell in range(CELLS_PER_RUN):
            slot = grid.slots[row, first + cell]
            for f in range(CELL_SAMPLES * PER_SAMPLE if slot >= 0 else 0):
                pairs[unsigned(slot), f] = run_pairs[f, cell]


@inlined
def _put(run: Array, feature: int, is_known: Lanes, value: Lanes) -> None:
    store(run, (feature, 0), where(is_known, 127 * value, 0))


@inlined
def _describe_run(channels: Floats, i: int, j: int, run: Array, at: int) -> None:
    own = load(channels, (W, i, j))
    is_known, scale = own > 0, 1 / max(own, 1e-30)
    _put(run, at, is_known, spread(0.5))

    # The steps to the next sample on the right and below, and the surface's roughness.
    bend = spread(0)
    for axis in range(2):
        after = load(channels, (W, i + axis, j + 1 - axis))
        before = load(channels, (W, i - axis, j - 1 + axis))
        are_known = min(own, after) > 0
        _put(run, at + 1 + axis, are_known, squash(after - own, 0.012 * (after + own)))
        _put(run, at + 3 + axis, are_known, squash(contrast(channels, i, j, axis, 1 - axis), 20))
        bend += where(min(before, after) > 0, fma(before + after, scale, -2), 0)
    _put(run, at + 5, is_known, squash(bend, 0.008))

    # The candidates vote by their likeness in colour, and again by that of the way to them.
    red = green = blue = count = lowest = highest = spread(0)
    alike = alike_nearer = alike_farther = linked = linked_nearer = linked_farther = spread(0)
    for ray in range(RAY_COUNT):
        link = spread(1)
        for n in range(1, STOP_COUNT):
            di, dj = STOPS[ray, n] * RAYS[ray, 0], STOPS[ray, n] * RAYS[ray, 1]
            w = load(channels, (W, i + di, j + dj))
            step = where(w > 0, fma(w, scale, -1), 0)
            lowest, highest = min(lowest, step), max(highest, step)
            unlike = contrast(channels, i, j, di, dj)
            likeness = 100 / fma(unlike, unlike, 100)
            link = where(w > 0, min(link, likeness), link)
            likeness, way = where(w > 0, likeness, 0), where(w > 0, link, 0)
            alike, linked = alike + likeness, linked + way
            alike_nearer += where(step > OTHER_SURFACE, likeness, 0)
            alike_farther += where(step < -OTHER_SURFACE, likeness, 0)
            linked_nearer += where(step > OTHER_SURFACE, way, 0)
            linked_farther += where(step < -OTHER_SURFACE, way, 0)
            if n == 1:
                count += where(w > 0, 1, 0)
                red += load(channels, (RED, i + di, j + dj))
                green += load(channels, (GREEN, i + di, j + dj))
                blue += load(channels, (BLUE, i + di, j + dj))
    _put(run, at + 6, is_known, squash(lowest, 0.1))
    _put(run, at + 7, is_known, squash(highest, 0.1))
    _put(run, at + 8, is_known, alike_nearer / (alike + 0.05))
    _put(run, at + 9, is_known, alike_farther / (alike + 0.05))
    _put(run, at + 10, is_known, linked_nearer / (linked + 0.05))
    _put(run, at + 11, is_known, linked_farther / (linked + 0.05))
    _put(run, at + 12, is_known, squash(alike, 6))

    # The colour less that around it.
    share = 1 / max(count, 1)
    red = fma(load(channels, (RED, i, j)), count, 0 - red) * share
    green = fma(load(channels, (GREEN, i, j)), count, 0 - green) * share
    blue = fma(load(channels, (BLUE, i, j)), count, 0 - blue) * share
    _put(run, at + 13, is_known, squash(red + green + blue, 40))
    _put(run, at + 14, is_known, squash(red - green, 8))
    _put(run, at + 15, is_known, squash(blue - green, 8))
