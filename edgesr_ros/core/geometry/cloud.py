"""Depth as points."""

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.core.geometry.lens import rays

# The colour bytes are in the order of PointCloud2's packed `rgb` field.
POINT = np.dtype(
    [(axis, "<f4") for axis in "xyz"] + [(name, "u1") for name in ("blue", "green", "red", "alpha")]
)


def points_of(depth: Floats, camera: Camera) -> Floats:
    """(height, width, 3): x, y and z in the camera's optical frame; NaN for holes."""
    points, ray = np.empty((*depth.shape, 3), np.float32), rays(camera)
    points[..., 0], points[..., 1], points[..., 2] = ray[..., 0] * depth, ray[..., 1] * depth, depth
    return points


def transformed(points: Array, matrix: Array) -> Floats:
    """(..., 3) points through a 3x4 or 4x4 matrix."""
    if not points.size:
        return points.astype(np.float32)
    # Not by BLAS, whose threads would go on spinning beside ours.
    return (
        cv2.transform(points.reshape(-1, 1, 3), matrix[:3])
        .reshape(points.shape)
        .astype(np.float32, copy=False)
    )


def colored_points(depth: Floats, color: Bytes, camera: Camera) -> Array:
    """A POINT per pixel, in the camera's optical frame; NaN for holes."""
    points = np.empty(depth.shape, POINT)
    ray, rgb = rays(camera), np.broadcast_to(np.atleast_3d(color), (*depth.shape, 3))
    points["x"], points["y"], points["z"] = ray[..., 0] * depth, ray[..., 1] * depth, depth
    points["red"], points["green"], points["blue"] = np.moveaxis(rgb, 2, 0)
    points["alpha"] = 255
    return points
