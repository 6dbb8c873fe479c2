"""A camera's noise from any kind of residuals, and the test for "the same surface" built on it.

Noise is a standard deviation, as a share of the depth. So the depth's unit never matters.
*Waves* are noise that neighbours share, as a stereo camera's is.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.runtime.jit import inlined, kernel, single, unsigned
from edgesr_ros.core.runtime.lanes import Lanes

# Two depths lie on one surface if they differ by less than this share, or this many deviations.
LEAST_JUMP, JUMP_DEVIATIONS = 0.025, 8.0
LEAST_NOISE, MOST_NOISE = 1e-4, 0.025
# Residuals are read at this quantile, which is this many deviations of a normal distribution. The
# median would be 0 for a camera that counts in coarse steps.
QUANTILE, QUANTILE_DEVIATIONS = 0.6, 0.842
PROBES = 8000  # about how many samples an estimate rests on
WIDE_STRIDE = 4  # samples; fewer in a tiny frame
# The wide noise below which depth is a simulator's, and that up to which a stream's then stays so.
EXACT, STILL_EXACT = 0.0003, 0.0005
LARGEST_BEND = 0.1  # larger second differences are depth edges; a scene full of them is not noisy


class Noise(NamedTuple):
    """`base + slope * z`. For time of flight it is mostly the base, and for stereo the slope."""

    base: float
    slope: float = single(0)

    def at(self, z: Lanes) -> Lanes:
        return np.minimum(self.base + self.slope * z, single(MOST_NOISE))

    def times(self, factor: float) -> "Noise":
        return Noise(single(factor * self.base), single(factor * self.slope))


@inlined
def noise_at(noise: Noise, w: Lanes) -> Lanes:
    """`Noise.at` for kernels, which work in inverse depth."""
    return min(noise.base + noise.slope / w, single(MOST_NOISE))


@register_jitable
def tolerance(noise: Lanes) -> Lanes:
    """The share of their depth by which two samples of one surface may differ."""
    return max(single(JUMP_DEVIATIONS) * noise, single(LEAST_JUMP))


@inlined
def tolerance_at(noise: Noise, w: Lanes) -> Lanes:
    return tolerance(noise_at(noise, w))


@inlined
def same_surface(a: Lanes, b: Lanes, share: Lanes) -> Lanes:
    """For two depths or two inverse depths, with a `tolerance` as the share."""
    return abs(a - b) < share * b


def robust_std(residuals: Array) -> Array:
    """Along the last axis, unmoved by outliers. 0 without residuals."""
    if not residuals.size:
        return np.zeros(residuals.shape[:-1])
    rank = int(QUANTILE * residuals.shape[-1])
    return np.partition(np.abs(residuals), rank)[..., rank] / QUANTILE_DEVIATIONS


def second_differences(z: Floats, stride: int = 1, *, down: bool = False) -> Array:
    """Residuals from one frame alone, as a plane has none. They are taken along some rows."""
    z, skip = np.ascontiguousarray(z, np.float32), max(z.size // PROBES, 1)
    (lines, length), steps = (
        (z.shape[::-1], (1, z.shape[1])) if down else (z.shape, (z.shape[1], 1))
    )
    counts = -(-lines // skip), -(-length // stride)
    return _bends(z.reshape(-1), counts, (skip * steps[0], stride * steps[1]))


@kernel
def _bends(z: Floats, counts: tuple[int, int], steps: tuple[int, int]) -> Floats:
    """Of so many lines of so many samples, which lie so far apart in the flat `z`."""
    bends, count = np.empty(counts[0] * counts[1] + 1, np.float32), 0
    for line in range(counts[0]):
        before = w = single(np.nan)
        for n in range(counts[1]):
            after = single(1) / z[np.uint64(line * steps[0] + n * steps[1])]
            bend = (before + after) / w - single(2)
            bends[unsigned(count)] = bend / single(math.sqrt(6))
            count, before, w = count + (abs(bend) < single(LARGEST_BEND)), w, after
    return bends[:count]


def white_noise(z: Floats) -> float:
    """The part that neighbours do not share. A stereo camera's waves may be ten times that."""
    return single(robust_std(second_differences(z)))


def wide_noise(z: Floats) -> float:
    """With some of the waves too. In both directions, as a floor's terraces show in only one."""
    both = [
        second_differences(z, min(length // 16 + 1, WIDE_STRIDE), down=axis == 0)
        for axis, length in enumerate(z.shape)
    ]
    return max((float(robust_std(bends)) for bends in both if bends.size), default=MOST_NOISE)


def depth_thirds(z: Floats) -> Array:
    """(3, n): the indices of the near, the middle and the far third, each from near to far."""
    # A stable argsort, ten times as quick: positive floats sort as their bits do.
    keys = np.sort(
        np.asarray(z, np.float32).view(np.int32).astype(np.int64) << 32 | np.arange(len(z))
    )
    return (keys[: len(z) // 3 * 3] & 2**32 - 1).reshape(3, -1)


def fit_noise(z: Array, deviations: Array) -> Noise:
    """The line through the near and the far third's deviation."""
    slope = (deviations[2] - deviations[0]) / max(z[2] - z[0], 1e-3 * z[2])
    slope = np.clip(slope, 0, deviations[2] / z[2])
    return Noise(single(deviations[2] - slope * z[2]), single(slope))


def residual_noise(measured: Floats, smooth: Floats) -> Noise:
    """From the residuals to a fitted surface, which show waves and terraces too."""
    step = max(round(math.sqrt(measured.size / PROBES)), 1)
    z, fitted = measured[::step, ::step], smooth[::step, ::step]
    known = z * fitted > 0
    z, residuals = z[known], z[known] / fitted[known] - 1
    if not (thirds := depth_thirds(z)).size:
        return Noise(single(0))
    return fit_noise(z[thirds[:, thirds.shape[1] // 2]], robust_std(residuals[thirds]))
