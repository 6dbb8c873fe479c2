"""Puts each sample on its surface."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.surfaces.features import describe_levels
from edgesr_ros.core.methods.surfaces.grid import sample_grid

# In samples. The cameras in training have 120 or more. Below the second figure, the model's
# result differs so much from view to view that it misleads odometry.
LEAST_FOCAL, LEAST_MOVING_FOCAL = 100, 150
BOLDER = 0.3  # takes back a third of the caution that training gives the logit

# From a grid and its levels' features to the new w, and the logit of its being right.
SurfaceModel = Callable[..., Floats]


class Fitted(NamedTuple):
    z: Floats  # also in the holes that are within reach of a sample; NaN elsewhere
    confidence: Floats


def is_too_coarse(samples: Samples, *, is_moving: bool) -> bool:
    """Such samples lie so far apart that furniture looks like waves, and would be flattened."""
    least = LEAST_MOVING_FOCAL if is_moving else LEAST_FOCAL
    return samples.lens.is_calibrated and samples.lens.fx < least * samples.spacing


def fit_samples(color: Bytes, samples: Samples, trust: Floats, model: SurfaceModel) -> Fitted:
    """`trust` is the repair's in each sample, and caps the confidence."""
    if not (samples.z > 0).any():
        return Fitted(samples.z, np.zeros_like(samples.z))
    grid, median = sample_grid(color, samples, trust)
    rows, columns = samples.z.shape
    w, logit = model(grid, *describe_levels(grid))[:, :rows, :columns]
    z = np.divide(median, w, out=np.full(w.shape, np.nan, np.float32), where=w > 0)
    return Fitted(z, np.minimum(1 / (1 + np.exp(-BOLDER - logit.clip(-30))), trust))
