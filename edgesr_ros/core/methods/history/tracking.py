"""Finds the camera's rigid motion from the depth alone, by Gauss-Newton from coarse to fine.

Directions that the depth does not show, such as those along a bare wall, stay at 0: they do not
change the depth either. This also works in the dark, and whatever the colour's timing.
"""

import math
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.geometry.samples import Pinhole
from edgesr_ros.core.methods.history.motion import STILL, TERMS, Motion, reproject, reprojection
from edgesr_ros.core.methods.history.pyramid import Pyramid
from edgesr_ros.core.runtime.jit import inlined, kernel, single, unsigned
from edgesr_ros.core.runtime.lanes import LANES, fma, load, spread, summed

ROUNDS = 2, 3, 6  # at each level, from the finest
# A block's residual may be the usual share of w, plus this share of its change to the next block.
SLOPE_RESIDUAL = 0.25
FIRST_RESIDUAL, LEAST_RESIDUAL = 0.03, 0.0005  # of the usual one
USUAL_MEANS = 2.5  # the usual residual over the mean one, about two deviations
GROSS = 1.5  # times what is allowed
NOISE_SLOPE = 0.3  # usual residuals per block: the slopes that noise alone makes
OBSERVABLE = 4  # times the information that such slopes would give, for a direction to move
# Shares of each term's own such information. The first keeps it invertible; the others hold the
# terms at 0, so that what a turn or a shift could explain alike is taken for a turn.
RIDGE, PRIOR = 0.02, np.array([0, 0, 0, 0.4, 0.4, 0, 0, 0])
LARGEST_NEARNESS = 8  # typical inverse depths; strays at the lens must not steer the fit
# The camera moves if that mends this many gross residuals for each that it makes, and also more
# than it leaves or than the first share of the blocks, by the second.
CLEAR_FACTOR, CLEAR_SHARE, LEAST_SHARE = 3, 0.1, 0.005
# A slower motion shows by a fit that differs from the last frame's by less than the first share,
# which noise rarely does, while under the second share of the blocks have gross residuals.
REPEATED, QUIET_SHARE = 0.6, 0.04
SIGNIFICANT = 30  # the chi-square of a twist that is no noise
LEAST_SPEED = 0.08  # samples per frame
LARGEST_TWIST = 0.2  # radians, or typical depths; more is a cut


class _Level(NamedTuple):
    now: Floats
    before: Floats
    side: int  # of a block, in samples
    lens: Pinhole
    typical_depth: float


class _System(NamedTuple):
    """The normal equations, and how well the frames fit."""

    information: Array  # the twist's, bordered by the gradient
    spurious: Array  # the information that noise would feign
    usual: float  # residual, as a share of w
    gross: Floats  # per block, 0 to 1 that its own is far larger; NaN if it has none
    speed: float


def find_motion(
    now: Pyramid, before: Pyramid, lens: Pinhole, last_twist: Array, was_moving: bool
) -> tuple[Motion | None, Array]:
    """None if it is too violent to follow. The twist is the fit, believed or not."""
    known = now.levels[1][now.levels[1] > 0]
    typical_depth = 1 / float(np.sort(known)[known.size // 2]) if known.size else 1.0
    twist, usual = np.zeros(TERMS), FIRST_RESIDUAL
    for n in reversed(range(len(ROUNDS))):
        level = _Level(now.levels[n], before.levels[n], now.side << n, lens, typical_depth)
        for _ in range(ROUNDS[n]):
            allowed = usual
            system = _linearise(level, reprojection(twist, lens, typical_depth), single(allowed))
            twist, usual = twist + _observable_step(system, twist), system.usual
    if np.abs(twist).max() > LARGEST_TWIST:
        return None, twist
    change, metric = twist - last_twist, system.spurious
    is_repeated = change @ metric @ change < REPEATED**2 * (twist @ metric @ twist)
    is_significant = twist @ system.information[:TERMS, :TERMS] @ twist > SIGNIFICANT
    is_repeated &= is_significant
    is_moving = system.speed > LEAST_SPEED and (
        (is_repeated and was_moving)
        or _explains_frame(
            _linearise(level, STILL.matrix, single(allowed)).gross, system.gross, is_repeated
        )
    )
    matrix = reprojection(twist, lens, typical_depth)
    if is_moving:
        return Motion(matrix, system.speed), twist
    if is_significant and system.speed <= LEAST_SPEED:  # creeping ahead changes only the depth
        return Motion(np.vstack([STILL.matrix[:3], matrix[3]]), 0.0), twist
    return STILL, twist


def _explains_frame(at_rest: Floats, moved: Floats, is_repeated: bool) -> bool:
    """A fit may also follow what moves by itself, but then it breaks or leaves as much."""
    changes = at_rest - moved
    mended, broken, left = (float(np.mean(blocks > 0.5)) for blocks in (changes, -changes, moved))
    is_clear = mended > min(left, CLEAR_SHARE) + LEAST_SHARE or (is_repeated and left < QUIET_SHARE)
    return bool(is_clear and mended >= CLEAR_FACTOR * broken)


def _observable_step(system: _System, twist: Array) -> Array:
    """Along the generalised eigenvectors that the scene shows better than noise would."""
    # A turn and a shift may cancel in the image, and the last two terms move nothing at all.
    own = system.spurious.diagonal()[[0, 1, 2, 3, 4, 5, 1, 0]]
    metric = system.spurious + np.diag(RIDGE * own + 1e-9)
    whitening = np.linalg.inv(np.linalg.cholesky(metric))
    information = system.information[:TERMS, :TERMS] + np.diag(PRIOR * own)
    gradient = system.information[TERMS, :TERMS] - PRIOR * own * twist
    strengths, vectors = np.linalg.eigh(whitening @ information @ whitening.T)
    is_shown = strengths > OBSERVABLE
    directions = whitening.T @ vectors[:, is_shown]
    return directions @ (gradient @ directions / strengths[is_shown])


@kernel
def _linearise(level: _Level, matrix: Floats, usual: float) -> _System:
    """With Cauchy's weights, so that things which move by themselves count little."""
    (now, before, side, lens, typical_depth), one, zero = level, single(1), single(0)
    middle, per_side = single((side - 1) / 2), single(1 / side)
    fx, fy = single(lens.fx / side), single(lens.fy / side)  # in blocks
    jacobians = np.empty((TERMS + 1, now.size + LANES), np.float32)
    flows = np.empty((TERMS, 2 * now.size + LANES), np.float32)
    gross = np.full(now.shape, np.nan, np.float32)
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
            allowed2 = usual * usual + single(SLOPE_RESIDUAL**2) * (du * du + dv * dv)
            gross[i, j] = _above(residual * residual, single(GROSS**2) * allowed2)
            flatness = usual * usual / allowed2
            total, flat = total + flatness * min(abs(residual), usual), flat + flatness
            travel += across * across + down * down

            weight = one / math.sqrt(allowed2 + residual * residual)
            x, y = single((column - lens.cx) / lens.fx), single((row - lens.cy) / lens.fy)
            to_x = -x * y, one + x * x, -y, near, zero, -near * x, zero, zero
            to_y = -one - y * y, x * y, x, zero, near, -near * y, zero, zero
            to_gain = y, -x, zero, zero, zero, near, x, y
            for k in range(TERMS):
                right, below = weight * fx * to_x[k], weight * fy * to_y[k]
                jacobians[k, unsigned(count)] = du * right + dv * below + weight * to_gain[k]
                flows[k, unsigned(2 * count)], flows[k, unsigned(2 * count + 1)] = right, below
            jacobians[TERMS, unsigned(count)] = weight * residual
            count += 1
    return _System(
        _products(jacobians, count),
        _products(flows, 2 * count) * (NOISE_SLOPE * usual) ** 2,
        max(USUAL_MEANS * total / max(flat, 1), LEAST_RESIDUAL),
        gross,
        math.sqrt(travel / max(count, 1)),
    )


@kernel
def _products(rows: Floats, count: int) -> Array:
    """Of each row's first `count` values with each other's. NumPy's would wake BLAS threads."""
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
def _above(value: float, threshold: float) -> float:
    """A soft step from 0 to 1."""
    return value * value / (value * value + threshold * threshold)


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
