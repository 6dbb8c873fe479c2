"""The baseline that users have without this package."""

import math

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.geometry.camera import AnyRig, Camera, Rig
from edgesr_ros.core.geometry.lens import rays


def splat(metres: Floats, rig: Rig) -> Floats:
    """Plain registration, as in depth_image_proc: each sample paints a square, nearest on top."""
    return splat_points(sensor_points(metres, rig), rig, math.ceil(rig.spacing))


def sensor_points(metres: Floats, rig: Rig) -> Floats:
    points = np.dstack([rays(rig.depth), np.ones_like(metres)]) * metres[..., None]
    return np.asarray(points[metres > 0])


def splat_points(points: Floats, rig: AnyRig, side: int) -> Floats:
    """`side` is that of the squares, in pixels."""
    points = _ahead(points, rig)
    return _least(points[:, 2], points, rig.color, side)


def painters(points: Floats, rig: AnyRig, side: int) -> Floats:
    """(height, width, 3): for each pixel of the splat, the point that painted it."""
    points = _ahead(points, rig)
    points = points[np.argsort(points[:, 2])]
    ranks = _least(np.arange(len(points)), points, rig.color, side)
    table = np.vstack([points, np.full(3, np.nan)]).astype(np.float32)
    return np.asarray(table[np.nan_to_num(ranks, nan=-1).astype(np.int32)])


def _ahead(points: Floats, rig: AnyRig) -> Array:
    points = points @ rig.depth_to_color[:3, :3].T + rig.depth_to_color[:3, 3]
    return points[points[:, 2] > 0]


def _least(values: Array, points: Array, camera: Camera, side: int) -> Floats:
    """Of the values whose points' squares cover each pixel."""
    corners = np.floor((points @ camera.k.T)[:, :2] / points[:, 2:] + side / 2 + 1).astype(int)
    canvas = np.full((camera.height + side, camera.width + side), np.inf, np.float32)
    inside = ((corners >= 0) & (corners < canvas.shape[::-1])).all(axis=1)
    np.minimum.at(canvas, tuple(corners[inside].T[::-1]), values[inside].astype(np.float32))
    squares = cv2.erode(canvas, np.ones((side, side), np.uint8), anchor=(0, 0))
    squares = squares[1 : camera.height + 1, 1 : camera.width + 1]
    return np.where(squares < 1e30, squares, np.float32(np.nan))
