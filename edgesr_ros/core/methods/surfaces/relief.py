"""Under white noise, a residual that neighbours share is relief. A Wiener gain gives it back."""

import math

import cv2
import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.noise import robust_std, white_noise

BLUR = 1.0  # samples
OUTLIER = 8  # deviations; a larger residual is a moved edge
# The residuals' local means, over what white noise would give: up to the first for a ToF camera,
# and from the second for one whose noise comes in waves.
WHITE, WAVY = 2.0, 3.0


def with_relief(z: Floats, fitted: Floats) -> Floats:
    residuals, noise = z / fitted - 1, white_noise(z)
    is_inlier = np.abs(residuals) < OUTLIER * noise
    residuals[~is_inlier] = 0
    means = _blurred(residuals) / (_blurred(is_inlier.astype(np.float32)) + np.float32(1e-3))
    by_chance = noise / (2 * math.sqrt(math.pi) * BLUR)
    # Outliers count too, since waves may be many times the white noise.
    typical = float(robust_std(np.where(is_inlier, means, 1)[::4, ::4][z[::4, ::4] > 0]))
    if not typical < WAVY * by_chance:
        return fitted
    gain = (1 - max(by_chance, typical) ** 2 / (_blurred(means * means, 2 * BLUR) + 1e-12)).clip(0)
    gain *= min((WAVY - typical / by_chance) / (WAVY - WHITE), 1)
    return fitted * (1 + gain * residuals)


def _blurred(image: Floats, sigma: float = BLUR) -> Floats:
    return cv2.GaussianBlur(image, (int(4 * sigma) + 1,) * 2, sigma)
