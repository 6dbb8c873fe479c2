"""A recording's frames for Python programs."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from edgesr_ros.bags.frames import FrameReader
from edgesr_ros.bags.inputs import choose_inputs
from edgesr_ros.bags.reader import open_bag
from edgesr_ros.core.geometry.camera import CloudRig, Rig
from edgesr_ros.core.geometry.lens import radial_to_z
from edgesr_ros.core.inputs import check_calibrated_size, cloud_in_metres, depth_in_metres
from edgesr_ros.core.pipeline import Shot
from edgesr_ros.errors import InputError, InputWarning
from edgesr_ros.files.presets import TOPICS, read_preset
from edgesr_ros.messages.calibration import Frame
from edgesr_ros.messages.header import SECOND
from edgesr_ros.offline import tum
from edgesr_ros.offline.loading import ImageFileReader
from edgesr_ros.settings import RigSettings, Settings, parse_settings

READING_SETTINGS = (
    *(setting.name for setting in fields(RigSettings)),
    *("depth_unit", "float_unit", "radial", "max_skew", "stamp_offset", "max_rate"),
)


def read_frames(
    bag: str | os.PathLike[str], camera: str | os.PathLike[str] = "", **options: Any
) -> Iterator[Shot]:
    """Each frame's `color`, `depth`, `rig` and `stamp`, ready for `upsample(*frame)`.

    `bag` may also be a TUM-layout folder, whose frames have a rig only if the options give one.

    The depth is z in metres, and the colour is None while it is silent or damaged. `camera` is a
    preset; `options` are topics, such as `color_topic`, and the settings that concern reading.
    """
    preset = read_preset(os.fspath(camera))
    topics = preset.topics | {name: options.pop(name) for name in TOPICS if name in options}
    is_tum = tum.is_tum(path := Path(bag))
    values = ({"depth_unit": tum.UNIT} if is_tum else {}) | preset.settings | options
    settings = parse_settings(values)
    for name in options.keys() - READING_SETTINGS:
        raise InputError(f"{name} has no effect on reading a bag; leave it out here.")
    if not path.exists():
        raise InputError(f"There is no bag {path}; check the path.")
    if is_tum:
        yield from _tum_frames(path, settings)
        return
    with open_bag(path) as opened:
        reader = FrameReader(opened, choose_inputs(opened, settings, topics), settings, values)
        for frame in reader.read(as_node=True):
            assert isinstance(frame, Frame)
            for caution in filter(None, (*frame.cautions, frame.color_fault)):
                warnings.warn(caution, InputWarning, stacklevel=2)
            yield _shot(frame, reader.settings)


def _tum_frames(folder: Path, settings: Settings) -> Iterator[Shot]:
    reader = ImageFileReader(settings)
    for color, depth in tum.read_pairs(folder, settings):
        images, metres = tum.read_frame(color, depth, reader, settings)
        for caution in images.cautions:
            warnings.warn(caution, InputWarning, stacklevel=3)
        if settings.radial:
            if not isinstance(images.rig, Rig):
                raise InputError("radial depth needs the camera's rays; give a calibration.")
            metres = radial_to_z(metres, images.rig.depth)
        yield Shot(images.color, metres, images.rig, color.stamp / SECOND)


def _shot(frame: Frame, settings: Settings) -> Shot:
    """Converts the depth to z in metres, as only the bag or the preset may know its unit."""
    if isinstance(frame.rig, CloudRig):
        return Shot(*frame.arguments)._replace(
            depth=cloud_in_metres(frame.depth, frame.rig, settings)
        )
    depth = depth_in_metres(frame.depth, settings)
    check_calibrated_size("depth", depth, frame.rig.depth)
    depth = radial_to_z(depth, frame.rig.depth) if settings.radial else depth
    depth[np.isposinf(frame.depth)] = np.inf  # open space, for `Result.clearing`
    return Shot(*frame.arguments)._replace(depth=depth)
