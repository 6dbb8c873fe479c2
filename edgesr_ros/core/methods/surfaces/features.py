"""What the surface network is told on each level. Depth enters only as ratios."""

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.methods.attention import squash
from edgesr_ros.core.methods.surfaces.grid import BLUE, GREEN, RED, TRUST, W
from edgesr_ros.core.methods.surfaces.network import FEATURES, LEAST_W, LEVELS
from edgesr_ros.core.runtime.jit import inlined, single, unsigned
from edgesr_ros.core.runtime.lanes import LANES, Lanes, fma, load, spread, store, where
from edgesr_ros.core.runtime.parallel import parallel

RIM = 2  # holes around a level's image, so that no 5x5 window leaves it
LEAST_NOISE = 5e-5  # a share of w
NOISE_WINDOW = 9, 9


def describe_levels(grid: Floats) -> list[Array]:
    """int8 (FEATURES, rows, columns) for each level, the finest first."""
    rows, columns = grid.shape[1:]
    image, levels = _empty_image(rows, columns), []
    image[:, RIM : RIM + rows, RIM : RIM + columns] = grid[: BLUE + 1]
    for level in range(LEVELS):
        if level:
            rows, columns, finer = rows // 2, columns // 2, image
            _halve_row(rows, finer, columns, image := _empty_image(rows, columns))
        detail, known = np.empty((2, rows, image.shape[2] - 2 * RIM), np.float32)
        _find_detail(rows, image, detail, known)
        features = np.empty((FEATURES, *detail.shape), np.int8)
        log_noise = _log_noise(detail, known)
        _describe_row(rows, image, detail, log_noise, np.exp(log_noise), features)
        levels.append(features[..., :columns])
    return levels


def describe_sparse(grid: Floats) -> list[Array]:
    """Each hole shows its nearest sample, or hardly any node would have a neighbour to compare."""
    is_hole, filled = (grid[W] <= 0).view(np.uint8), grid[: BLUE + 1].copy()
    nearest = cv2.distanceTransformWithLabels(
        is_hole, cv2.DIST_L2, cv2.DIST_MASK_5, labelType=cv2.DIST_LABEL_PIXEL
    )[1]
    filled[W] = np.append(np.float32(0), grid[W][grid[W] > 0])[nearest]
    return describe_levels(filled)


def _empty_image(rows: int, columns: int) -> Floats:
    return np.zeros((BLUE + 1, rows + 2 * RIM, columns + -columns % LANES + 2 * RIM), np.float32)


def _log_noise(detail: Floats, known: Floats) -> Floats:
    """Halfway between the frame's and the window's. Means of logarithms shrug off the edges."""
    logs = np.log(np.abs(detail) + np.float32(LEAST_NOISE)) * known
    overall = np.float32(cv2.sumElems(logs)[0] / max(cv2.sumElems(known)[0], 1))
    total, count = (
        cv2.blur(x, NOISE_WINDOW, borderType=cv2.BORDER_CONSTANT) for x in (logs, known)
    )
    prior = np.float32(0.02)  # a window with few samples takes the frame's
    return ((total + prior * overall) / (count + prior) + overall) / 2


@parallel
def _halve_row(row: int, finer: Floats, columns: int, image: Floats) -> None:
    i = unsigned(RIM + 2 * row)
    for c in range(BLUE + 1):
        for column in range(columns):
            j = unsigned(RIM + 2 * column)
            a, b = finer[c, i, j], finer[c, i, j + 1]
            d, e = finer[c, i + 1, j], finer[c, i + 1, j + 1]
            count = single(a > 0) + single(b > 0) + single(d > 0) + single(e > 0)
            count = max(count, single(1)) if c == W else single(4)
            image[c, unsigned(RIM + row), unsigned(RIM + column)] = (a + b + d + e) / count


@parallel
def _find_detail(row: int, image: Floats, detail: Floats, known: Floats) -> None:
    """How far each node lies before the mean of its 5x5."""
    for column in range(0, detail.shape[1], LANES):
        total = count = spread(0)
        for i in range(row, row + 2 * RIM + 1):
            for j in range(column, column + 2 * RIM + 1):
                w = load(image, (W, i, j))
                total, count = total + w, count + where(w > 0, 1, 0)
        w = load(image, (W, row + RIM, column + RIM))
        store(detail, (row, column), where(w > 0, 1 - total / (count * w), 0))
        store(known, (row, column), where(w > 0, 1, 0))


@inlined
def _put(features: Array, n: int, at: tuple[int, int], value: Lanes) -> None:
    store(features, (n, at[0], at[1]), 127 * value)


@inlined
def _tint(image: Floats, c: int, i: int, j: int) -> Lanes:
    """A colour less that of a ring around it."""
    ring = load(image, (c, i - 2, j)) + load(image, (c, i + 2, j))
    ring += load(image, (c, i, j - 2)) + load(image, (c, i, j + 2))
    ring += load(image, (c, i - 1, j - 1)) + load(image, (c, i - 1, j + 1))
    ring += load(image, (c, i + 1, j - 1)) + load(image, (c, i + 1, j + 1))
    return fma(ring, -0.125, load(image, (c, i, j)))


@parallel
def _describe_row(
    row: int, image: Floats, details: Floats, log_noise: Floats, noises: Floats, features: Array
) -> None:
    for column in range(0, details.shape[1], LANES):
        at, i, j = (row, column), row + RIM, column + RIM
        w, detail, noise = load(image, (W, i, j)), load(details, at), load(noises, at)
        scale = where(w > 0, 1 / max(w, LEAST_W), 0)
        _put(features, 0, at, load(image, (TRUST, i, j)))
        _put(features, 1, at, squash(detail, 0.02))
        _put(features, 2, at, squash(detail, 6 * noise))
        _put(features, 3, at, min(max((load(log_noise, at) + 6.5) * 0.28, -1), 1))
        for axis in range(2):
            after = load(image, (W, i + axis, j + 1 - axis))
            before = load(image, (W, i - axis, j - 1 + axis))
            step = where(after > 0, (after - w) * scale, 0)
            bend = where(min(before, after) > 0, (before + after - 2 * w) * scale, 0)
            contrast = spread(0)
            for c in range(RED, BLUE + 1):
                contrast += abs(load(image, (c, i + axis, j + 1 - axis)) - load(image, (c, i, j)))
            _put(features, 4 + axis, at, squash(step, 0.04))
            _put(features, 6 + axis, at, squash(step, 8 * noise))
            _put(features, 8 + axis, at, squash(bend, 8 * noise))
            _put(features, 10 + axis, at, squash(contrast, 0.08))
        red, green = _tint(image, RED, i, j), _tint(image, GREEN, i, j)
        blue = _tint(image, BLUE, i, j)
        _put(features, 12, at, squash(red + green + blue, 0.12))
        _put(features, 13, at, squash(red - green, 0.03))
        _put(features, 14, at, squash(blue - green, 0.03))
        _put(features, 15, at, load(image, (GREEN, i, j)) - 0.5)
