"""Samples of points in no useful order, such as a LiDAR's."""

import math

import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.core.geometry.projection import point_samples
from edgesr_ros.core.geometry.samples import Samples

BIN = math.radians(4)  # wider than the gap between two rings
BIN_SPACINGS = 4  # if that is wider still
MARGIN = 5  # spacings around the image, which hold the next ring


def scattered_samples(points: Floats, camera: Camera) -> Samples:
    """One row of those in or near the view. Their `spacing` is that of an even grid as dense."""
    samples = point_samples(points.reshape(-1, 3), camera)
    spacing = _spacing(_within(samples, 0))
    return _within(samples, MARGIN * spacing)._replace(pitch=(spacing, spacing), spacing=spacing)


def _within(samples: Samples, margin: float) -> Samples:
    (height, width), u, v = samples.shape, samples.u + 0.5, samples.v + 0.5
    is_near = (u >= -margin) & (u < width + margin) & (v >= -margin) & (v < height + margin)
    u, v, z, size = (values[is_near][None] for values in samples[:4])
    return samples._replace(u=u, v=v, z=z, size=size)


def _spacing(samples: Samples) -> float:
    """Where most points lie, whatever part of the image they leave empty."""
    if not samples.z.size:
        return 1.0
    overall = math.sqrt(np.ptp(samples.u) * np.ptp(samples.v) / samples.z.size)
    side = max(BIN * samples.lens.fx, BIN_SPACINGS * overall, 1)
    columns, rows = ((x.ravel() / side + 1).astype(int) for x in (samples.u, samples.v))
    bins = rows * (columns.max() + 1) + columns
    return side / math.sqrt(np.quantile(np.bincount(bins)[bins], 0.3))
