"""TUM-layout sequences with true poses, and their depth as a coarser camera would give it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.geometry.camera import Camera, Rig
from edgesr_ros.errors import InputError
from edgesr_ros.files.images import read_color, read_depth
from edgesr_ros.messages.header import SECOND
from edgesr_ros.offline import tum
from edgesr_ros.settings import Settings

# fx, fy, cx, cy by a part of the folder's name. ICL-NUIM's poses assume a negative fy.
INTRINSICS = {
    ("fr1", "freiburg1"): (517.3, 516.5, 318.6, 255.3),
    ("icl", "living_room"): (481.2, -480.0, 319.5, 239.5),
    ("hololens",): (495.6, 495.5, 269.5, 169.2),
    ("d435_arm",): (909.1, 909.3, 648.1, 358.8),
}
LEAST_FRAMES = 3


class SequenceFrame(NamedTuple):
    stamp: float  # seconds
    color: Bytes
    depth: Floats  # metres in the colour camera, 0 for a hole


class Sequence:
    def __init__(
        self, folder: Path, settings: Settings, intrinsics: tuple[float, ...] | None = None
    ) -> None:
        known = (k for parts, k in INTRINSICS.items() if any(p in folder.name for p in parts))
        if not (intrinsics := intrinsics or next(known, None)):
            raise InputError(f"The camera of {folder} is unknown; give --intrinsics FX FY CX CY.")
        fx, fy, cx, cy = intrinsics
        self.k = np.array([[fx, 0, cx], [0, abs(fy), cy], [0, 0, 1]])
        self._pairs = tum.read_pairs(folder, settings)
        if len(self._pairs) < LEAST_FRAMES:
            raise InputError(f"{folder} is too short; give {LEAST_FRAMES} frames or more.")
        mirror = np.diag([1, np.sign(fy), 1, 1])
        seconds = np.array([depth.stamp / SECOND for _, depth in self._pairs])
        self.poses = mirror @ _read_poses(folder / "groundtruth.txt", seconds) @ mirror

    def frames(self) -> Iterator[SequenceFrame]:
        for color, depth in self._pairs:
            metres = read_depth(depth.path) * np.float32(tum.UNIT)
            frame = SequenceFrame(color.stamp / SECOND, read_color(color.path), metres)
            if metres.shape != frame.color.shape[:2]:
                raise InputError(f"{depth.path} must be registered, at the colour image's size.")
            yield frame


def reduced(depth: Floats, k: Array, factor: int) -> tuple[Floats, Rig]:
    """One pixel of each block, and the rig that puts it back in its place."""
    first = factor // 2 - 1
    kept = depth[first::factor, first::factor].copy()
    into_kept = np.array([[1, 0, -first], [0, 1, -first], [0, 0, factor]]) / factor
    full, coarse = (
        Camera(depth.shape[1], len(depth), k),
        Camera(kept.shape[1], len(kept), into_kept @ k),
    )
    return kept, Rig(full, coarse, np.eye(4))


def _read_poses(path: Path, seconds: Array) -> Array:
    try:
        lines = np.loadtxt(path, ndmin=2, usecols=range(8), encoding="utf-8-sig")
        stamps, once = np.unique(lines[:, 0], return_index=True)
        turns = Slerp(stamps, Rotation.from_quat(lines[once, 4:]))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} needs lines of `stamp tx ty tz qx qy qz qw` ({error})."
        ) from error
    poses = np.tile(np.eye(4), (len(seconds), 1, 1))
    poses[:, :3, :3] = turns(seconds.clip(stamps[0], stamps[-1])).as_matrix()
    for axis in range(3):
        poses[:, axis, 3] = np.interp(seconds, stamps, lines[once, 1 + axis])
    return poses
