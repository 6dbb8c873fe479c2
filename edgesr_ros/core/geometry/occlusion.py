"""Occlusion culling: removes the samples that the colour camera cannot see."""

from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.noise import tolerance
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.geometry.zbuffer import ZBuffer, z_buffer
from edgesr_ros.core.runtime.jit import single, unsigned
from edgesr_ros.core.runtime.parallel import parallel

FOOTPRINT = 0.6  # half a sample's side, with enough overlap to close the cracks between samples
OCCLUDER_SIZE = 1.1  # a nearer sample's footprint may be this many times an occluded one's
BIN = 0.8  # of the pitch, so that a bin holds at most one sample of a surface
LEAST_PITCH = 0.25  # pixels; finer bins along one axis would only cost memory
MARGIN = 4  # pitches around the image, from which a sample may still reach into it


class _Binned(NamedTuple):
    """The samples, flat and measured in bins."""

    x: Floats
    y: Floats
    z: Floats
    reach: Floats  # half the footprint's side
    nearer: float  # what is nearer than this times a sample's depth lies on another surface
    is_dense: bool  # then the nearest sample takes a whole pixel, so that thin objects survive


def visible_samples(samples: Samples) -> Samples:
    """Those far outside the image, or behind another's footprint, become holes."""
    if samples.spacing >= 1 and not samples.size.any():  # a dense image of the colour's own view
        return samples
    pitch = np.array(samples.pitch)
    is_dense = bool(pitch.max() < 1)
    steps = np.ones(2) if is_dense else BIN * np.maximum(pitch, LEAST_PITCH)
    margins = np.ceil(MARGIN * pitch) + 0.5
    binned = _Binned(
        x=(samples.u.ravel() + single(margins[1])) * single(1 / steps[1]),
        y=(samples.v.ravel() + single(margins[0])) * single(1 / steps[0]),
        z=samples.z.ravel(),
        reach=samples.size.ravel() * single(FOOTPRINT * (pitch / steps).min()),
        nearer=single(1 / (1 + tolerance(samples.noise))),
        is_dense=is_dense,
    )
    front = z_buffer(*binned[:3], ((samples.shape + 2 * margins) / steps).astype(int) + 1)
    z = np.empty_like(samples.z)
    _cull(z.size, binned, front, cv2.erode(front.z, np.ones((3, 3), np.uint8)), z.ravel())
    return samples._replace(z=z)


@parallel
def _cull(
    n: int, samples: _Binned, front: ZBuffer, nearest_around: Floats, visible: Floats
) -> None:
    rows, columns = front.z.shape
    x, y, z = samples.x[unsigned(n)], samples.y[unsigned(n)], samples.z[unsigned(n)]
    is_visible = 0 <= x < columns and 0 <= y < rows and z > 0
    occluder, around = z * samples.nearer, single(OCCLUDER_SIZE) * samples.reach[unsigned(n)]
    if is_visible and (around > 1 or nearest_around[unsigned(y), unsigned(x)] < occluder):
        is_visible = not samples.is_dense or front.z[int(y), int(x)] >= occluder
        for row in range(max(int(y - around), 0), min(int(y + around) + 1, rows)):
            for column in range(max(int(x - around), 0), min(int(x + around) + 1, columns)):
                if front.z[unsigned(row), unsigned(column)] < occluder:
                    other = front.point[row, column]
                    apart = max(abs(samples.x[other] - x), abs(samples.y[other] - y))
                    is_visible &= apart > samples.reach[other]
    visible[unsigned(n)] = z if is_visible else np.nan
