"""How far a sample may lie from its surface by noise alone."""

import cv2
import numpy as np

from edgesr_ros.core.arrays import Floats

STRIDE, WINDOW = 4, 9  # the median is over this many probes a side, so many samples apart
LEVELS_PER_ROOT = 1500  # OpenCV's median of wide windows takes bytes, so at most 3 % is measured
MOST_NOISE = 0.04  # a share of the depth


def local_noise(measured: Floats, smooth: Floats) -> Floats:
    """One deviation as a share of the depth, from the local median of the residuals.

    Waves and terraces are smooth from sample to sample, so only a fitted surface shows their size.
    The residuals are in inverse depth, where a stereo camera's are alike near and far.
    """
    z = measured[::STRIDE, ::STRIDE]
    residuals = np.abs(1 / z - 1 / smooth[::STRIDE, ::STRIDE])
    if not (known := residuals >= 0).any():
        return np.zeros_like(measured)
    typical = np.median(z[known])
    residuals[~known] = np.median(residuals[known])
    roots = (np.sqrt(residuals * typical) * LEVELS_PER_ROOT).clip(max=255).astype(np.uint8)
    medians = np.square(cv2.medianBlur(roots, WINDOW) / np.float32(LEVELS_PER_ROOT))
    # An erased object leaves large residuals too, but not over a quarter of the view.
    medians = np.minimum(medians, 2 * np.sort(medians, None)[3 * medians.size // 4])
    deviations = cv2.resize(1.48 * medians / typical, measured.shape[::-1])
    return np.minimum(deviations * measured, MOST_NOISE)
