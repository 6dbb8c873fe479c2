"""Thins a cloud. Every voxel that holds a point keeps one, so nothing is too thin to stay."""

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.runtime.jit import kernel, signed

FINEST = 1e-4  # metres; smaller voxels would merge nothing
_ODD = 0x3C6EF372FE94F82B  # scatters a voxel's three numbers over one of 64 bits


def thinned(clouds: tuple[Floats, ...], size: float) -> Floats:
    """Of all the (n, 3) clouds, each voxel's point of least z. Points with NaN are left out."""
    if size < FINEST:
        return np.concatenate([cloud[np.isfinite(cloud[:, 2])] for cloud in clouds])
    return _nearest_of_voxels(*_nearest_of_runs(clouds, 1 / size))


@kernel
def _nearest_of_runs(clouds: tuple[Floats, ...], per_size: float) -> tuple[Floats, Array]:
    """A point and its voxel for each run in one voxel. Most pixels lie in their neighbour's."""
    total = 0
    for cloud in clouds:
        total += len(cloud)
    kept, voxels, last = np.empty((total, 3), np.float32), np.empty(total, np.int64), -1
    for cloud in clouds:
        for n in range(len(cloud)):
            x, y, z = cloud[n, 0], cloud[n, 1], cloud[n, 2]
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
