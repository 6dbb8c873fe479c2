"""Completes a measured disparity map, so that a simulated camera has something to look at."""

import numpy as np
from scipy import ndimage

from edgesr_ros.core.arrays import Array, Floats


def fill_with_background(disparity: Array) -> Floats:
    """Holes in stereo truth are mostly occlusions, so each takes the farther of its row's sides."""
    known = disparity > 0
    columns = np.arange(disparity.shape[1])
    left = np.maximum.accumulate(np.where(known, columns, 0), axis=1)
    right = np.minimum.accumulate(np.where(known, columns, columns[-1])[:, ::-1], axis=1)[:, ::-1]
    values = np.where(known, disparity, np.inf).astype(np.float32)
    filled = np.minimum(np.take_along_axis(values, left, 1), np.take_along_axis(values, right, 1))
    filled[np.isinf(filled)] = values.min()
    return np.where(known, filled, ndimage.median_filter(filled, size=(7, 1)))
