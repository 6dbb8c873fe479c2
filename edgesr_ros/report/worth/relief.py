"""What the camera measured and the output lacks. Every other figure could be won by erasing it."""

import cv2
import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats, Mask
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.core.geometry.noise import LEAST_JUMP
from edgesr_ros.report.worth.flatness import Patch

ERASED = "erased %"
DEVIATIONS = 5  # of the input's noise, by which relief stands out
FATTENING = 3  # sample spacings by which a stereo camera may have widened an object
LOWEST = 0.01  # of the depth; lower relief never counts
NOISE_WINDOW = 1 / 8  # of the image's width
USUAL_NOISE = 5  # times the grain, where no flat patch tells
_LEVEL = 1e-6  # the unit of the grain, whose square root then fits a byte


def find_erased(
    given: Floats,
    output: Floats,
    patches: list[Patch],
    spacing: float,
    shift: float,
    earlier: Floats | None = None,
) -> Mask:
    """The input's pixels that stand in front of the output, which lies `shift` pixels beside it.

    Noise, flying pixels and the rim of a fattened silhouette do not count. A thin object that is
    gone, a deep bite and flattened relief do. `earlier` is the last input, carried into this view.
    """
    if not (output > 0).any():
        return given > 0
    whole = fill_from_nearest(output)
    # A false patch seldom stays, so only what both frames put in front counts as measured.
    measured = given if earlier is None else np.maximum(given, earlier)
    bound = measured * (1 + np.maximum(DEVIATIONS * _noise(given, patches, spacing), LOWEST))
    close, rim = (_square(shift + n * spacing) for n in (1, FATTENING))
    is_jump = cv2.dilate(whole, _square(1)) > cv2.erode(whole, _square(1)) * (1 + LEAST_JUMP)
    is_rim = (cv2.dilate(is_jump.view(np.uint8), rim) > 0) & (cv2.erode(whole, rim) <= bound)
    return np.asarray((cv2.erode(whole, close) > bound) & ~is_rim)


def _noise(given: Floats, patches: list[Patch], spacing: float) -> Floats:
    """One deviation around each pixel, as a share of the depth. The output has no say in it.

    Fine grain can be measured anywhere, since relief adds little to its median. The flat patches
    tell how much noise, waves included, goes with that much grain.
    """
    inverse = 1 / np.where(given > 0, given, np.float32(np.inf))
    mean, share = (cv2.GaussianBlur(x, (0, 0), spacing) for x in (inverse, np.sign(inverse)))
    residuals = np.abs(mean * given / np.maximum(share, 1e-6) - 1) + np.float32(_LEVEL)
    levels = cv2.convertScaleAbs(np.sqrt(fill_from_nearest(residuals) / _LEVEL))
    side = min(int(NOISE_WINDOW * given.shape[1]), 254) | 1  # OpenCV counts in 16 bits
    grain = np.float32(_LEVEL) * cv2.medianBlur(levels, side).clip(1).astype(np.float32) ** 2
    ratios = [patch.noise / np.median(grain[patch.pixels]) for patch in patches]
    return grain * float(np.median(ratios or [USUAL_NOISE]))


def _square(reach: float) -> Bytes:
    return np.ones((2 * round(reach) + 1,) * 2, np.uint8)
