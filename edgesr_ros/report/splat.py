"""The baseline that users have without this package."""

import math

import cv2
import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.camera import AnyRig, Rig
from edgesr_ros.core.geometry.lens import rays


def splat(metres: Floats, rig: Rig) -> Floats:
    """Plain registration, as in depth_image_proc: each sample paints a square, nearest on top."""
    points = np.dstack([rays(rig.depth), np.ones_like(metres)]) * metres[..., None]
    return splat_points(points[metres > 0], rig, math.ceil(rig.spacing))


def splat_points(points: Floats, rig: AnyRig, side: int) -> Floats:
    """`side` is that of the squares, in pixels."""
    points = points @ rig.depth_to_color[:3, :3].T + rig.depth_to_color[:3, 3]
    points = points[points[:, 2] > 0]
    corners = np.floor((points @ rig.color.k.T)[:, :2] / points[:, 2:] + side / 2 + 1).astype(int)
    canvas = np.full((rig.color.height + side, rig.color.width + side), np.inf, np.float32)
    inside = ((corners >= 0) & (corners < canvas.shape[::-1])).all(axis=1)
    np.minimum.at(canvas, tuple(corners[inside].T[::-1]), points[inside, 2].astype(np.float32))
    squares = cv2.erode(canvas, np.ones((side, side), np.uint8), anchor=(0, 0))
    squares = squares[1 : rig.color.height + 1, 1 : rig.color.width + 1]
    return np.where(squares < 1e30, squares, np.float32(np.nan))
