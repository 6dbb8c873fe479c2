"""The camera's noise from frame to frame, against which a change is judged.

One frame cannot show it, as a stereo camera's smooth waves look like relief there.
"""

import math
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.noise import LEAST_NOISE, Noise, depth_thirds, fit_noise, robust_std
from edgesr_ros.core.methods.history.innovations import has_past
from edgesr_ros.core.methods.history.tracks import RIM, Layout
from edgesr_ros.core.runtime.jit import single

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
    at = layout.image(np.arange(len(w)))[::step, ::step]
    rows, columns = np.mgrid[-RIM : RIM + 1, -RIM : RIM + 1].reshape(2, -1, 1, 1)
    windows = innovations[at + rows * layout.stride + columns]
    known = has_past(windows)
    means = (windows * known).sum(0) / np.maximum(known.sum(0), 1)
    values, is_known = np.stack([innovations[at], means]), known[len(known) // 2]
    is_pair = is_known[:, 2:] & is_known[:, :-2]
    differences = (values[..., 2:] - values[..., :-2])[:, is_pair] / math.sqrt(2)
    z = 1 / w[at[:, 2:][is_pair]]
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
