"""Brings a dense camera's samples down to the detail that they really hold.

A stereo camera matches windows and a registered image repeats its samples, so a depth in every
pixel is no more detail than about 320 columns give. The edge network enlarges them again.
"""

import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.noise import EXACT, STILL_EXACT, tolerance, white_noise, wide_noise
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.runtime.jit import inlined, single, unsigned
from edgesr_ros.core.runtime.parallel import parallel

COLUMNS = 320  # at least this many stay, along the sensor's longer side
ZONE_NOISE = 0.007  # the most that a multizone sensor is taken to have
REDUCED_SPACING = 4.5  # pixels; a sensor that is coarse beside its colour camera stays as it is


def detail_stride(samples: Samples) -> int:
    """Samples along the side of a block that becomes one."""
    return max(min(max(samples.z.shape) // COLUMNS, int(REDUCED_SPACING / samples.spacing)), 1)


def reduced_gap(max_gap: float, stride: int) -> float:
    """In blocks, from a block's middle. Less than one would leave cracks between them."""
    return max_gap if stride == 1 else max((max_gap + (stride - 1) / 2) / stride, 1)


def reduced(samples: Samples, was_exact: bool = False) -> Samples:
    """Each block's nearest surface, at the mean of its places. So no wire is lost or moved.

    A simulator's depth has detail in every sample, so it is only marked as exact.
    """
    if (noise := wide_noise(samples.z)) < (STILL_EXACT if was_exact else EXACT):
        return samples._replace(is_exact=True)
    if samples.is_multizone:  # what looks like its noise is the scene
        return samples._replace(noise=min(samples.noise, single(ZONE_NOISE)))
    if (stride := detail_stride(samples)) == 1:
        return samples
    u, v, z, size = blocks = np.empty((4, *(-(-n // stride) for n in samples.z.shape)), np.float32)
    _reduce_row(len(z), samples, stride, single(1 + tolerance(noise)), blocks)
    pitch, spacing = tuple(stride * step for step in samples.pitch), stride * samples.spacing
    samples = samples._replace(u=u, v=v, z=z, size=size, stride=stride, noise=white_noise(z))
    return samples._replace(pitch=(pitch[0], pitch[1]), spacing=spacing)


@inlined
def local_slope(z: Floats, i: int, j: int) -> float:
    """The change per sample that goes on to both sides, as on a floor but not at a depth edge."""
    slope = single(0)
    if 0 < i < z.shape[0] - 1 and 0 < j < z.shape[1] - 1:
        for di, dj in (0, 1), (1, 0):
            first, second = z[i, j] - z[i - di, j - dj], z[i + di, j + dj] - z[i, j]
            slope = max(slope, min(abs(first), abs(second)) if first * second > 0 else single(0))
    return slope


@parallel
def _reduce_row(row: int, samples: Samples, stride: int, factor: float, blocks: Floats) -> None:
    (height, width), z = samples.z.shape, samples.z
    top, bottom = row * stride, min((row + 1) * stride, height)
    for column in range(blocks.shape[2]):
        left, right, nearest = column * stride, min((column + 1) * stride, width), single(np.inf)
        y, x = top, left
        for i in range(top, bottom):
            for j in range(left, right):
                if z[unsigned(i), unsigned(j)] < nearest:
                    nearest, y, x = z[unsigned(i), unsigned(j)], i, j
        farthest = factor * nearest + single(2 * stride - 2) * local_slope(z, y, x)
        count = u = v = w = size = single(0)
        for i in range(top, bottom):
            for j in range(left, right):
                at = unsigned(i), unsigned(j)
                if z[at] < farthest:
                    u, v, size = u + samples.u[at], v + samples.v[at], samples.size[at]
                    count, w = count + single(1), w + single(1) / z[at]
        blocks[0, row, column], blocks[1, row, column] = u / count, v / count
        blocks[2, row, column], blocks[3, row, column] = count / w, size
