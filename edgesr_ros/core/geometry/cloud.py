"""Depth as points."""

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.core.geometry.lens import rays
from edgesr_ros.core.runtime.parallel import parallel
from edgesr_ros.errors import InputError

# The colour bytes are in the order of PointCloud2's packed `rgb` field.
POINT = np.dtype(
    [(axis, "<f4") for axis in "xyz"] + [(name, "u1") for name in ("blue", "green", "red", "alpha")]
)
_NO_COLORS = np.empty((0, 0), np.uint32)


def points_of(depth: Floats, camera: Camera) -> Floats:
    """(height, width, 3): x, y and z in the camera's optical frame; NaN for holes."""
    return _points(depth, _NO_COLORS, camera)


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
    packed = cv2.cvtColor(color, cv2.COLOR_GRAY2BGRA if color.ndim == 2 else cv2.COLOR_RGB2BGRA)
    return _points(depth, packed.view(np.uint32)[..., 0], camera).view(POINT)[..., 0]


def _points(depth: Floats, colors: Array, camera: Camera) -> Floats:
    if depth.shape != camera.shape or (colors.size and colors.shape != depth.shape):
        raise InputError(
            "The depth, the colour and the camera differ in size; give those of one result."
        )
    points = np.empty((*depth.shape, 4 if colors.size else 3), np.float32)
    depth = np.require(depth, np.float32, ["C", "W"])
    _fill_row(len(depth), depth, colors, rays(camera), points, points.view(np.uint32))
    return points


@parallel
def _fill_row(
    i: int, depth: Floats, colors: Array, ray: Floats, points: Floats, bits: Array
) -> None:
    """`bits` are the points' own, since a colour may be a NaN that a float would not keep."""
    for j in range(depth.shape[1]):
        z = depth[i, j]
        points[i, j, 0], points[i, j, 1], points[i, j, 2] = ray[i, j, 0] * z, ray[i, j, 1] * z, z
        if colors.size:
            bits[i, j, 3] = colors[i, j]
