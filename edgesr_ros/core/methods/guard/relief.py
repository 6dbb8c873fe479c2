"""Keeps the low relief that the networks would take for a camera's fault."""

import math

import cv2
import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.surfaces.stage import Fitted

LEAST_REPAIR = 1.04  # the factor by which the repair must move a sample back, to move it at all
BLUR = 1.0  # samples
OUTLIER = 8  # deviations; a larger residual is a moved outline
# How many times what white noise would give the residuals' local means are: up to the first for a
# ToF camera, and from the second for one whose noise comes in waves.
WHITE, WAVY = 2.0, 3.0


def without_small_retreats(measured: Samples, repaired: Samples) -> Samples:
    """They would wear a low tile down by steps that are too small for the guard to see."""
    is_small = (repaired.z > measured.z) & (repaired.z < LEAST_REPAIR * measured.z)
    return repaired._replace(z=np.where(is_small, measured.z, repaired.z))


def with_relief(samples: Samples, fitted: Fitted, roughness: float) -> Fitted:
    """Under white noise, what neighbours' residuals share is relief. A Wiener gain restores it."""
    z, per_mean = samples.z, 1 / (2 * math.sqrt(math.pi) * BLUR)
    residuals = z / fitted.z - 1
    is_inlier = np.abs(residuals) < OUTLIER * roughness
    if not is_inlier.any():
        return fitted
    residuals[~is_inlier] = 0
    means = _blurred(residuals) / (_blurred(is_inlier.astype(np.float32)) + np.float32(1e-3))
    by_chance = roughness * per_mean
    # Outliers count too, since waves may be many times the roughness.
    typical = np.where(is_inlier, np.abs(means), z * np.inf)[::4, ::4]
    typical = np.sort(typical[typical >= 0])
    excess = 1.48 * typical[len(typical) // 2] / by_chance if typical.size else math.inf
    if excess >= WAVY:
        return fitted
    # Fused noise is smoother than it is small, but no larger than one frame's.
    by_chance = max(by_chance, min(excess * by_chance, samples.noise * per_mean))
    energy = _blurred(means * means, 2 * BLUR) + 1e-12
    gain = (1 - by_chance**2 / energy).clip(0)
    gain *= min((WAVY - excess) / (WAVY - WHITE), 1)
    return fitted._replace(z=fitted.z * (1 + gain * residuals))


def _blurred(image: Floats, sigma: float = BLUR) -> Floats:
    return cv2.GaussianBlur(image, (int(4 * sigma) + 1,) * 2, sigma)
