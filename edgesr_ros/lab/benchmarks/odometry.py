"""Two frame-to-frame odometries, and how far a trajectory is from the truth.

A step is 4x4, and maps a frame's points into the camera of the frame before.
"""

from itertools import accumulate
from types import ModuleType
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.errors import InputError

CORNERS, CORNER_QUALITY, CORNER_DISTANCE = 600, 0.01, 10
REPROJECTION_ERROR = 2.0  # pixels
LEAST_CORNERS = 10
MAX_DEPTH = 6.0  # metres
ITERATIONS = 20, 10, 10, 5


class Corners(NamedTuple):
    """(n, 2) pixel positions."""

    before: Floats
    now: Floats


def load_open3d() -> ModuleType:
    try:
        import open3d
    except ImportError as error:
        raise InputError(f"This needs Open3D: `pip install '.[slam]'` ({error}).") from error
    module: ModuleType = open3d
    return module


def track_corners(before: Bytes, now: Bytes) -> Corners:
    """By pyramidal Lucas-Kanade."""
    first, second = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (before, now))
    corners = cv2.goodFeaturesToTrack(first, CORNERS, CORNER_QUALITY, CORNER_DISTANCE)
    if corners is None:
        return Corners(*np.empty((2, 0, 2), np.float32))
    moved, found, _ = cv2.calcOpticalFlowPyrLK(first, second, corners, corners.copy())
    return Corners(*(points.reshape(-1, 2)[found.ravel() > 0] for points in (corners, moved)))


def feature_step(corners: Corners, depth_before: Floats, k: Array) -> Array:
    """As in the front end of RTAB-Map and its kin. Where it fails, the camera stands still."""
    columns, rows = np.rint(corners.before).astype(int).T
    z = depth_before[rows, columns]
    rays = np.column_stack([corners.before, np.ones(len(z))]) @ np.linalg.inv(k).T
    points, pixels, pose = (rays * z[:, None])[z > 0], corners.now[z > 0], np.eye(4)
    if len(points) >= LEAST_CORNERS:
        is_found, turn, shift, _ = cv2.solvePnPRansac(
            points, pixels, k, np.zeros(4), reprojectionError=REPROJECTION_ERROR
        )
        if is_found:
            pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(turn)[0], shift.ravel()
    return np.linalg.inv(pose)


def icp_step(depth_before: Floats, depth: Floats, k: Array, last_step: Array) -> Array:
    """Open3D's point-to-plane odometry. Where it fails, the camera goes on as before."""
    open3d = load_open3d()
    odometry, geometry, tensor = open3d.t.pipelines.odometry, open3d.t.geometry, open3d.core.Tensor
    unused = geometry.Image(np.zeros((*depth.shape, 3), np.uint8))
    images = (
        geometry.RGBDImage(unused, geometry.Image(np.nan_to_num(z))) for z in (depth, depth_before)
    )
    criteria = [odometry.OdometryConvergenceCriteria(n) for n in ITERATIONS]
    try:
        found = odometry.rgbd_odometry_multi_scale(
            *images, tensor(k), tensor(last_step), 1.0, MAX_DEPTH, criteria,
            odometry.Method.PointToPlane,
        )  # fmt: skip
    except RuntimeError:  # its word for a singular system
        return last_step
    return np.array(found.transformation.numpy())


def aligned_path(steps: list[Array], true_poses: Array) -> Array:
    """The positions, moved as one rigid body onto the true ones."""
    positions = np.array(list(accumulate(steps, np.matmul, initial=np.eye(4))))[:, :3, 3]
    ours, truth = positions - positions.mean(0), true_poses[:, :3, 3]
    left, _, right = np.linalg.svd(ours.T @ (truth - truth.mean(0)))
    return np.asarray(ours @ (left * (1, 1, np.linalg.det(left @ right)) @ right) + truth.mean(0))


def trajectory_error(steps: list[Array], true_poses: Array) -> float:
    """The root mean square, in metres."""
    return _root_mean_square(aligned_path(steps, true_poses) - true_poses[:, :3, 3])


def step_error(steps: list[Array], true_poses: Array) -> float:
    """Of each step's translation. It is a steadier score than one short trajectory's error."""
    true_steps = np.linalg.inv(true_poses[:-1]) @ true_poses[1:]
    return _root_mean_square((np.array(steps) - true_steps)[:, :3, 3])


def _root_mean_square(vectors: Array) -> float:
    return float(np.sqrt((vectors**2).sum(1).mean()))
