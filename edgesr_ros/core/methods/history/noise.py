"""The camera's noise from frame to frame, against which a change is judged.

One frame cannot show it, as a stereo camera's smooth waves look like relief there.
"""

import math
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.geometry.noise import LEAST_NOISE, Noise, depth_thirds, fit_noise, robust_std
from edgesr_ros.core.methods.history.innovations import has_past
from edgesr_ros.core.methods.history.tracks import RIM, Layout, index
from edgesr_ros.core.runtime.jit import inlined, kernel, single
from edgesr_ros.core.runtime.lanes import columns_from, load, spread, summed, where

PROBES, LEAST_PROBES = 1500, 30  # samples that are looked at
APART = 6  # samples at least, between the two of a pair, which should share little noise
INDEPENDENT = 1 / (2 * RIM + 1)  # the `shared` of white noise
GROWTH = 1.5  # per frame; a sudden rise is a change in the scene


class TemporalNoise(NamedTuple):
    own: Noise  # of one sample
    shared: float  # the deviation of a window's mean over that of a sample, up to 1


def measure_noise(
    layout: Layout, w: Floats, innovations: Floats, last: TemporalNoise | None, white: float | None
) -> TemporalNoise | None:
    """None if too few samples have a past. `white` is the frame's, given only in motion.

    A surface that moves has the same innovation all over, so only differences along it count.
    """
    step = max(round(math.sqrt(layout.rows * layout.columns / PROBES)), APART // 2)
    z, differences = _differences(layout, w, innovations, step)
    if (thirds := depth_thirds(z)).size < LEAST_PROBES:
        return None
    z = z[thirds[:, thirds.shape[1] // 2]]
    own, of_mean = robust_std(differences[:, thirds])
    own += LEAST_NOISE
    shared = np.clip((of_mean / own).min(), INDEPENDENT, 1)
    if white is not None:  # errors in a motion look like smooth noise, so none is learnt then
        own = np.minimum(own, np.maximum(last.own.at(z) if last else 0, white + LEAST_NOISE))
        shared = min(shared, last.shared if last else INDEPENDENT)
    elif last:
        own, shared = np.minimum(own, GROWTH * last.own.at(z)), min(shared, GROWTH * last.shared)
    base, slope = fit_noise(z, own)
    return TemporalNoise(Noise(max(base, single(LEAST_NOISE)), slope), single(shared))


@kernel
def _differences(layout: Layout, w: Floats, innovations: Floats, step: int) -> tuple[Floats, Array]:
    """For pairs of probes two steps apart: their depth, and how their innovations differ.

    The first row of the latter is for the samples, and the second for their windows' means.
    """
    most, count = (layout.rows // step + 1) * (layout.columns // step + 1), 0
    z, differences = np.empty(most, np.float32), np.empty((2, most))
    for row in range(0, layout.rows, step):
        for column in range(2 * step, layout.columns, step):
            at = index(layout, row, column)
            if has_past(innovations[at]) and has_past(innovations[at - 2 * step]):
                means = (
                    _window_mean(layout, innovations, at),
                    _window_mean(layout, innovations, at - 2 * step),
                )
                differences[0, count] = (innovations[at] - innovations[at - 2 * step]) / math.sqrt(
                    2
                )
                differences[1, count] = (means[0] - means[1]) / math.sqrt(2)
                z[count], count = 1 / w[at], count + 1
    return z[:count], differences[:, :count]


@inlined
def _window_mean(layout: Layout, innovations: Floats, at: int) -> float:
    total = count = spread(0)
    for down in range(-RIM, RIM + 1):
        values = load(innovations, (at + down * layout.stride - RIM,))
        counts = has_past(values) & (columns_from(0) <= 2 * RIM)
        total, count = total + where(counts, values, 0), count + where(counts, 1, 0)
    return summed(total) / summed(count)
