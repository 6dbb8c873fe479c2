"""Thins a cloud. Every voxel that holds a point keeps one, so nothing is too thin to stay."""

import numpy as np
from numba import int64
from numba.typed import Dict

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.runtime.jit import kernel, signed

FINEST = 1e-4  # metres; smaller voxels would merge nothing
_ODD = 0x3C6EF372FE94F82B  # scatters a voxel's three numbers over one of 64 bits


def thinned(clouds: tuple[Floats, ...], size: float) -> Floats:
    """Of all the (n, 3) clouds, each voxel's point of least z. Points with NaN are left out."""
    if size < FINEST:
        return np.concatenate([cloud[np.isfinite(cloud[:, 2])] for cloud in clouds])
    return _nearest_of_voxels(clouds, size)


@kernel
def _nearest_of_voxels(clouds: tuple[Floats, ...], size: float) -> Floats:
    total = 0
    for cloud in clouds:
        total += len(cloud)
    kept = np.empty((total, 3), np.float32)
    places = Dict.empty(int64, int64)
    last_voxel, place = 0, -1
    for cloud in clouds:
        for n in range(len(cloud)):
            x, y, z = cloud[n, 0], cloud[n, 1], cloud[n, 2]
            if np.isnan(z):
                continue
            voxel = signed(np.floor(x / size)) * _ODD + signed(np.floor(y / size))
            voxel = voxel * _ODD + signed(np.floor(z / size))
            if place < 0 or voxel != last_voxel:  # most pixels lie in their neighbour's
                if voxel not in places:
                    kept[len(places), 2] = np.inf
                    places[voxel] = len(places)
                last_voxel, place = voxel, places[voxel]
            if z < kept[place, 2]:
                kept[place, 0], kept[place, 1], kept[place, 2] = x, y, z
    return kept[: len(places)].copy()
