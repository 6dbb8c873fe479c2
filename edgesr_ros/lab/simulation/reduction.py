"""The two exact sensors: the ways in which benchmarks reduce a clean map."""

import numpy as np
from PIL import Image

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.methods.sensors import SENSORS


def reduce_map(truth: Array, sensor: str, factor: int) -> Floats:
    """`point` keeps one pixel of each cell; `area` is Pillow's antialiased bicubic reduction."""
    values = truth.astype(np.float32)
    if SENSORS[sensor].is_point:
        return values[factor // 2 - 1 :: factor, factor // 2 - 1 :: factor].copy()
    size = truth.shape[1] // factor, truth.shape[0] // factor
    return np.array(Image.fromarray(values).resize(size, Image.Resampling.BICUBIC))
