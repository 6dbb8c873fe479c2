"""The part of the sensor that the colour camera sees. A RealSense's depth has twice its view."""

import math

import cv2
import numpy as np

from edgesr_ros.core.geometry.occlusion import MARGIN
from edgesr_ros.core.geometry.samples import Samples

Window = tuple[slice, slice]

_RIM = 4  # holes that stay around the samples, so that their border looks as it did


def window_in_view(visible: Samples, block: int) -> Window:
    """Whole blocks that hold every sample, and the colour's view of a sensor that faces its way.

    The latter keeps the window the same from frame to frame, however little the camera measures.
    """
    left, top, width, height = cv2.boundingRect((visible.z > 0).view(np.uint8))
    cos, sin = abs(math.cos(visible.roll)), abs(math.sin(visible.roll))
    down, across = (
        n / pitch + 2 * MARGIN for n, pitch in zip(visible.shape, visible.pitch, strict=True)
    )

    def span(first: int, count: int, view: float, length: int) -> slice:
        start, stop = (length - view) / 2, (length + view) / 2
        if count:
            start, stop = min(start, first), max(stop, first + count)
        start, stop = (start - _RIM) // block * block, -((stop + _RIM) // -block) * block
        return slice(max(int(start), 0), min(int(stop), length))

    rows, columns = visible.z.shape
    return (
        span(top, height, cos * down + sin * across, rows),
        span(left, width, cos * across + sin * down, columns),
    )


def cropped(samples: Samples, window: Window) -> Samples:
    u, v, z, size = (np.ascontiguousarray(x[window]) for x in samples[:4])
    return samples._replace(u=u, v=v, z=z, size=size)
