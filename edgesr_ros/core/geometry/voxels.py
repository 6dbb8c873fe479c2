"""Thins a cloud. Every voxel that holds a point keeps one, so nothing is too thin to stay."""

import math

import numpy as np

from edgesr_ros.core.arrays import Array, Floats, Mask
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.core.geometry.lens import rays
from edgesr_ros.core.runtime.jit import inlined, kernel, signed
from edgesr_ros.core.runtime.lanes import LANES, Lanes, columns_from, fma, load_row, store_row
from edgesr_ros.core.runtime.parallel import parallel

FINEST = 1e-4  # metres; smaller voxels would merge nothing
_ODD = 0x3C6EF372FE94F82B  # scatters a voxel's three numbers over one of 64 bits
_CLEAR = 1e-3  # of a voxel


def thinned(clouds: tuple[Floats, ...], size: float) -> Floats:
    """Of all the (n, 3) clouds, each voxel's point of least z. Points with NaN are left out."""
    points = np.concatenate(clouds)  # a kernel would be compiled again for each length of tuple
    if size < FINEST:
        return points[np.isfinite(points[:, 2])]
    return _nearest_of_voxels(*_nearest_of_runs(points, 1 / size))


def candidates_of(depth: Floats, camera: Camera, size: float) -> Floats:
    """(n, 3): a depth image's points, less most of those that `thinned` would drop.

    `camera` is a pinhole.
    """
    is_kept = depth > 0
    if size >= FINEST:
        _drop_outdone(
            len(depth), depth, np.linalg.inv(camera.k).astype(np.float32), 1 / size, is_kept
        )
    kept = np.flatnonzero(is_kept)
    z = depth.take(kept)[:, None]
    return np.hstack([rays(camera).reshape(-1, 2).take(kept, 0) * z, z])


@parallel
def _drop_outdone(i: int, depth: Floats, to_ray: Floats, per_size: float, is_kept: Mask) -> None:
    """The pixels with a nearer neighbour in their voxel, or one as near that comes before them."""
    for j in range(1, depth.shape[1] - 1 if 0 < i < len(depth) - 1 else 0, LANES):
        z = load_row(depth, (i, j))
        own, stays = _place(to_ray, i, j, z, per_size), z > 0
        for di, dj in (-1, 0), (0, -1), (0, 1), (1, 0):
            other = load_row(depth, (i + di, j + dj))
            place, outdoes = _place(to_ray, i + di, j + dj, other, per_size), other > 0
            for axis in range(3):
                # Clear of the voxel's walls, where rounding could put either point beyond them.
                low, high = min(own[axis], place[axis]), max(own[axis], place[axis])
                outdoes = outdoes & (math.floor(low - _CLEAR) == math.floor(high + _CLEAR))
            stays = stays & ~(outdoes & (other <= z if di + dj < 0 else other < z))
        store_row(is_kept, (i, j), stays)


@inlined
def _place(to_ray: Floats, i: int, j: int, z: Lanes, per_size: float) -> tuple[Lanes, Lanes, Lanes]:
    """In voxels."""
    x = fma(columns_from(j), to_ray[0, 0], to_ray[0, 1] * i + to_ray[0, 2])
    return x * (z * per_size), (to_ray[1, 1] * i + to_ray[1, 2]) * (z * per_size), z * per_size


@kernel
def _nearest_of_runs(points: Floats, per_size: float) -> tuple[Floats, Array]:
    """A point and its voxel for each run in one voxel. Most pixels lie in their neighbour's."""
    kept, voxels, last = np.empty_like(points), np.empty(len(points), np.int64), -1
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        if np.isnan(z):
            continue
        voxel = signed(np.floor(x * per_size)) * _ODD + signed(np.floor(y * per_size))
        voxel = (voxel * _ODD + signed(np.floor(z * per_size))) * _ODD
        if last < 0 or voxel != voxels[last]:
            last += 1
            voxels[last], kept[last, 2] = voxel, np.inf
        if z < kept[last, 2]:
            kept[last, 0], kept[last, 1], kept[last, 2] = x, y, z
    return kept[: last + 1], voxels[: last + 1]


@kernel
def _nearest_of_voxels(points: Floats, voxels: Array) -> Floats:
    """In place, by a hash table with linear probing. Numba's Dict takes three times as long."""
    last_slot = (4 << int(np.log2(len(points) + 1))) - 1
    table, count = np.full(last_slot + 1, -1, np.int32), 0
    for n in range(len(points)):
        slot = (voxels[n] >> 32) & last_slot
        while table[slot] >= 0 and voxels[table[slot]] != voxels[n]:
            slot = (slot + 1) & last_slot
        is_new = table[slot] < 0
        if is_new:
            table[slot], voxels[count], count = count, voxels[n], count + 1
        if is_new or points[n, 2] < points[table[slot], 2]:
            for c in range(3):
                points[table[slot], c] = points[n, c]
    return points[:count].copy()
