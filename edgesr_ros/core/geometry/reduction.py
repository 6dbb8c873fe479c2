"""Brings a dense camera's samples down to the detail that they really hold.

A stereo camera matches windows and a registered image repeats its samples, so a depth in every
pixel is no more detail than about 320 columns give. The edge network enlarges them again.
"""

import math

import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.noise import EXACT, STILL_EXACT, tolerance, white_noise, wide_noise
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.runtime.jit import inlined, single
from edgesr_ros.core.runtime.lanes import (
    LANES,
    Lanes,
    any_lane,
    columns_from,
    fma,
    load_every,
    pick,
    spread,
    store_row,
    where,
)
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
def even_slope(before: Lanes, z: Lanes, after: Lanes) -> Lanes:
    """The change per sample that goes on to both sides, as on a floor but not at a depth edge."""
    first, second = z - before, after - z
    return where(first * second > 0, min(abs(first), abs(second)), 0)


@parallel
def _reduce_row(row: int, samples: Samples, stride: int, factor: float, blocks: Floats) -> None:
    top, bottom = row * stride, min((row + 1) * stride, len(samples.z))
    for column in range(0, blocks.shape[2], LANES):
        left = column * stride
        farthest = _farthest_kept(samples.z, (top, bottom), left, stride, factor)
        count = u = v = w = size = spread(0)
        for i in range(top, bottom):
            for j in range(left, left + stride):
                z = load_every(samples.z, (i, j), stride)
                is_kept = (z < farthest) & (z > 0)
                u += where(is_kept, load_every(samples.u, (i, j), stride), 0)
                v += where(is_kept, load_every(samples.v, (i, j), stride), 0)
                size = where(is_kept, load_every(samples.size, (i, j), stride), size)
                count, w = count + where(is_kept, 1, 0), w + where(is_kept, 1 / z, 0)
        for c, value in enumerate((u / count, v / count, count / w, size)):
            store_row(blocks, (c, row, column), value)


@inlined
def _farthest_kept(
    z: Floats, rows: tuple[int, int], left: int, stride: int, factor: float
) -> Lanes:
    """The depth up to which the nearest surface of each of sixteen blocks may go."""
    nearest, (farthest, y, x) = spread(math.inf), (spread(0), spread(0), spread(0))
    for i in range(*rows):
        for j in range(left, left + stride):
            depth = load_every(z, (i, j), stride)
            is_nearer, farthest = (depth < nearest) & (depth > 0), max(depth, farthest)
            nearest, y, x = (
                where(is_nearer, depth, nearest),
                where(is_nearer, i, y),
                where(is_nearer, j, x),
            )
    if not any_lane(farthest >= factor * nearest):
        return factor * nearest
    x = fma(columns_from(0), stride, x)
    across = even_slope(pick(z, y, x - 1), nearest, pick(z, y, x + 1))
    down = even_slope(pick(z, y - 1, x), nearest, pick(z, y + 1, x))
    return factor * nearest + (2 * stride - 2) * max(across, down)
