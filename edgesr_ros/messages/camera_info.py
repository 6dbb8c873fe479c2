"""Reads CameraInfo as drivers really fill it."""

import re

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.errors import InputError
from edgesr_ros.files.calibration import CameraInfo, Roi
from edgesr_ros.messages.header import Message


def info_of_message(message: Message) -> CameraInfo:
    """The numbers alone, which can be compared and cached."""
    k, d, r, p = (tuple(np.ravel(getattr(message, name)).tolist()) for name in "kdrp")
    roi = Roi(*(getattr(message.roi, side) for side in Roi._fields))
    binning = message.binning_x, message.binning_y
    return CameraInfo(
        message.width, message.height, k, d, message.distortion_model, r, p, *binning, roi
    )


def info_of_camera(camera: Camera) -> CameraInfo:
    return CameraInfo(
        camera.width, camera.height, tuple(camera.k.flat), tuple(camera.d), camera.model
    )


def camera_from_info(info: CameraInfo, *, is_rectified: bool = False) -> Camera:
    """The camera of the images as they arrive: after any ROI and binning, and any rectification."""
    d = () if is_rectified else info.d
    model = "plumb_bob" if is_rectified else _lens_model(info.distortion_model)
    matrix = np.array(projection(info)[:, :3] if is_rectified else np.reshape(info.k, (3, 3)))
    matrix[2, 2] = 1  # ROS never reads it, so some drivers leave it 0 or scale it with the rest
    full = Camera(info.width, info.height, matrix)
    across, down, roi = max(info.binning_x, 1), max(info.binning_y, 1), info.roi
    crop = np.array([[1, 0, -roi.x_offset], [0, 1, -roi.y_offset], [0, 0, 1]])
    k = np.diag([1 / across, 1 / down, 1]) @ crop @ full.k
    width, height = (roi.width or full.width) // across, (roi.height or full.height) // down
    return Camera(width, height, k, d, model)


def projection(info: CameraInfo) -> Array:
    """P as 3x4; K stands in for an empty one."""
    if _has_projection(info):
        return np.reshape(info.p, (3, 4))
    return np.pad(np.reshape(info.k, (3, 3)), ((0, 0), (0, 1)))


def rectification_rotation(info: CameraInfo) -> Array:
    """R as 4x4: it maps the raw camera's points onto the rectified axes."""
    turn = np.eye(4)
    if any(info.r):
        r = np.reshape(info.r, (3, 3))
        if not (np.allclose(r @ r.T, np.eye(3), atol=0.01) and np.linalg.det(r) > 0):
            raise InputError(f"R is {list(info.r)}, which is no rotation; correct it, or zero it.")
        left, _, right = np.linalg.svd(r)  # files round it to a few digits
        turn[:3, :3] = left @ right
    return turn


def stereo_translation(info: CameraInfo) -> Array:
    """P's Tx and Ty in metres, to map points from a stereo pair's first camera to this one."""
    # CameraInfo defines the last column as (Tx, Ty, 0), so any other is ignored.
    if not (_has_projection(info) and info.p[5] > 0 and info.p[11] == 0):
        return np.zeros(3)
    return np.array([info.p[3] / info.p[0], info.p[7] / info.p[5], 0])


def _has_projection(info: CameraInfo) -> bool:
    return len(info.p) == 12 and info.p[0] > 0


def _lens_model(label: str) -> str:
    """The first five terms of all pinhole models agree, so the count decides, not the label."""
    letters = re.sub("[^a-z]", "", label.lower())
    if re.search("equidist|fisheye|kannala", letters):
        return "equidistant"
    if re.search("plumb|rational|brown|radtan|pinhole|^none$|^$", letters):
        return "rational_polynomial"
    return label
