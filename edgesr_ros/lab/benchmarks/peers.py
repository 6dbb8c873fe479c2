"""What a ROS user can install today."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.methods.paper.bicubic import bicubic
from edgesr_ros.core.methods.sensors import SENSORS
from edgesr_ros.errors import InputError


def enlarge(reduced: Floats, factor: int, sensor: str, *, smoothly: bool) -> Floats:
    """Bicubic or nearest, aligned to the samples. Holes count as 0."""
    values = np.nan_to_num(reduced)
    if not smoothly:
        return values.repeat(factor, 0).repeat(factor, 1)
    first = factor // 2 - 1 if SENSORS[sensor].is_point else (factor - 1) / 2
    rows, columns = ((np.arange(n * factor) - first) / factor for n in values.shape)
    return bicubic(values, rows, columns)


def guided_filter(color: Bytes, depth: Floats, radius: int) -> Array:
    return _contrib().guidedFilter(color, depth, radius, 50)


def global_smoother(color: Bytes, depth: Floats, spacing: float) -> Array:
    return _contrib().fastGlobalSmootherFilter(color, depth, 10 * (spacing / 3) ** 2, 8)


def weighted_median(color: Bytes, depth: Floats, radius: int) -> Array:
    return _contrib().weightedMedianFilter(color, depth, radius, sigma=15)


def bilateral_filter(depth: Floats, radius: int) -> Array:
    """On the logarithm, so that it keeps steps of a few per cent at any distance."""
    return np.exp(cv2.bilateralFilter(np.log(depth), 2 * radius + 1, 0.02, radius / 2))


def rig_filters(spacing: float) -> dict[str, Callable[[Bytes, Floats], Array]]:
    """Each takes the colour image and a splat without gaps."""
    return {
        "guided filter": lambda color, z: guided_filter(color, z, max(int(spacing), 1)),
        "fast global smoother": lambda color, z: global_smoother(color, z, spacing),
        "weighted median": lambda color, z: weighted_median(color, z, max(int(2.5 * spacing), 1)),
    }


def _contrib() -> Any:
    if not hasattr(cv2, "ximgproc"):
        raise InputError(
            "The peers' filters need OpenCV's contrib modules; replace opencv-python with "
            "opencv-contrib-python-headless."
        )
    return cv2.ximgproc
