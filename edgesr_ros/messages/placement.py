"""Makes a rig of two camera infos and the transform between their frames."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.geometry.camera import AnyRig, CloudRig, Rig
from edgesr_ros.core.geometry.plausibility import check_rig
from edgesr_ros.errors import InputError
from edgesr_ros.files.calibration import CameraInfo
from edgesr_ros.messages.camera_info import (
    camera_from_info,
    rectification_rotation,
    stereo_translation,
)
from edgesr_ros.messages.deskew import SweepMotion
from edgesr_ros.messages.topics import COLOR, DEPTH, STREAM_NAMES

MIN_BASELINE = 1e-4  # metres by which two P's must differ to be two cameras
# Both are shares of the stereo baseline in P. If two TF frames are closer than the first, their
# transform does not include the baseline. A colour camera midway between a stereo pair is at 0.5.
MIN_BASELINE_SHARE = 0.4
BASELINE_TOLERANCE = 0.2


@dataclass(frozen=True)
class Placement:
    """The rig for a pair of images, with its frame id and any warnings about the calibration."""

    rig: AnyRig
    frame_id: str  # the colour camera's
    cautions: tuple[str, ...] = ()  # what is doubtful about it, for the user
    # For colour and depth: 4x4 from the image's TF frame into its (possibly rectified) camera.
    poses: tuple[Array, Array] = field(default_factory=lambda: (np.eye(4), np.eye(4)))
    motion: SweepMotion | None = None  # of a cloud's sensor
    is_own_view: bool = False  # there is no colour camera

    def extrinsic(self, depth_to_color: Array) -> Array:
        """The 4x4 between the two frames that would give the rig this `depth_to_color`."""
        return np.linalg.inv(self.poses[COLOR]) @ depth_to_color @ self.poses[DEPTH]


def place(
    infos: tuple[CameraInfo, CameraInfo], rectified: tuple[bool, bool], extrinsic: Array
) -> Placement:
    """`extrinsic` maps the depth frame's points into the colour frame. No frame id is set."""
    return _place(infos, rectified, extrinsic.tobytes())


def place_cloud(info: CameraInfo, is_rectified: bool, extrinsic: Array) -> Placement:
    """As `place`, for the colour camera beside a sensor that gives points."""
    with _naming_camera(COLOR):
        camera = camera_from_info(info, is_rectified=is_rectified)
        pose = rectification_rotation(info) if is_rectified else np.eye(4)
    rig = CloudRig(camera, pose @ extrinsic)
    return Placement(rig, "", check_rig(rig), (pose, np.eye(4)))


@lru_cache(maxsize=8)
def _place(
    infos: tuple[CameraInfo, CameraInfo], rectified: tuple[bool, bool], transform: bytes
) -> Placement:
    extrinsic, cameras = np.frombuffer(transform).reshape(4, 4), []
    for stream in (COLOR, DEPTH):
        with _naming_camera(stream):
            cameras.append(camera_from_info(infos[stream], is_rectified=rectified[stream]))
    baseline = np.linalg.norm(stereo_translation(infos[COLOR]) - stereo_translation(infos[DEPTH]))
    apart = np.linalg.norm(extrinsic[:3, 3])
    is_stereo = bool(baseline > MIN_BASELINE and apart < MIN_BASELINE_SHARE * baseline)
    color, depth = (_pose(stream, infos, rectified[stream], is_stereo) for stream in (COLOR, DEPTH))
    rig = Rig(cameras[COLOR], cameras[DEPTH], color @ extrinsic @ np.linalg.inv(depth))

    cautions = check_rig(rig)
    is_clear = min(apart, abs(apart - baseline)) < BASELINE_TOLERANCE * baseline
    if baseline > MIN_BASELINE and any(rectified) and not is_clear:
        cautions += (
            f"P gives a stereo baseline of {1000 * baseline:.0f} mm, and the frames are "
            f"{1000 * apart:.0f} mm apart, so it is {'added' if is_stereo else 'taken as included'}"
            "; if edges come out shifted, give a calibration file without Tx, and extrinsic.",
        )
    return Placement(rig, "", cautions, (color, depth))


def _pose(
    stream: int, infos: tuple[CameraInfo, CameraInfo], is_rectified: bool, is_stereo: bool
) -> Array:
    """4x4 from the TF frame into the camera. A stereo pair shares its first camera's frame."""

    def rotation(stream: int) -> Array:
        with _naming_camera(stream):
            return rectification_rotation(infos[stream])

    if not is_stereo:
        return rotation(stream) if is_rectified else np.eye(4)
    first = min((COLOR, DEPTH), key=lambda each: np.abs(stereo_translation(infos[each])).sum())
    pose = rotation(first)
    pose[:3, 3] = stereo_translation(infos[stream])
    return pose if is_rectified else rotation(stream).T @ pose


@contextmanager
def _naming_camera(stream: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In the {STREAM_NAMES[stream]} camera's info: {error}") from error
