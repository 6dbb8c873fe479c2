"""Turns a depth image into samples in the output image. Depth itself is never interpolated."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numba import prange

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.camera import Camera, Rig
from edgesr_ros.core.jit import parallel_kernel, single, unsigned
from edgesr_ros.core.lens import rays

HIDING_STEP = 1.03  # a surface hides what lies this many times as far, so noise hides nothing
FOOTPRINT = 0.6  # half a sample's side, with enough overlap to close the cracks between samples


@dataclass(frozen=True)
class Samples:
    """Arrays of the depth image's shape, so that neighbours on the sensor stay neighbours."""

    u: Floats  # column in the output image; may lie outside it
    v: Floats  # row
    z: Floats  # depth; NaN where there is no sample, and then u and v mean nothing
    spacing: float  # output pixels from one sample to the next
    shape: tuple[int, int]  # the output image's height and width
    parallax: tuple[float, float] = (0, 0)  # how far u and v move per unit of inverse depth
    roll: float = 0  # radians from the output's rows to the sensor's


def grid_samples(
    depth: Floats, color_shape: tuple[int, int], shape: tuple[int, int], *, point: bool
) -> Samples:
    """Samples of a depth image that shows the colour image's own view, for an output of `shape`."""

    def positions(axis: int) -> Floats:
        step = color_shape[axis] / depth.shape[axis]
        first = step // 2 - 1 if point and step >= 2 else (step - 1) / 2
        in_color = first + step * np.arange(depth.shape[axis])
        return ((in_color + 0.5) * shape[axis] / color_shape[axis] - 0.5).astype(np.float32)

    u, v = np.meshgrid(positions(1), positions(0))
    spacing = max(shape[0] / depth.shape[0], shape[1] / depth.shape[1])
    if spacing < 1:
        depth = _visible(u, v, depth, np.zeros_like(u), spacing, *shape)
    return Samples(u, v, depth, spacing, shape)


def project_samples(depth: Floats, rig: Rig) -> Samples:
    """The samples that `rig.color`, taken as a pinhole, can see. Depth is in metres."""
    projection = rig.color.k @ rig.depth_to_color[:3]
    u, v, z, size = _project(depth, rays(rig.depth), _ray_pitch(rig.depth), projection)
    size *= rig.spacing
    z = _visible(u, v, z, size, rig.spacing, *rig.color.shape)
    across, down = rig.color.k[:2, :2] @ rig.depth_to_color[:2, 3]
    roll = math.atan2(rig.depth_to_color[1, 0], rig.depth_to_color[0, 0])
    return Samples(u, v, z, rig.spacing, rig.color.shape, (across, down), roll)


@lru_cache(maxsize=4)
def _ray_pitch(camera: Camera) -> Floats:
    """How much farther apart the rays are than at the centre: wide lenses spread them."""
    if min(camera.shape) < 2:
        return np.ones(camera.shape, np.float32)
    across = np.gradient(rays(camera)[..., 0], axis=1) * camera.k[0, 0]
    down = np.gradient(rays(camera)[..., 1], axis=0) * camera.k[1, 1]
    return np.nan_to_num(np.sqrt(np.abs(across * down)), nan=1).clip(0.5, 3).astype(np.float32)


@parallel_kernel
def _project(
    depth: Floats, ray: Floats, pitch: Floats, p: Array
) -> tuple[Floats, Floats, Floats, Floats]:
    u, v, z = np.empty_like(depth), np.empty_like(depth), np.empty_like(depth)
    size = np.empty_like(depth)
    for i in prange(depth.shape[0]):
        for j in range(depth.shape[1]):
            d, x, y = depth[i, j], ray[i, j, 0], ray[i, j, 1]
            ahead = (p[2, 0] * x + p[2, 1] * y + p[2, 2]) * d + p[2, 3]
            u[i, j] = ((p[0, 0] * x + p[0, 1] * y + p[0, 2]) * d + p[0, 3]) / ahead
            v[i, j] = ((p[1, 0] * x + p[1, 1] * y + p[1, 2]) * d + p[1, 3]) / ahead
            z[i, j] = ahead if ahead > 0 else np.nan
            size[i, j] = pitch[i, j] * min(d / ahead, 2.0)
    return u, v, z, size


@parallel_kernel
def _visible(
    u: Floats, v: Floats, z: Floats, size: Floats, spacing: float, height: int, width: int
) -> Floats:
    """`z` less the samples that are far outside the image or behind another's footprint."""
    # Where samples are denser than pixels the nearest one takes the pixel, so thin things survive.
    step = 1.0 if spacing < 1 else 0.8 * spacing
    margin, per_step = single(math.ceil(4 * spacing) + 0.5), single(1 / step)
    rows, columns = int((height + 2 * margin) / step) + 1, int((width + 2 * margin) / step) + 1
    shape = z.shape
    u, v, z, size = u.ravel(), v.ravel(), z.ravel(), size.ravel()

    # Bins smaller than a spacing hold at most one sample of a surface; each keeps its nearest.
    front_z, front = (
        np.full((rows, columns), np.inf, np.float32),
        np.empty((rows, columns), np.int32),
    )
    for n in range(z.size):
        x, y = (u[n] + margin) * per_step, (v[n] + margin) * per_step
        if 0 <= x < columns and 0 <= y < rows and z[n] < front_z[unsigned(y), unsigned(x)]:
            front_z[unsigned(y), unsigned(x)], front[unsigned(y), unsigned(x)] = z[n], n

    visible = np.empty_like(z)
    for n in prange(z.size):
        x, y = (u[n] + margin) * per_step, (v[n] + margin) * per_step
        is_visible = 0 <= x < columns and 0 <= y < rows and z[n] > 0
        if is_visible:
            reach, hider = single(1.1 * FOOTPRINT) * size[n] * per_step, z[n] / HIDING_STEP
            is_visible = spacing >= 1 or front_z[int(y), int(x)] >= hider
            for row in range(max(int(y - reach), 0), min(int(y + reach) + 1, rows)):
                for column in range(max(int(x - reach), 0), min(int(x + reach) + 1, columns)):
                    if front_z[unsigned(row), unsigned(column)] < hider:
                        other = front[row, column]
                        apart = max(abs(u[other] - u[n]), abs(v[other] - v[n]))
                        is_visible &= apart > FOOTPRINT * size[other]
        visible[n] = z[n] if is_visible else np.nan
    return visible.reshape(shape)
