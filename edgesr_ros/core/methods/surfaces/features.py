"""What the surface network is told on each level. Depth enters only as ratios."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.methods.attention import squash
from edgesr_ros.core.methods.surfaces.grid import BLUE, GREEN, RED, RIM, TRUST, W, inner
from edgesr_ros.core.methods.surfaces.network import FEATURES, LEAST_W, LEVELS
from edgesr_ros.core.runtime.jit import inlined, kernel, single
from edgesr_ros.core.runtime.lanes import (
    LANES,
    Lanes,
    columns_from,
    evens,
    exp,
    fma,
    load,
    log,
    odds,
    rimmed,
    spread,
    stack_allocator,
    store,
    summed,
    transpose,
    where,
)
from edgesr_ros.core.runtime.parallel import parallel

LEAST_NOISE = 5e-5  # a share of w
DETAIL_REACH, NOISE_REACH = 2, 4  # of their windows
USUAL_LOG_NOISE = -6.5
NOISE_PRIOR = 0.02  # of a window; one with few samples takes the frame's noise

# Per node: how far it lies before the mean of its window, and that size's logarithm. Then the sums
# down the noise's window, of the logarithms and of the samples.
DETAIL, LOG_DETAIL, LOG_SUM, COUNT = range(4)

_new_features = stack_allocator(FEATURES)


def describe_levels(grid: Floats) -> Iterator[Array]:
    """int8 (rows, columns, FEATURES) for each level, the finest first."""
    (rows, columns), image = inner(grid).shape[1:], grid
    for level in range(LEVELS):
        image, features = _describe_level(image, rows >> level, columns >> level, level > 0)
        yield features


def describe_sparse(grid: Floats) -> Iterator[Array]:
    """Each hole shows its nearest sample, or hardly any node would have a neighbour to compare."""
    w, filled = inner(grid)[W], grid[: BLUE + 1].copy()
    nearest = cv2.distanceTransformWithLabels(
        (w <= 0).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5, labelType=cv2.DIST_LABEL_PIXEL
    )[1]
    inner(filled)[W] = np.append(np.float32(0), w[w > 0])[nearest]
    return describe_levels(filled)


@kernel
def _describe_level(given: Floats, rows: int, columns: int, halves: bool) -> tuple[Floats, Array]:
    """Its image, and its features."""
    image = given
    if halves:
        image = rimmed(BLUE + 1, rows, columns, RIM)
        _halve_row(rows, given, columns, image)
    details, totals = rimmed(COUNT + 1, rows, columns, RIM), np.empty((2, rows))
    _find_detail(rows, image, details, totals)
    features = np.empty((rows, columns, FEATURES), np.int8)
    logs = count = 0.0
    for row in range(rows):  # an array's own sum would have Numba load SciPy, which takes 20 MB
        logs, count = logs + totals[0, row], count + totals[1, row]
    _describe_row(rows, image, details, logs / max(count, 1), features)
    return image, features


@parallel
def _halve_row(row: int, finer: Floats, columns: int, image: Floats) -> None:
    for c in range(BLUE + 1):
        for column in range(0, columns, LANES):
            total = count = spread(0)
            for i in range(RIM + 2 * row, RIM + 2 * row + 2):
                a, b = (
                    load(finer, (c, i, RIM + 2 * column)),
                    load(finer, (c, i, RIM + 2 * column + LANES)),
                )
                for child in evens(a, b), odds(a, b):
                    total, count = total + child, count + where(child > 0, 1, 0)
            mean = total / max(count, 1) if c == W else total * 0.25
            store(
                image, (c, RIM + row, RIM + column), where(columns_from(column) < columns, mean, 0)
            )


@parallel
def _find_detail(row: int, image: Floats, details: Floats, totals: Array) -> None:
    i, logs, known = row + RIM, spread(0), spread(0)
    for j in range(RIM, image.shape[2] - RIM, LANES):
        total = count = spread(0)
        for di in range(-DETAIL_REACH, DETAIL_REACH + 1):
            for dj in range(-DETAIL_REACH, DETAIL_REACH + 1):
                w = load(image, (W, i + di, j + dj))
                total, count = total + w, count + where(w > 0, 1, 0)
        w = load(image, (W, i, j))
        detail = where(w > 0, 1 - total / (count * w), 0)
        size = where(w > 0, log(abs(detail) + LEAST_NOISE), 0)
        store(details, (DETAIL, i, j), detail)
        store(details, (LOG_DETAIL, i, j), size)
        logs, known = logs + size, known + where(w > 0, 1, 0)
    totals[0, row], totals[1, row] = summed(logs), summed(known)


@inlined
def _sum_down(details: Floats, i: int) -> None:
    for j in range(RIM, details.shape[2] - RIM, LANES):
        total = count = spread(0)
        for di in range(-NOISE_REACH, NOISE_REACH + 1):
            size = load(details, (LOG_DETAIL, i + di, j))
            total, count = total + size, count + where(size != 0, 1, 0)
        store(details, (LOG_SUM, i, j), total)
        store(details, (COUNT, i, j), count)


@inlined
def _log_noise(details: Floats, i: int, j: int, overall: float) -> Lanes:
    """Halfway between the frame's and the window's. Means of logarithms shrug off the edges."""
    prior = NOISE_PRIOR * (2 * NOISE_REACH + 1) ** 2
    total, count = spread(prior * overall), spread(prior)
    for dj in range(-NOISE_REACH, NOISE_REACH + 1):
        total += load(details, (LOG_SUM, i, j + dj))
        count += load(details, (COUNT, i, j + dj))
    return (total / count + overall) * 0.5


@inlined
def _put(features: Floats, n: int, value: Lanes) -> None:
    store(features, (n, 0), 127 * value)


@inlined
def _tint(image: Floats, c: int, i: int, j: int) -> Lanes:
    """A colour less that of a ring around it."""
    ring = load(image, (c, i - 2, j)) + load(image, (c, i + 2, j))
    ring += load(image, (c, i, j - 2)) + load(image, (c, i, j + 2))
    ring += load(image, (c, i - 1, j - 1)) + load(image, (c, i - 1, j + 1))
    ring += load(image, (c, i + 1, j - 1)) + load(image, (c, i + 1, j + 1))
    return fma(ring, -0.125, load(image, (c, i, j)))


@parallel
def _describe_row(row: int, image: Floats, details: Floats, overall: float, level: Array) -> None:
    i, features = row + RIM, _new_features()
    _sum_down(details, i)
    for column in range(0, level.shape[1], LANES):
        _describe_nodes(image, details, (i, column + RIM), single(overall), features)
        transpose(features)
        for n in range(min(LANES, level.shape[1] - column)):
            store(level, (row, column + n, 0), load(features, (n, 0)))


@inlined
def _describe_nodes(
    image: Floats, details: Floats, at: tuple[int, int], overall: float, features: Floats
) -> None:
    i, j = at
    w, detail = load(image, (W, i, j)), load(details, (DETAIL, i, j))
    noisier = _log_noise(details, i, j, overall) - USUAL_LOG_NOISE
    noise, scale = math.exp(USUAL_LOG_NOISE) * exp(noisier), where(w > 0, 1 / max(w, LEAST_W), 0)
    _put(features, 0, load(image, (TRUST, i, j)))
    _put(features, 1, squash(detail, 0.02))
    _put(features, 2, squash(detail, 6 * noise))
    _put(features, 3, min(max(noisier * 0.28, -1), 1))
    for axis in range(2):
        after = load(image, (W, i + axis, j + 1 - axis))
        before = load(image, (W, i - axis, j - 1 + axis))
        step = where(after > 0, (after - w) * scale, 0)
        bend = where(min(before, after) > 0, (before + after - 2 * w) * scale, 0)
        contrast = spread(0)
        for c in range(RED, BLUE + 1):
            contrast += abs(load(image, (c, i + axis, j + 1 - axis)) - load(image, (c, i, j)))
        _put(features, 4 + axis, squash(step, 0.04))
        _put(features, 6 + axis, squash(step, 8 * noise))
        _put(features, 8 + axis, squash(bend, 8 * noise))
        _put(features, 10 + axis, squash(contrast, 0.08))
    red, green, blue = _tint(image, RED, i, j), _tint(image, GREEN, i, j), _tint(image, BLUE, i, j)
    _put(features, 12, squash(red + green + blue, 0.12))
    _put(features, 13, squash(red - green, 0.03))
    _put(features, 14, squash(blue - green, 0.03))
    _put(features, 15, load(image, (GREEN, i, j)) - 0.5)
