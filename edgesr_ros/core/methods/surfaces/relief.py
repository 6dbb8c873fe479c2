"""Under white noise, a residual that neighbours share is relief. A Wiener gain gives it back."""

import math

import cv2
import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.noise import robust_std, white_noise
from edgesr_ros.core.runtime.jit import single
from edgesr_ros.core.runtime.lanes import Lanes, where
from edgesr_ros.core.runtime.parallel import elementwise

BLUR = 1.0  # samples
OUTLIER = 8  # deviations; a larger residual is a moved edge
# The residuals' local means, over what white noise would give: up to the first for a ToF camera,
# and from the second for one whose noise comes in waves.
WHITE, WAVY = 2.0, 3.0


def with_relief(z: Floats, fitted: Floats) -> Floats:
    noise = white_noise(z)
    residuals, inliers = _residuals(z, fitted, single(OUTLIER * noise))
    judged, squares = _local_means(z, inliers, _blurred(residuals), _blurred(inliers))
    by_chance, probes = noise / (2 * math.sqrt(math.pi) * BLUR), judged[::4, ::4]
    typical = float(robust_std(probes[probes >= 0]))
    if not typical < WAVY * by_chance:
        return fitted
    most = min((WAVY - typical / by_chance) / (WAVY - WHITE), 1.0)
    power = _blurred(squares, 2 * BLUR)
    return _restored(fitted, residuals, power, single(max(by_chance, typical) ** 2), single(most))


@elementwise(np.float32, np.float32)
def _residuals(z: Lanes, fitted: Lanes, largest: float) -> Lanes:
    residual = z / fitted - 1
    is_inlier = abs(residual) < largest
    return where(is_inlier, residual, 0), where(is_inlier, 1, 0)


@elementwise(np.float32, np.float32)
def _local_means(z: Lanes, inliers: Lanes, total: Lanes, weight: Lanes) -> Lanes:
    """Their sizes and squares. Outliers count as large, as waves may be many times white noise."""
    mean = total / (weight + 1e-3)
    return where(z > 0, where(inliers > 0, abs(mean), 1), math.nan), mean * mean


@elementwise(np.float32)
def _restored(fitted: Lanes, residual: Lanes, power: Lanes, noise: float, most: float) -> Lanes:
    return fitted * (1 + most * max(1 - noise / (power + 1e-12), 0) * residual)


def _blurred(image: Floats, sigma: float = BLUR) -> Floats:
    return cv2.GaussianBlur(image, (int(4 * sigma) + 1,) * 2, sigma)
