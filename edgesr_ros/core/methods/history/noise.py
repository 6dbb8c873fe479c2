"""Measures the camera's noise from frame to frame, against which a change is judged.

One frame cannot show it: a stereo camera's noise is smooth, ten times what its roughness suggests.
"""

import math
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.methods.history.surprises import has_past
from edgesr_ros.core.methods.history.tracks import RIM, Grid, index
from edgesr_ros.core.runtime.jit import inlined, kernel, single, unsigned
from edgesr_ros.core.runtime.lanes import Lanes

PROBES = 1500  # about how many samples are asked
LEAST_PROBES, LEAST_STEP = 30, 3
APART = 2  # probes from one of a pair to the other, which should share little noise
# Noise is read at this quantile, which is this many deviations of a normal. The median would be 0
# for a camera that counts in coarse steps.
QUANTILE, DEVIATIONS = 0.7, 1.036
LEAST_NOISE, MOST_NOISE = 1e-4, 0.025  # shares of the depth
WINDOW = (2 * RIM + 1) ** 2
GROWTH = 1.5  # per frame; a sudden rise is a change in the scene


class Noise(NamedTuple):
    """A sample's deviation, as a share of its depth z, is `base + slope * z`."""

    base: float
    slope: float
    shared: float  # the deviation of a window's mean over that of a sample: 0.2 to 1
    roughness: float  # the part that next neighbours do not share, at the typical depth

    def times(self, factor: float) -> "Noise":
        return self._replace(base=single(factor * self.base), slope=single(factor * self.slope))


class _Probes(NamedTuple):
    z: Floats
    own: Floats  # how far the surprises of two probes differ
    window: Floats  # and the means of their windows
    bend: Floats  # the second difference of the surprises along the row


UNKNOWN_NOISE = Noise(single(0.7 * MOST_NOISE), single(0), single(1), single(0))


@inlined
def deviation(noise: Noise, w: Lanes) -> Lanes:
    return min(noise.base + noise.slope / w, single(MOST_NOISE))


def measure_noise(
    grid: Grid, w: Floats, surprises: Floats, before: Noise | None, is_still: bool
) -> Noise | None:
    """None if too few samples have a past.

    A surface that moves surprises alike all over, so only the differences along it count. The near,
    middle and far thirds are measured apart, and none may be much noisier than the calmest.
    """
    step = max(round(math.sqrt(grid.rows * grid.columns / PROBES)), LEAST_STEP)
    probes = _probe(grid, w, surprises, step)
    third = len(probes.z) // 3
    if 3 * third < LEAST_PROBES:
        return None
    bends = np.sort(probes.bend[~np.isnan(probes.bend)])
    roughness = bends[int(QUANTILE * bends.size)] / DEVIATIONS if bends.size else 0
    thirds, rank = (
        np.argsort(probes.z, kind="stable")[: 3 * third].reshape(3, third),
        int(QUANTILE * third),
    )
    z, differences = (
        probes.z[thirds[:, third // 2]],
        np.stack([probes.own[thirds], probes.window[thirds]]),
    )
    own, mean = (
        np.partition(differences, rank)[..., rank] / (DEVIATIONS * math.sqrt(2)) + LEAST_NOISE
    )
    shared = np.clip((mean / own).min(), WINDOW**-0.5, 1)
    if not is_still:
        # Misfits of the motion look like smooth noise, so that is only learnt while standing.
        known = before.base + before.slope * z if before else 0
        own = np.minimum(own, np.maximum(known, roughness + LEAST_NOISE))
        shared = min(shared, before.shared if before else WINDOW**-0.5)
    elif before:
        own = np.minimum(own, GROWTH * (before.base + before.slope * z))
        shared = min(shared, GROWTH * before.shared)
    # From the same at every depth, as for time of flight, to in proportion, as for stereo.
    rise = np.clip((own[2] - own[0]) / max(z[2] - z[0], 1e-3 * z[2]), 0, own[2] / z[2])
    base = own[2] - rise * z[2]
    # Noise that neighbours share comes from matching, which varies with the surface too.
    calmest = min((1 + shared**2) * (own / (base + rise * z)).min(), 1)
    return Noise(
        *map(single, (max(calmest * base, LEAST_NOISE), calmest * rise, shared, roughness))
    )


@kernel
def _probe(grid: Grid, w: Floats, surprises: Floats, step: int) -> _Probes:
    columns = grid.columns // step
    room, count = np.empty((4, grid.rows // step * columns), np.float32), 0
    z, own, window, bend = room[0], room[1], room[2], room[3]
    means = np.empty(columns, np.float32)
    for row in range(grid.rows // step):
        start = index(grid, row * step + step // 2, step // 2)
        for column in range(columns):
            at, other = start + column * step, start + (column - APART) * step
            means[column] = _window_mean(surprises, at, grid.stride)
            if column >= APART and not math.isnan(means[column] - means[column - APART]):
                z[count] = 1 / w[at]
                own[count] = abs(surprises[at] - surprises[other])
                window[count] = abs(means[column] - means[column - APART])
                bend[count] = _bend(surprises[at - 1], surprises[at], surprises[at + 1])
                count += 1
    return _Probes(z[:count], own[:count], window[:count], bend[:count])


@inlined
def _bend(left: float, middle: float, right: float) -> float:
    """Scaled to one sample's noise. NaN unless the neighbours have a past."""
    is_known = has_past(left) and has_past(right)
    return abs(left + right - 2 * middle) / math.sqrt(6) if is_known else math.nan


@inlined
def _window_mean(surprises: Floats, at: int, stride: int) -> float:
    """NaN unless the sample at its centre has a past."""
    total = known = single(0)
    for down in range(-RIM, RIM + 1):
        for across in range(-RIM, RIM + 1):
            other = surprises[unsigned(at + down * stride + across)]
            counts = single(has_past(other))
            total, known = total + counts * other, known + counts
    return total / known if has_past(surprises[at]) else single(math.nan)
