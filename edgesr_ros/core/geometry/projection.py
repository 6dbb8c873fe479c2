"""Turns a depth image into samples in the output image. Depth itself is never interpolated."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.geometry.camera import Camera, Rig
from edgesr_ros.core.geometry.cloud import transformed
from edgesr_ros.core.geometry.lattice import find_lattice
from edgesr_ros.core.geometry.lens import rays
from edgesr_ros.core.geometry.noise import white_noise
from edgesr_ros.core.geometry.occlusion import visible_samples
from edgesr_ros.core.geometry.samples import Pinhole, Samples
from edgesr_ros.core.runtime.jit import single
from edgesr_ros.core.runtime.parallel import parallel

TYPICAL_FOCAL = 0.85  # of the image's longer side, where there is no calibration
LARGEST_GROWTH = 2  # of a footprint that is nearer to the colour camera than to its own


class _Rays(NamedTuple):
    """Per depth pixel."""

    x: Floats  # at z = 1
    y: Floats
    spread: Floats  # how much farther apart the rays are than at the centre, as in wide lenses


def grid_samples(
    depth: Floats, color_shape: tuple[int, int], shape: tuple[int, int], *, point: bool
) -> Samples:
    """Samples of a depth image that shows the colour image's own view, for an output of `shape`.

    A `point` sample is one pixel of its block of colour pixels; any other lies at the centre.
    """
    depth = np.ascontiguousarray(depth, np.float32)
    u, v, size = _places(depth.shape, color_shape, shape, point)
    pitch = shape[0] / depth.shape[0], shape[1] / depth.shape[1]
    if lattice := find_lattice(depth, max(pitch)):
        u, v, depth = map(lattice.pick, (u, v, depth))
        pitch = pitch[0] * lattice.pitch[0], pitch[1] * lattice.pitch[1]
        # Whoever registered it left the background showing between a near object's samples.
        size = np.ones_like(u)
    focal = TYPICAL_FOCAL * max(shape)
    lens = Pinhole(focal, focal, (shape[1] - 1) / 2, (shape[0] - 1) / 2, is_calibrated=False)
    return Samples(u, v, depth, size, pitch, max(pitch), shape, lens=lens, noise=white_noise(depth))


@lru_cache(maxsize=2)
def _places(
    depth_shape: tuple[int, int], color_shape: tuple[int, int], shape: tuple[int, int], point: bool
) -> tuple[Floats, Floats, Floats]:
    """u, v, and a size of 0."""

    def positions(axis: int) -> Floats:
        step = color_shape[axis] / depth_shape[axis]
        first = step // 2 - 1 if point and step >= 2 else (step - 1) / 2
        in_color = first + step * np.arange(depth_shape[axis])
        return ((in_color + 0.5) * shape[axis] / color_shape[axis] - 0.5).astype(np.float32)

    u, v = np.meshgrid(positions(1), positions(0))
    return u, v, np.zeros(depth_shape, np.float32)


def point_samples(points: Array, camera: Camera) -> Samples:
    """One row of samples, from (n, 3) points in the frame of `camera`, taken as a pinhole."""
    k = camera.k
    u, v, z = transformed(points, np.pad(k, ((0, 0), (0, 1)))).T[:, None]
    z = np.where(z > 0, z, np.float32(np.nan))
    lens = Pinhole(k[0, 0], k[1, 1], k[0, 2], k[1, 2], is_calibrated=True)
    return Samples(u / z, v / z, z, np.zeros_like(z), (1.0, 1.0), 1.0, camera.shape, lens=lens)


def project_samples(depth: Floats, rig: Rig) -> Samples:
    """The samples that `rig.color` can see."""
    return visible_samples(rig_samples(depth, rig))


def rig_samples(depth: Floats, rig: Rig) -> Samples:
    """Every sample, hidden or not, in `rig.color` taken as a pinhole. Depth is in metres."""
    across, down = rig.color.k[:2, :2] @ rig.depth_to_color[:2, 3]
    roll = math.atan2(rig.depth_to_color[1, 0], rig.depth_to_color[0, 0])
    ray, angles = _rays(rig.depth), 1 / np.diag(rig.depth.k)[:2]
    if lattice := find_lattice(depth, rig.spacing):
        depth, ray = lattice.pick(depth), _Rays(*map(lattice.pick, ray))
        angles *= lattice.pitch[::-1]
    spacing = float(max(np.diag(rig.color.k)[:2] * angles)) if lattice else rig.spacing
    is_on_its_side = abs(math.sin(roll)) > abs(math.cos(roll))
    pitch = np.diag(rig.color.k)[:2] * (angles[::-1] if is_on_its_side else angles)
    k = rig.color.k
    lens = Pinhole(k[0, 0], k[1, 1], k[0, 2], k[1, 2], is_calibrated=True)
    u, v, z, size = np.empty((4, *depth.shape), np.float32)
    samples = Samples(
        u, v, z, size, (pitch[1], pitch[0]), spacing, rig.color.shape, (across, down), roll, lens
    )
    projection = (rig.color.k @ rig.depth_to_color[:3]).astype(np.float32)
    _project_row(len(depth), depth, ray, projection, samples)
    return samples._replace(noise=white_noise(z))


@lru_cache(maxsize=4)
def _rays(camera: Camera) -> _Rays:
    x, y = np.moveaxis(rays(camera), 2, 0).copy()
    if min(camera.shape) < 2:
        return _Rays(x, y, np.ones_like(x))
    across, down = np.gradient(x, axis=1) * camera.k[0, 0], np.gradient(y, axis=0) * camera.k[1, 1]
    spread = np.nan_to_num(np.sqrt(np.abs(across * down)), nan=1).clip(0.5, 3)
    return _Rays(x, y, spread.astype(np.float32))


@parallel
def _project_row(i: int, depth: Floats, ray: _Rays, projection: Array, samples: Samples) -> None:
    to_u = projection[0, 0], projection[0, 1], projection[0, 2], projection[0, 3]
    to_v = projection[1, 0], projection[1, 1], projection[1, 2], projection[1, 3]
    to_z = projection[2, 0], projection[2, 1], projection[2, 2], projection[2, 3]
    for j in range(depth.shape[1]):
        d, x, y = depth[i, j], ray.x[i, j], ray.y[i, j]
        ahead = (to_z[0] * x + to_z[1] * y + to_z[2]) * d + to_z[3]
        samples.u[i, j] = ((to_u[0] * x + to_u[1] * y + to_u[2]) * d + to_u[3]) / ahead
        samples.v[i, j] = ((to_v[0] * x + to_v[1] * y + to_v[2]) * d + to_v[3]) / ahead
        samples.z[i, j] = ahead if ahead > 0 else np.nan
        samples.size[i, j] = ray.spread[i, j] * min(d / ahead, single(LARGEST_GROWTH))
