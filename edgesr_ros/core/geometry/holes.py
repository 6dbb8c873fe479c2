"""Holes in a depth image."""

import cv2
import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats


def count_neighbours(depth: Floats) -> Bytes:
    """How many of the eight around each pixel are no holes."""
    known = (depth > 0).view(np.uint8)
    return cv2.boxFilter(known, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT) - known


def fill_from_nearest(depth: Floats) -> Floats:
    """Each hole takes the nearest value. For scores and network inputs, never for an output."""
    from scipy import ndimage  # late, as SciPy takes 30 MB and a camera's frame needs none of it

    holes = ~(depth > 0)
    if holes.all() or not holes.any():
        return np.nan_to_num(depth)
    source = ndimage.distance_transform_edt(holes, return_distances=False, return_indices=True)
    return depth[tuple(source)]
