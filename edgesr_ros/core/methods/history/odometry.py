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
    as_matrix,
    flow_jacobian,
    intrinsics,
)
from edgesr_ros.core.geometry.samples import Pinhole
from edgesr_ros.core.runtime.jit import inlined, kernel, single
from edgesr_ros.core.runtime.lanes import (
    LANES,
    Lanes,
    aligned,
    columns_from,
    fma,
    load,
    load_row,
    pick,
    spread,
    store,
    store_row,
    summed,
    where,
)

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
_SCALED_AS = (*range(TWIST), PAN, TILT)  # the last two terms move nothing, so noise gives them none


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
    from_sample = np.linalg.inv(k := intrinsics(lens)) * (1, 1, 1, typical_depth)
    k, systems = k[[0, 1, 2, 2]], list[_System]()

    def warp(twist: Array) -> Floats:
        rows = k @ as_matrix(twist)
        rows[3, :2] += twist[TWIST:]
        return (rows @ from_sample).astype(np.float32)

    twist = np.zeros(TERMS)
    for n in LEVELS:
        usual = systems[-1].usual if systems else FIRST_RESIDUAL
        systems.append(_linearise(levels[n], warp(twist), single(usual)))
        twist = twist + _observable_step(systems[-1], twist)
    if np.abs(twist).max() > LARGEST_TWIST:
        return None
    system, change, still = systems[-1], twist - last.twist, Motion().matrix
    is_significant = twist @ system.information[:TERMS, :TERMS] @ twist > SIGNIFICANT
    if system.speed <= LEAST_SPEED:  # creeping ahead changes only the depth
        matrix = np.vstack([still[:3], warp(twist)[3]]) if is_significant else still
        return Motion(matrix, 0.0, twist)
    size2, change2 = (x @ system.spurious @ x for x in (twist, change))
    is_repeated = bool(is_significant and change2 < REPEATED**2 * size2)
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
    removed, made, left = (np.count_nonzero(x > 0.5) / x.size for x in (changes, -changes, moved))
    is_clear = removed > min(left, CLEAR_SHARE) + LEAST_SHARE
    is_motion = is_clear or (is_repeated and left < QUIET_SHARE)
    return bool(is_motion and removed >= CLEAR_FACTOR * made)


def _observable_step(system: _System, twist: Array) -> Array:
    """Gauss-Newton's, but for the eigenvectors that the scene shows no better than noise would."""
    from scipy.linalg.lapack import dsygv  # late, as a frame that stands alone needs no SciPy

    information, spurious, gradient = _with_priors(system.information, system.spurious, twist)
    strengths, vectors, _ = dsygv(information, spurious)
    first = strengths.searchsorted(OBSERVABLE, "right")
    return vectors[:, first:] @ (gradient @ vectors[:, first:] / strengths[first:])


@kernel
def _with_priors(bordered: Array, noise: Array, twist: Array) -> tuple[Array, Array, Array]:
    information, spurious, gradient = bordered[:TERMS, :TERMS].copy(), noise.copy(), np.empty(TERMS)
    for k in range(TERMS):
        own = noise[_SCALED_AS[k], _SCALED_AS[k]]
        information[k, k] += PRIOR[k] * own
        spurious[k, k] += RIDGE * own + 1e-9
        gradient[k] = bordered[TERMS, k] - PRIOR[k] * own * twist[k]
    return information, spurious, gradient


@kernel
def _linearise(level: _Level, matrix: Floats, usual: float) -> _System:
    """With Cauchy's weights, so that objects which move by themselves count little."""
    now, before, side, lens, typical_depth = level
    middle, per_side = (side - 1) / 2, single(1 / side)
    fx, fy = single(lens.fx / side), single(lens.fy / side)  # in blocks
    size = len(now) * (now.shape[1] + -now.shape[1] % LANES)
    jacobians, flows = aligned((TERMS + 1, size)), aligned((TERMS, 2 * size))
    outliers, at = np.empty(now.shape, np.float32), 0
    count = total = flat = travel = zero = spread(0)
    for i in range(now.shape[0]):
        for j in range(0, now.shape[1], LANES):
            w, column, row = (
                load_row(now, (i, j)),
                fma(columns_from(j), side, middle),
                spread(i * side + middle),
            )
            across, down, gain = reproject(matrix, column, row, w)
            seen, du, dv = _read(
                before, fma(across, per_side, columns_from(j)), fma(down, per_side, i)
            )
            per_w, near = 1 / w, w * typical_depth
            residual = 1 - seen * gain * per_w
            counts = (abs(residual) < math.inf) & (near <= LARGEST_NEARNESS)
            residual, near = where(counts, residual, 0), where(counts, near, 0)
            du, dv = where(counts, du * per_w, 0), where(counts, dv * per_w, 0)
            scale2 = usual * usual + SLOPE_RESIDUAL**2 * (du * du + dv * dv)
            excess = residual * residual / (OUTLIER**2 * scale2)
            store_row(outliers, (i, j), where(counts, 1 - 1 / fma(excess, excess, 1), math.nan))
            flatness = where(counts, usual * usual / scale2, 0)
            total, flat = fma(flatness, min(abs(residual), usual), total), flat + flatness
            travel += where(counts, across * across + down * down, 0)
            count += where(counts, 1, 0)

            weight = where(counts, 1 / math.sqrt(scale2 + residual * residual), 0)
            x, y = (column - lens.cx) / lens.fx, (row - lens.cy) / lens.fy
            (to_x, to_y), to_gain = flow_jacobian(x, y, near), (y, -x, zero, zero, zero, near, x, y)
            for k in range(TERMS):
                right = weight * fx * to_x[k] if k < TWIST else zero
                below = weight * fy * to_y[k] if k < TWIST else zero
                store(jacobians, (k, at), du * right + dv * below + weight * to_gain[k])
                store(flows, (k, 2 * at), right)
                store(flows, (k, 2 * at + LANES), below)
            store(jacobians, (TERMS, at), weight * residual)
            at += LANES
    return _System(
        _gram(jacobians),
        _gram(flows) * (NOISE_SLOPE * usual) ** 2,
        max(USUAL_MEANS * summed(total) / max(summed(flat), 1), LEAST_RESIDUAL),
        outliers,
        math.sqrt(summed(travel) / max(summed(count), 1)),
    )


@kernel
def _gram(rows: Floats) -> Array:
    """The Gram matrix of the rows. NumPy's would wake BLAS threads."""
    products = np.empty((len(rows), len(rows)))
    for a in range(len(rows)):
        for b in range(a + 1):
            sums = spread(0)
            for n in range(0, rows.shape[1], LANES):
                sums = fma(load(rows, (a, n)), load(rows, (b, n)), sums)
            products[a, b] = products[b, a] = summed(sums)
    return products


@inlined
def _read(image: Floats, u: Lanes, v: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The value between blocks, and its change across and down. NaN outside."""
    is_inside = (min(u, v) >= 0) & (u < image.shape[1] - 1) & (v < image.shape[0] - 1)
    j, i = math.floor(u), math.floor(v)
    upper, lower = pick(image, i, j), pick(image, i + 1, j)
    upper_step, lower_step = pick(image, i, j + 1) - upper, pick(image, i + 1, j + 1) - lower
    upper, lower = fma(u - j, upper_step, upper), fma(u - j, lower_step, lower)
    across = fma(v - i, lower_step - upper_step, upper_step)
    return where(is_inside, fma(v - i, lower - upper, upper), math.nan), across, lower - upper
