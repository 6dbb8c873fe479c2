"""Each contested cell's candidate samples, and its features for the network."""

import math
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.methods.attention import squash
from edgesr_ros.core.methods.edges.cells import (
    CELL,
    RADIUS,
    Cells,
    cell_at,
    floor,
    in_whole_cells,
    locate,
)
from edgesr_ros.core.methods.edges.planes import Planes
from edgesr_ros.core.runtime.jit import inlined, signed, single, unsigned
from edgesr_ros.core.runtime.lanes import (
    LANES,
    Lanes,
    aligned,
    first_lane,
    gather,
    greatest,
    load,
    load_square,
    pick_color,
    store,
    summed,
    where,
)
from edgesr_ros.core.runtime.parallel import parallel

CANDIDATES = 18
NEAREST, FARTHEST = 0, 1  # the first two candidates
DENSE_SPACING = 4.5  # pixels; below it 4x4 samples reach a cell, and above it 3x3

# Where each feature begins in the network's input. First those with a value per pixel:
COLOR, LEVEL, STEP, CLOSENESS, TRUST, WHOLE_CELL = (n * LANES for n in (0, 3, 4, 5, 6, 7))
# Then those of the whole cell. The last two are steps in colour and depth to the next cells.
MEAN_COLOR, RATIO, NOISE, SPAN, EXTREMES, STEPS_BESIDE, STEPS_BELOW, FEATURES = (
    WHOLE_CELL + n for n in (0, 3, 4, 5, 6, 8, 12, 16)
)
# The differences that fill half of a feature's range; the weights were trained with them.
COLOR_KNEE = 16  # levels
TRUST_SCALE = 90  # support plus layering, at most 1.33, then fits int8
STEP_KNEE, SPAN_KNEE, NOISE_KNEE = 0.02, 0.03, 0.004  # shares of w


class Described(NamedTuple):
    """Per contested cell, but for the first."""

    samples: Floats  # (4, samples): the colour that each lands on, and the root of its support
    colors: Floats  # (n, 3, 16)
    nearest_w: Floats  # (n, 16): of each pixel's nearest sample, or 0
    nearest_support: Floats  # (n, 16): that sample's support plus its layering
    candidates: Array  # (n, CANDIDATES): samples, then -1s
    features: Array  # (n, FEATURES) int8; no absolute depth enters, so units do not matter


class Contested(NamedTuple):
    """The contested cells, with all that the network and its attention need."""

    color: Bytes
    planes: Planes
    cells: Cells
    described: Described


class _Summary(NamedTuple):
    """Per cell, and once more for slot -1. It and cells without a sample lose any comparison."""

    mean_color: Floats
    nearest: Array  # a sample, or -1
    farthest: Array
    nearest_w: Floats
    farthest_w: Floats


def describe_cells(color: Bytes, planes: Planes, cells: Cells) -> Contested:
    """Decides which samples a cell may choose from, and describes it to the network."""
    count = len(cells.places)
    described = Described(
        samples=aligned((4, len(planes.w))),
        colors=aligned((count, 3, LANES)),
        nearest_w=aligned((count, LANES)),
        nearest_support=aligned((count, LANES)),
        candidates=np.full((count, CANDIDATES), -1, np.int32),
        features=np.zeros((count, FEATURES), np.int8),
    )
    summary = _Summary(
        mean_color=np.empty((count + 1, 3), np.float32),
        nearest=np.full(count + 1, -1, np.int32),
        farthest=np.full(count + 1, -1, np.int32),
        nearest_w=np.zeros(count + 1, np.float32),
        farthest_w=np.full(count + 1, np.inf, np.float32),
    )
    contested = Contested(in_whole_cells(color), planes, cells, described)
    _describe_samples(len(planes.w) // LANES, color, planes, described.samples)
    _gather_cell(count, contested, summary)
    ratio = 127 * (float(np.log2(planes.spacing)) / 2.1 - 1)  # spans spacings of 1 to 18
    _describe_cell(count, contested, summary, ratio)
    return contested._replace(color=color)


@inlined
def depth_range(contested: Contested, n: int) -> tuple[float, float]:
    """The middle and half the width of the range of w around a cell; the latter is never 0."""
    planes, candidates = contested.planes, contested.described.candidates
    close, far = planes.w[candidates[n, NEAREST]], planes.w[candidates[n, FARTHEST]]
    return single(0.5) * (close + far), single(0.5) * (close - far + planes.scatter * close)


@parallel
def _describe_samples(group: int, color: Bytes, planes: Planes, samples: Floats) -> None:
    at = (group * LANES,)
    colors = pick_color(color, load(planes.v, at) + 0.5, load(planes.u, at) + 0.5)
    for c, value in enumerate(
        (colors[0], colors[1], colors[2], math.sqrt(load(planes.support, at)))
    ):
        store(samples, (c, at[0]), value)


@parallel
def _gather_cell(n: int, contested: Contested, summary: _Summary) -> None:
    color, planes, cells, described = contested
    for c in range(3):
        channel = load_square(color, (cells.places[n, 0] * CELL, cells.places[n, 1] * CELL, c))
        store(described.colors, (n, c, 0), channel)
        summary.mean_color[n, c] = summed(channel) * single(1 / LANES)
    w = gather(planes.w, cells.nearest, (n, 0))
    support = gather(planes.support, cells.nearest, (n, 0))
    store(described.nearest_w, (n, 0), w)
    store(
        described.nearest_support, (n, 0), support + gather(planes.layering, cells.nearest, (n, 0))
    )
    distant = where(w > 0, -w, -math.inf)
    high, low = greatest(w), greatest(distant)
    summary.nearest[n] = cells.nearest[n, first_lane(~(w < high))]
    summary.farthest[n] = cells.nearest[n, first_lane(~(distant < low))]
    summary.nearest_w[n], summary.farthest_w[n] = high, -low


@parallel
def _describe_cell(n: int, contested: Contested, summary: _Summary, ratio: float) -> None:
    _describe_color(n, contested.described, summary)
    contested.described.features[n, RATIO] = ratio
    contested.described.features[n, NOISE] = 127 * squash(contested.planes.noise, NOISE_KNEE)
    if summary.nearest[n] >= 0:
        _pick_extremes(n, contested, summary)
        # With the side a constant, the loops unroll.
        if contested.planes.spacing < DENSE_SPACING:
            _pick_lattice(n, contested, 4)
        else:
            _pick_lattice(n, contested, 3)
        _describe_depth(n, contested, summary)


@inlined
def _pick_extremes(n: int, contested: Contested, summary: _Summary) -> None:
    """Of the cells a spacing around. In a shadow, the farthest of them is the background."""
    places, slots = contested.cells.places, contested.cells.slots
    stride = -floor(-contested.planes.spacing / CELL) * CELL
    nearest = farthest = n
    high, low = summary.nearest_w[n], summary.farthest_w[n]
    for dy in range(-1, 2):
        row = cell_at(places[n, 0] * CELL + dy * stride, slots.shape[0])
        for dx in range(-1, 2):
            other = signed(slots[row, cell_at(places[n, 1] * CELL + dx * stride, slots.shape[1])])
            a, b = summary.nearest_w[other], summary.farthest_w[other]
            nearest, farthest = other if a > high else nearest, other if b < low else farthest
            high, low = max(high, a), min(low, b)
    contested.described.candidates[n, NEAREST] = summary.nearest[nearest]
    contested.described.candidates[n, FARTHEST] = summary.farthest[farthest]


@inlined
def _pick_lattice(n: int, contested: Contested, side: int) -> None:
    """The samples nearest to side x side points around the cell, a spacing apart."""
    cells, spacing, count = contested.cells, contested.planes.spacing, 2
    top, left = cells.places[n, 0] * CELL, cells.places[n, 1] * CELL
    for i in range(side):
        y = top + floor((i - (side - 1) / 2) * spacing + CELL / 2)
        for j in range(side):
            x = left + floor((j - (side - 1) / 2) * spacing + CELL / 2)
            other, lane = locate(cells.slots, x, y)
            sample = cells.nearest[unsigned(max(other, 0)), lane] | other >> 31  # -1 if absent
            contested.described.candidates[n, unsigned(count)] = sample
            count += sample >= 0


@inlined
def _color_step(a: Lanes, b: float) -> Lanes:
    return 127 * squash(a - b, single(COLOR_KNEE))


@inlined
def _depth_step(a: Lanes, b: float) -> Lanes:
    return 127 * squash(a - b, single(STEP_KNEE) * (a + b))


@inlined
def _describe_color(n: int, described: Described, summary: _Summary) -> None:
    for c in range(3):
        mean = summary.mean_color[n, c]
        store(
            described.features,
            (n, COLOR + c * LANES),
            _color_step(load(described.colors, (n, c, 0)), mean),
        )
        described.features[n, MEAN_COLOR + c] = mean - 128


@inlined
def _describe_depth(n: int, contested: Contested, summary: _Summary) -> None:
    _, planes, cells, described = contested
    features, means = described.features, summary.mean_color
    reference, w = summary.nearest_w[n], load(described.nearest_w, (n, 0))
    middle, half_range = depth_range(contested, n)
    closeness = max(1 - math.sqrt(load(cells.distance2, (n, 0))) / (RADIUS * planes.spacing), 0)
    store(features, (n, LEVEL), where(w > 0, 127 * (w - middle) / half_range, 0))
    store(features, (n, STEP), where(w > 0, _depth_step(w, reference), 0))
    store(features, (n, CLOSENESS), 127 * closeness)
    store(features, (n, TRUST), TRUST_SCALE * load(described.nearest_support, (n, 0)))
    features[n, SPAN] = 127 * squash(half_range / middle, SPAN_KNEE)
    for k in range(2):
        features[n, EXTREMES + k] = _depth_step(planes.w[described.candidates[n, k]], reference)
    for steps, down, across in (STEPS_BESIDE, 0, 1), (STEPS_BELOW, 1, 0):
        row, column = cells.places[n, 0] + down, cells.places[n, 1] + across
        other, _ = locate(cells.slots, column * CELL, row * CELL)
        if other >= 0:
            for c in range(3):
                features[n, steps + c] = _color_step(means[other, c], means[n, c])
            if summary.nearest[other] >= 0:
                features[n, steps + 3] = _depth_step(summary.nearest_w[other], reference)
