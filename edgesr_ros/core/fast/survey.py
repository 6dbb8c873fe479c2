"""Looks around each contested cell: the samples it may choose from, and the network's input."""

import math
from typing import NamedTuple

import numpy as np
from numba import prange

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.fast.cells import CELL, RADIUS, Cells, locate
from edgesr_ros.core.fast.planes import RELIEF, SUPPORT, Planes, W
from edgesr_ros.core.jit import inlined, parallel_kernel, signed, single, unsigned
from edgesr_ros.core.lanes import LANES, Lanes, load, store, where

FEATURES = 8 * LANES  # seven per pixel, and sixteen of the whole cell
CANDIDATES = 18
CLOSEST, FARTHEST = 0, 1  # the first two candidates
OWN_W, OWN_TRUST = 3, 4  # in `Survey.pixels`, after red, green and blue


class Survey(NamedTuple):
    pixels: Floats  # (n, 5, 16): the colour, and the nearest sample's w (or 0) and trust
    candidates: Array  # (n, CANDIDATES): samples, then -1s
    features: Array  # (n, FEATURES) int8; no absolute depth enters, so units do not matter


def survey_cells(color: Bytes, planes: Planes, cells: Cells) -> Survey:
    pixels, means, extremes = _look_inside(color, planes.table, cells.places, cells.nearest)
    candidates = _gather_candidates(
        planes.table, planes.spacing, cells.places, cells.slots, cells.nearest, extremes
    )
    features = _describe(
        planes.table, planes.spacing, planes.noise, planes.tolerance,
        cells.places, cells.slots, cells.distance2, pixels, means, extremes, candidates,
    )  # fmt: skip
    return Survey(pixels, candidates, features)


@inlined
def squash(value: Lanes, knee: Lanes) -> Lanes:
    """Maps to -1..1, so that small differences stay visible beside large ones."""
    return value / (abs(value) + knee)


@inlined
def depth_range(table: Floats, candidates: Array, n: int, tolerance: float) -> tuple[float, float]:
    """The middle and half the width of the range of w around a cell; the latter is never 0."""
    close, far = table[W, candidates[n, CLOSEST]], table[W, candidates[n, FARTHEST]]
    return single(0.5) * (close + far), single(0.5) * (close - far + tolerance * close)


@parallel_kernel
def _look_inside(
    color: Bytes, table: Floats, places: Array, nearest: Array
) -> tuple[Floats, Floats, Array]:
    """Per cell: its pixels, their mean colour, and its closest and farthest sample."""
    pixels = np.empty((len(places), 5, LANES), np.float32)
    means = np.empty((len(places), 3), np.float32)
    extremes = np.empty((len(places), 2), np.int32)
    for n in prange(len(places)):
        red = green = blue = 0
        closest = farthest = -1
        high, low = single(0), single(np.inf)
        for lane in range(LANES):
            y = unsigned(min(places[n, 0] * CELL + lane // CELL, color.shape[0] - 1))
            x = unsigned(min(places[n, 1] * CELL + lane % CELL, color.shape[1] - 1))
            r, g, b = signed(color[y, x, 0]), signed(color[y, x, 1]), signed(color[y, x, 2])
            pixels[n, 0, lane], pixels[n, 1, lane], pixels[n, 2, lane] = r, g, b
            red, green, blue = red + r, green + g, blue + b
            sample, w, trust = nearest[n, lane], single(0), single(0)
            if sample >= 0:
                w, trust = table[W, sample], table[SUPPORT, sample] + table[RELIEF, sample]
                closest, farthest = sample if w > high else closest, sample if w < low else farthest
                high, low = max(high, w), min(low, w)
            pixels[n, OWN_W, lane], pixels[n, OWN_TRUST, lane] = w, trust
        means[n, 0], means[n, 1], means[n, 2] = red / LANES, green / LANES, blue / LANES
        extremes[n, CLOSEST], extremes[n, FARTHEST] = closest, farthest
    return pixels, means, extremes


@parallel_kernel
def _gather_candidates(
    table: Floats, spacing: float, places: Array, slots: Array, nearest: Array, extremes: Array
) -> Array:
    """The extremes of the cells a spacing around, then the samples nearest to a lattice of points.

    In a shadow, the farthest of the extremes is the background.
    """
    candidates = np.full((len(places), CANDIDATES), -1, np.int32)
    stride = math.ceil(spacing / CELL) * CELL
    side = 4 if spacing < 4.5 else 3
    lattice = np.floor((np.arange(side) - (side - 1) / 2) * spacing + CELL / 2).astype(np.int64)
    for n in prange(len(places)):
        top, left = places[n, 0] * CELL, places[n, 1] * CELL
        closest, farthest = extremes[n, CLOSEST], extremes[n, FARTHEST]
        if closest < 0:
            continue
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                other, _ = locate(slots, left + dx * stride, top + dy * stride)
                if other >= 0 and extremes[other, CLOSEST] >= 0:
                    a, b = extremes[other, CLOSEST], extremes[other, FARTHEST]
                    closest = a if table[W, a] > table[W, closest] else closest
                    farthest = b if table[W, b] < table[W, farthest] else farthest
        candidates[n, CLOSEST], candidates[n, FARTHEST] = closest, farthest
        count = 2
        for i in range(side):
            for j in range(side):
                other, lane = locate(slots, left + lattice[j], top + lattice[i])
                if other >= 0 and nearest[other, lane] >= 0:
                    candidates[n, count] = nearest[other, lane]
                    count += 1
    return candidates


@inlined
def _color_step(a: Lanes, b: float) -> Lanes:
    return 127 * squash(a - b, single(16))


@inlined
def _depth_step(a: Lanes, b: float) -> Lanes:
    return 127 * squash(a - b, single(0.02) * (a + b))


@parallel_kernel
def _describe(
    table: Floats,
    spacing: float,
    noise: float,
    tolerance: float,
    places: Array,
    slots: Array,
    distance2: Floats,
    pixels: Floats,
    means: Floats,
    extremes: Array,
    candidates: Array,
) -> Array:
    features = np.zeros((len(places), FEATURES), np.int8)
    ratio, noisiness = 127 * (np.log2(spacing) / 2.1 - 1), 127 * squash(noise, 0.004)
    whole = 7 * LANES
    for n in prange(len(places)):
        for c in range(3):
            store(features, (n, c * LANES), _color_step(load(pixels, (n, c, 0)), means[n, c]))
            features[n, whole + c] = means[n, c] - 128
        features[n, whole + 3], features[n, whole + 4] = ratio, noisiness
        if extremes[n, CLOSEST] < 0:
            continue

        reference, w = table[W, extremes[n, CLOSEST]], load(pixels, (n, OWN_W, 0))
        middle, half_range = depth_range(table, candidates, n, tolerance)
        closeness = max(1 - math.sqrt(load(distance2, (n, 0))) / (RADIUS * spacing), 0)
        store(features, (n, 3 * LANES), where(w > 0, 127 * (w - middle) / half_range, 0))
        store(features, (n, 4 * LANES), where(w > 0, _depth_step(w, reference), 0))
        store(features, (n, 5 * LANES), 127 * closeness)
        store(features, (n, 6 * LANES), 90 * load(pixels, (n, OWN_TRUST, 0)))
        features[n, whole + 5] = 127 * squash(half_range / middle, 0.03)
        for k in range(2):
            features[n, whole + 6 + k] = _depth_step(table[W, candidates[n, k]], reference)
            # The steps to the next cell on the right, and to the next below.
            other, _ = locate(slots, (places[n, 1] + 1 - k) * CELL, (places[n, 0] + k) * CELL)
            if other >= 0:
                for c in range(3):
                    features[n, whole + 8 + 4 * k + c] = _color_step(means[other, c], means[n, c])
                if extremes[other, CLOSEST] >= 0:
                    beyond = table[W, extremes[other, CLOSEST]]
                    features[n, whole + 11 + 4 * k] = _depth_step(beyond, reference)
    return features
