"""Fills holes with the surface model.

It works on the finished depth, in the colour camera's view: a shadow has no place on the sensor.
"""

import cv2
import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats, Mask
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.surface import Surface
from edgesr_ros.core.methods.surfaces.stage import SurfaceModel, fit_samples

LEAST_PITCH = 2  # pixels
AROUND = 3  # samples
BEYOND_RANGE = 1.25  # far from any sample planes run wild, so none may leave the frame's by more


def completed_samples(
    color: Bytes, surface: Surface, pitch: float, model: SurfaceModel
) -> tuple[Samples, Floats]:
    """A regular grid of the surface's pixels with its holes filled, and each one's confidence."""
    (height, width), step = surface.depth.shape, max(round(pitch), LEAST_PITCH)
    rows, columns = (np.arange(min(step // 2, n - 1), n, step) for n in (height, width))
    u, v = np.meshgrid(columns.astype(np.float32), rows.astype(np.float32))
    z = surface.depth[np.ix_(rows, columns)]
    samples = Samples(u, v, z, np.zeros_like(z), (float(step),) * 2, float(step), (height, width))
    fitted, known = fit_samples(color, samples, np.ones_like(z), model), z > 0
    near, far = np.fmin.reduce(z, None) / BEYOND_RANGE, np.fmax.reduce(z, None) * BEYOND_RANGE
    is_wild = (fitted.z < near) | (fitted.z > far)
    whole = np.where(known, z, fitted.z.clip(near, far))
    # The model takes the depth around a hole as right, so a fill is no surer than that depth.
    around = fill_from_nearest(np.where(known, surface.confidence[np.ix_(rows, columns)], np.nan))
    confidence = fitted.confidence * ~is_wild * cv2.GaussianBlur(around, (0, 0), AROUND)
    return samples._replace(z=whole), np.where(known, np.float32(1), confidence)


def patched(surface: Surface, whole: Surface, holes: Mask) -> Surface:
    """`surface`, with `whole` in the holes."""
    # An edge pixel is the left or upper one of a jump, so it may lie just outside a hole.
    touches = cv2.dilate(holes.view(np.uint8), np.ones((2, 2), np.uint8), anchor=(0, 0)) > 0
    return Surface(
        np.where(holes, whole.depth, surface.depth),
        np.where(touches, whole.edges, surface.edges),
        np.where(holes, whole.confidence, surface.confidence),
    )
