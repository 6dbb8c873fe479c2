"""Cameras and rigs for Python programs, from what drivers and calibration tools give."""

import os
import warnings
from itertools import product
from typing import Any

from edgesr_ros.core.geometry.camera import Camera, Rig
from edgesr_ros.errors import InputError, InputWarning
from edgesr_ros.files.calibration import CameraInfo
from edgesr_ros.files.presets import Preset, read_preset
from edgesr_ros.messages.camera_info import camera_from_info, info_of_camera, info_of_message
from edgesr_ros.messages.overrides import INFO_SETTINGS, CalibrationFile
from edgesr_ros.messages.placement import place
from edgesr_ros.messages.rectified import are_rectified
from edgesr_ros.messages.topics import COLOR, DEPTH
from edgesr_ros.messages.transforms import pose_matrix
from edgesr_ros.settings import Settings


def read_camera(
    source: Any, *, rectified: bool = False, size: tuple[int, int] | None = None
) -> Camera:
    """From a CameraInfo message, or from the path of a calibration file.

    `rectified` gives the camera of rectified images. `size` is the images' width and height, for a
    file that states none.
    """
    return camera_from_info(_info(source, None, size), is_rectified=rectified)


def read_rig(
    camera: str | os.PathLike[str] = "",
    *,
    color_info: Any = None,
    depth_info: Any = None,
    extrinsic: Any = None,
    color_rectified: bool | None = None,
    depth_rectified: bool | None = None,
) -> Rig:
    """From a preset's name or file; each keyword takes the place of the preset's setting.

    An info may be a calibration file's path, a CameraInfo message or a `Camera`.
    """
    preset = read_preset(os.fspath(camera))
    given = {
        "extrinsic": extrinsic,
        "color_rectified": color_rectified,
        "depth_rectified": depth_rectified,
    }
    settings = Settings(**preset.settings | {n: v for n, v in given.items() if v is not None})
    sources = color_info or settings.color_info, depth_info or settings.depth_info
    pose = settings.extrinsic or settings.nominal_extrinsic
    parts = zip((*INFO_SETTINGS, "extrinsic"), (*sources, pose), strict=True)
    if missing := [name for name, part in parts if not part]:
        raise InputError(f"The calibration is incomplete; give {' and '.join(missing)} too.")
    infos = _info(sources[COLOR], COLOR), _info(sources[DEPTH], DEPTH)
    placement = place(infos, _rectified(preset, infos, settings), pose_matrix(pose))
    nominal = "The preset's extrinsic is only nominal; run `edgesr calibrate` for a closer fit."
    for caution in placement.cautions + (() if settings.extrinsic else (nominal,)):
        warnings.warn(caution, InputWarning, stacklevel=2)
    assert isinstance(placement.rig, Rig)
    return placement.rig


def _info(source: Any, stream: int | None, size: tuple[int, int] | None = None) -> CameraInfo:
    if isinstance(source, str | os.PathLike):
        return CalibrationFile(os.fspath(source), stream, "auto").info(size and size[::-1])
    if isinstance(source, Camera):
        return info_of_camera(source)
    try:
        return info_of_message(source)
    except AttributeError as error:
        raise InputError(
            f"A {type(source).__name__} is no calibration; give a ROS 2 CameraInfo message or the "
            "path of a calibration file."
        ) from error


def _rectified(
    preset: Preset, infos: tuple[CameraInfo, CameraInfo], settings: Settings
) -> tuple[bool, bool]:
    """Whether each image is rectified, going by the preset's topic names, which must agree."""
    choices = settings.color_rectified, settings.depth_rectified
    topics = product(*(preset.topics.get(f"{name}_topic", ("",)) for name in ("color", "depth")))
    first, *others = {are_rectified(each, infos, choices) for each in topics}
    if others:
        name = "depth" if all(other[COLOR] == first[COLOR] for other in others) else "color"
        raise InputError(
            f"The preset names both raw and rectified topics; give {name}_rectified as True or "
            "False, to say which your images are."
        )
    return first
