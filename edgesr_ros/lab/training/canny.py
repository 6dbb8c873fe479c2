"""The edges that the paper's network learns."""

import cv2
import numpy as np

from edgesr_ros.core.arrays import Floats, Mask

THRESHOLDS = (2.5, 3.5)  # levels from one pixel to the next
_PRECISION = 16  # OpenCV takes whole-numbered gradients


def canny_edges(levels: Floats) -> Mask:
    """Canny on forward differences, an axis at a time.

    An edge then always lies on the left or upper pixel of a step, and has no gap at a corner.
    With Sobel's symmetric gradient, the side that it lies on would be a toss-up.
    """
    low, high = (_PRECISION * threshold for threshold in THRESHOLDS)
    across, down = (
        (_PRECISION * np.diff(levels, axis=axis, append=levels.take([-1], axis))).astype(np.int16)
        for axis in (1, 0)
    )
    flat = np.zeros_like(across)
    return (cv2.Canny(across, flat, low, high) | cv2.Canny(flat, down, low, high)) > 0
