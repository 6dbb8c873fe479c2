"""Calibration files and extrinsics given as settings, which override camera infos and TF."""

import math
from dataclasses import replace

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.geometry.camera import MAX_SIDE, AnyRig, CloudRig
from edgesr_ros.core.geometry.plausibility import check_camera, check_rig
from edgesr_ros.errors import InputError
from edgesr_ros.files.calibration import CameraInfo, read_calibration
from edgesr_ros.messages.camera_info import camera_from_info, info_of_camera
from edgesr_ros.messages.placement import Placement, place, place_cloud
from edgesr_ros.messages.topics import COLOR, DEPTH, STREAM_NAMES, without_transport
from edgesr_ros.messages.transforms import pose_matrix
from edgesr_ros.settings import RigSettings

INFO_SETTINGS = "color_info", "depth_info"
# A calibration without a size fits an image if its principal point is within this share of the
# image's size from the middle.
CENTRE_TOLERANCE = 0.08
LONGEST_MOUNT = 10.0  # metres; a LiDAR may stand farther from the camera than a depth camera can

Shape = tuple[int, ...]  # an image's: height, width and any channels


class CalibrationFile:
    """One stream's file. Which camera it means, and of what size, may depend on the images."""

    def __init__(self, path: str, stream: int | None, choice: str) -> None:
        """`stream` is None if the file may be either camera's."""
        self._path, self._entries = path, read_calibration(path)
        if len(self._entries) > 1:
            return
        info = self._entries[0].info
        has_size = info.width and info.height
        try:  # refuses a bad file now, not at the first frame
            sized = info if has_size else replace(info, width=MAX_SIDE, height=MAX_SIDE)
            camera = camera_from_info(sized, is_rectified=choice == "true")
            if has_size and stream is not None:
                check_camera(STREAM_NAMES[stream], camera)
        except InputError as error:
            raise InputError(f"In {path}: {error}") from error

    def info(self, shape: Shape | None, topic: str = "") -> CameraInfo:
        """`shape` is None if there is no image."""
        height, width = shape[:2] if shape else (0, 0)
        name = without_transport(topic).strip("/")
        fitting = (
            self._entries
            if len(self._entries) == 1
            else [e for e in self._entries if name and e.topic.strip("/") == name]
            or [e for e in self._entries if (e.info.width, e.info.height) == (width, height)]
        )
        if len(fitting) != 1:
            cameras = ", ".join(f"{e.name} ({e.topic or 'no topic'})" for e in self._entries)
            size = f"the size {width}x{height}" if shape else "an image"
            raise InputError(
                f"{self._path} holds {cameras}, and neither the topic nor {size} picks one; name "
                f"the camera, as in {self._path}#{self._entries[0].name}."
            )
        info = fitting[0].info
        if info.width and info.height:
            return info
        if not shape:
            raise InputError(
                f"{self._path} gives no image size, and there is no image to tell it; add "
                "image_width and image_height to the file."
            )
        cx, cy = info.k[2], info.k[5]
        if any(abs(c - (n - 1) / 2) > CENTRE_TOLERANCE * n for c, n in ((cx, width), (cy, height))):
            raise InputError(
                f"{self._path} gives no image size, and its centre ({cx:g}, {cy:g}) does not fit "
                f"{width}x{height}; use images of the calibrated size or, if these are, add "
                "image_width and image_height to the file."
            )
        return replace(info, width=width, height=height)


def _mount(name: str, pose: tuple[float, ...]) -> Array | None:
    if (baseline := math.hypot(*pose[:3])) > LONGEST_MOUNT:
        raise InputError(
            f"The calibration is implausible: {name} puts the sensors {baseline:.3g} m apart; "
            "give it in metres, not millimetres."
        )
    return pose_matrix(pose) if pose else None


class RigOverrides:
    """Reads and checks the files once."""

    def __init__(self, settings: RigSettings) -> None:
        self.choices = settings.color_rectified, settings.depth_rectified
        self._rectified = self.choices[COLOR] == "true", self.choices[DEPTH] == "true"
        self.files = [
            CalibrationFile(path, stream, self.choices[stream]) if path else None
            for stream, path in enumerate((settings.color_info, settings.depth_info))
        ]
        self.extrinsic = _mount("extrinsic", settings.extrinsic)
        self.nominal_extrinsic = _mount("nominal_extrinsic", settings.nominal_extrinsic)
        self.missing = [n for n in (*INFO_SETTINGS, "extrinsic") if not getattr(settings, n)]

    def place(self, rig: AnyRig | None, color: Shape | None, depth: Shape) -> Placement | None:
        """The checked rig for images that come without topics, so that `auto` means raw."""
        if not (any(self.files) or any(self._rectified) or self.extrinsic is not None):
            return None if rig is None else Placement(rig, "", check_rig(rig))
        given = [info_of_camera(camera) for camera in rig.cameras] if rig else []
        extrinsic = rig.depth_to_color if rig and self.extrinsic is None else self.extrinsic
        if extrinsic is None or not (rig or all(self.files)):
            if not any(self.files) and extrinsic is None:
                return None  # both images show one view, rectified or not
            raise InputError(
                f"The calibration is incomplete; give {' and '.join(self.missing)} too, or a rig."
            )
        color_file, depth_file = self.files
        color_info = color_file.info(color) if color_file else given[COLOR]
        if isinstance(rig, CloudRig):
            return place_cloud(color_info, self._rectified[COLOR], extrinsic)
        depth_info = depth_file.info(depth) if depth_file else given[DEPTH]
        return place((color_info, depth_info), self._rectified, extrinsic)
