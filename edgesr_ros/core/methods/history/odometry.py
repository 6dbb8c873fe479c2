"""Finds the camera's rigid motion from the depth alone, by direct alignment from coarse to fine.

Directions that the depth does not show, such as those along a bare wall, stay at 0: they do not
change the depth either. This also works in the dark, and whatever the colour's timing.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Floats, Mask
from edgesr_ros.core.geometry.rigid import (
    PAN,
    TILT,
    TWIST,
    Gaussian,
    as_matrix,
    flow_jacobian,
    gauss_newton,
    intrinsics,
)
from edgesr_ros.core.geometry.samples import Pinhole
from edgesr_ros.core.runtime.jit import inlined, kernel, single, unsigned
from edgesr_ros.core.runtime.lanes import LANES, Lanes, fma, load, spread, summed

# After the twist, two more terms tilt the depth alone. They make up for a focal length that is only
# guessed, and for the lens.
TERMS = TWIST + 2
BLOCKS = 2500  # about how many the pyramid's finest level has, whatever the camera's size
LEVELS = 2, 2, 2, 2, 2, 2, 1, 1, 1, 0, 0  # of each round
# A block's residual is scaled by the usual one, plus this share of its step to the next block.
SLOPE_RESIDUAL = 0.25
FIRST_RESIDUAL, LEAST_RESIDUAL = 0.03, 0.0005  # of the usual one, as shares of w
USUAL_MEANS = 2.5  # the usual residual over the mean one, about two deviations
OUTLIER = 1.5  # scaled residuals
NOISE_SLOPE = 0.3  # usual residuals per block: the slopes that noise alone makes
OBSERVABLE = 4  # times the information that such slopes would give, for a direction to move
# Both are shares of the information that noise alone gives each term.
RIDGE = 0.02  # keeps that information invertible
PRIOR = np.array([0, 0, 0, 0.4, 0.4, 0, 0, 0])  # so that an ambiguous motion counts as a rotation
LARGEST_NEARNESS = 8  # typical inverse depths; strays at the lens must not steer the fit
CLEAR_FACTOR = 3  # outliers that a motion must remove for each that it adds
CLEAR_SHARE = 0.1  # of the blocks; it must remove so many outliers, or more than it leaves
LEAST_SHARE = 0.005  # of the blocks, on top of that
REPEATED = 0.6  # a twist within this share of the last one is a slow motion, as noise varies more
QUIET_SHARE = 0.04  # of the blocks may be outliers under such a motion
SIGNIFICANT = 30  # the chi-square of a twist that is no noise
LEAST_SPEED = 0.08  # samples per frame
LARGEST_TWIST = 0.2  # radians, or typical depths; more is a cut


class Pyramid(NamedTuple):
    """A frame's inverse depth in coarse blocks, which are few and have little noise."""

    levels: list[Floats]  # from the finest, each with blocks of twice the side; NaN where empty
    side: int  # of the finest blocks, in samples


class Motion(NamedTuple):
    """From a sample of this frame to where the last one saw its surface."""

    matrix: Floats = np.eye(4, dtype=np.float32)[[0, 1, 2, 2]]  # see `reproject`
    speed: float = 0.0  # samples per frame, RMS; 0 if the camera stands still
    twist: Array = np.zeros(TERMS)  # as fitted, even where the camera is taken to stand


class _Level(NamedTuple):
    now: Floats
    before: Floats
    side: int  # of a block, in samples
    lens: Pinhole
    typical_depth: float  # the unit of the twist's translation


class _System(NamedTuple):
    """The normal equations, and how well the frames fit."""

    information: Array  # the twist's, bordered by the gradient
    spurious: Array  # the information that noise alone would give
    usual: float  # residual, as a share of w
    outliers: Floats  # per block, 0 to 1; NaN if it has no residual
    speed: float


def build_pyramid(w: Floats, is_measured: Mask, side: int = 0) -> Pyramid:
    """Only measured samples count, so that bridged dropouts do not look like a motion."""
    side = side or max(round(math.sqrt(w.size / BLOCKS)), 2)
    sums, levels = [w * is_measured, is_measured.astype(np.float32)], []
    for factor in side, 2, 2:
        rows, columns = (n // factor for n in sums[0].shape)
        if not rows * columns:
            levels.append(np.empty((0, 0), np.float32))
            continue
        whole = (x[: rows * factor, : columns * factor] for x in sums)
        sums = [cv2.resize(x, (columns, rows), interpolation=cv2.INTER_AREA) for x in whole]
        # Unsmoothed, a shift of half a block would fit noise best, as interpolation averages it.
        total, count = (cv2.GaussianBlur(x, (3, 3), 0) for x in sums)
        levels.append(total / np.where(sums[1] > 0, count, np.float32(np.nan)))
    return Pyramid(levels, side)


def find_motion(now: Pyramid, before: Pyramid, lens: Pinhole, last: Motion) -> Motion | None:
    """None if it is too violent to follow. `lens` is the depth sensor's."""
    known = now.levels[1][now.levels[1] > 0]
    typical_depth = 1 / float(np.sort(known)[known.size // 2]) if known.size else 1.0
    pairs = enumerate(zip(now.levels, before.levels, strict=True))
    levels = [_Level(*pair, now.side << n, lens, typical_depth) for n, pair in pairs]
    k, systems = intrinsics(lens), list[_System]()
    from_sample = np.linalg.inv(k) * (1, 1, 1, typical_depth)

    def warp(twist: Array) -> Floats:
        rows = (k @ as_matrix(twist))[[0, 1, 2, 2]]
        rows[3, :2] += twist[TWIST:]
        return (rows @ from_sample).astype(np.float32)

    def linearise(twist: Array, n: int) -> Gaussian:
        usual = systems[-1].usual if systems else FIRST_RESIDUAL
        systems.append(_linearise(levels[LEVELS[n]], warp(twist), single(usual)))
        return _observable_part(systems[-1], twist)

    flat = Gaussian.around_zero(np.full(TERMS, np.inf))
    twist, _ = gauss_newton(linearise, np.zeros(TERMS), flat, len(LEVELS))
    if np.abs(twist).max() > LARGEST_TWIST:
        return None
    system, change, still = systems[-1], twist - last.twist, Motion().matrix
    is_significant = twist @ system.information[:TERMS, :TERMS] @ twist > SIGNIFICANT
    if system.speed <= LEAST_SPEED:  # creeping ahead changes only the depth
        matrix = np.vstack([still[:3], warp(twist)[3]]) if is_significant else still
        return Motion(matrix, 0.0, twist)
    size2, change2 = (x @ system.spurious @ x for x in (twist, change))
    is_repeated = is_significant and change2 < REPEATED**2 * size2
    at_rest = _linearise(levels[0], still, single(systems[-2].usual)).outliers
    if (is_repeated and last.speed) or _explains_frame(at_rest, system.outliers, is_repeated):
        return Motion(warp(twist), system.speed, twist)
    return Motion(twist=twist)


@inlined
def reproject(m: Floats, column: Lanes, row: Lanes, w: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Samples across and down to a surface's last place, and its depth then over its depth now."""
    per_z = single(1) / (m[2, 0] * column + m[2, 1] * row + m[2, 2] + m[2, 3] * w)
    across = (m[0, 0] * column + m[0, 1] * row + m[0, 2] + m[0, 3] * w) * per_z - column
    down = (m[1, 0] * column + m[1, 1] * row + m[1, 2] + m[1, 3] * w) * per_z - row
    return across, down, m[3, 0] * column + m[3, 1] * row + m[3, 2] + m[3, 3] * w


def _explains_frame(at_rest: Floats, moved: Floats, is_repeated: bool) -> bool:
    """A fit may also follow an object that moves, but then it makes or leaves as many outliers."""
    changes = at_rest - moved
    removed, made, left = (float(np.mean(blocks > 0.5)) for blocks in (changes, -changes, moved))
    is_clear = removed > min(left, CLEAR_SHARE) + LEAST_SHARE
    return (is_clear or (is_repeated and left < QUIET_SHARE)) and removed >= CLEAR_FACTOR * made


def _observable_part(system: _System, twist: Array) -> Gaussian:
    """Along the eigenvectors that the scene shows no better than noise would, the twist stays."""
    own = system.spurious.diagonal()[[*range(TWIST), PAN, TILT]]  # the last two move nothing
    root = np.linalg.cholesky(system.spurious + np.diag(RIDGE * own + 1e-9))
    whitening = np.linalg.inv(root)
    information = system.information[:TERMS, :TERMS] + np.diag(PRIOR * own)
    gradient = system.information[TERMS, :TERMS] - PRIOR * own * twist
    strengths, vectors = np.linalg.eigh(whitening @ information @ whitening.T)
    steps = (gradient @ whitening.T @ vectors) / np.where(strengths > OBSERVABLE, strengths, np.inf)
    directions = vectors.T @ root.T
    return Gaussian.of_measurements(directions, directions @ twist + steps, strengths.clip(1))


@kernel
def _linearise(level: _Level, matrix: Floats, usual: float) -> _System:
    """With Cauchy's weights, so that objects which move by themselves count little."""
    (now, before, side, lens, typical_depth), one, zero = level, single(1), single(0)
    middle, per_side = single((side - 1) / 2), single(1 / side)
    fx, fy = single(lens.fx / side), single(lens.fy / side)  # in blocks
    jacobians = np.empty((TERMS + 1, now.size + LANES), np.float32)
    flows = np.empty((TERMS, 2 * now.size + LANES), np.float32)
    outliers = np.full(now.shape, np.nan, np.float32)
    count, total, flat, travel = 0, zero, zero, zero
    for i in range(now.shape[0]):
        for j in range(now.shape[1]):
            w, column, row = now[i, j], single(j * side) + middle, single(i * side) + middle
            across, down, gain = reproject(matrix, column, row, w)
            seen, du, dv = _read(before, single(j) + across * per_side, single(i) + down * per_side)
            per_w, near = one / w, w * single(typical_depth)
            residual, du, dv = one - seen * gain * per_w, du * per_w, dv * per_w
            if math.isnan(residual) or near > LARGEST_NEARNESS:
                continue
            scale2 = usual * usual + single(SLOPE_RESIDUAL**2) * (du * du + dv * dv)
            excess = (residual * residual / (single(OUTLIER**2) * scale2)) ** 2
            outliers[i, j], flatness = excess / (excess + one), usual * usual / scale2
            total, flat = total + flatness * min(abs(residual), usual), flat + flatness
            travel += across * across + down * down

            weight = one / math.sqrt(scale2 + residual * residual)
            x, y = single((column - lens.cx) / lens.fx), single((row - lens.cy) / lens.fy)
            (to_x, to_y), to_gain = flow_jacobian(x, y, near), (y, -x, zero, zero, zero, near, x, y)
            for k in range(TERMS):
                right = weight * fx * to_x[k] if k < TWIST else zero
                below = weight * fy * to_y[k] if k < TWIST else zero
                jacobians[k, unsigned(count)] = du * right + dv * below + weight * to_gain[k]
                flows[k, unsigned(2 * count)], flows[k, unsigned(2 * count + 1)] = right, below
            jacobians[TERMS, unsigned(count)] = weight * residual
            count += 1
    return _System(
        _gram(jacobians, count),
        _gram(flows, 2 * count) * (NOISE_SLOPE * usual) ** 2,
        max(USUAL_MEANS * total / max(flat, 1), LEAST_RESIDUAL),
        outliers,
        math.sqrt(travel / max(count, 1)),
    )


@kernel
def _gram(rows: Floats, count: int) -> Array:
    """The Gram matrix of the rows' first `count` values. NumPy's would wake BLAS threads."""
    rows[:, count : count + LANES] = 0
    products = np.empty((len(rows), len(rows)))
    for a in range(len(rows)):
        for b in range(a + 1):
            sums = spread(0)
            for n in range(0, count, LANES):
                sums = fma(load(rows, (a, n)), load(rows, (b, n)), sums)
            products[a, b] = products[b, a] = summed(sums)
    return products


@inlined
def _read(image: Floats, u: float, v: float) -> tuple[float, float, float]:
    """The value between blocks, and its change across and down. NaN outside."""
    if not (0 <= u < single(image.shape[1] - 1) and 0 <= v < single(image.shape[0] - 1)):
        return single(math.nan), single(0), single(0)
    i, j, next_i, next_j = unsigned(v), unsigned(u), unsigned(int(v) + 1), unsigned(int(u) + 1)
    right, below = u - single(j), v - single(i)
    upper_step, lower_step = (
        image[i, next_j] - image[i, j],
        image[next_i, next_j] - image[next_i, j],
    )
    upper, lower = image[i, j] + right * upper_step, image[next_i, j] + right * lower_step
    across = upper_step + below * (lower_step - upper_step)
    return upper + below * (lower - upper), across, lower - upper
