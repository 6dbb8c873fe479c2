"""Brings the caller's two images into the output camera."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats, Mask
from edgesr_ros.core.geometry.camera import Camera, Rig
from edgesr_ros.core.geometry.lens import radial_to_z
from edgesr_ros.core.geometry.projection import grid_samples, rig_samples
from edgesr_ros.core.geometry.rectify import rectify
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.inputs import (
    check_calibrated_size,
    check_ratio,
    checked_color,
    checked_depth,
    depth_in_metres,
    metres_per_unit,
)
from edgesr_ros.core.methods.sensors import SENSORS
from edgesr_ros.errors import InputError
from edgesr_ros.settings import AlgorithmSettings


class SensorView(NamedTuple):
    """The depth camera's own image."""

    metres: Floats  # NaN for holes
    is_open: Mask  # the holes in which, by REP 117, nothing lies within the camera's range
    rig: Rig


class Registered(NamedTuple):
    color: Bytes  # RGB or grey as given, but rectified, scaled, and no longer the caller's array
    samples: Samples
    camera: Camera | None
    metres_per_unit: float  # of the samples' depth
    sensor: SensorView | None = None  # None without a rig


def register(
    color: Array, depth: Array, rig: Rig | None, settings: AlgorithmSettings
) -> Registered:
    color = checked_color(color)
    height, width = _scaled(color.shape, settings.output_scale)
    if rig is None:
        found = _in_one_view(color, depth, (height, width), settings)
    else:
        found = _through_rig(
            color, depth, rig, output_camera(rig.color, settings.output_scale), settings
        )
    if found.color is color or found.color.shape[:2] != (height, width):
        resized = cv2.resize(found.color, (width, height), interpolation=cv2.INTER_AREA)
        return found._replace(color=resized)
    return found


def _in_one_view(
    color: Bytes, depth: Array, shape: tuple[int, int], settings: AlgorithmSettings
) -> Registered:
    if settings.radial:
        raise InputError("radial depth needs the camera's rays; give a calibration.")
    sensor = SENSORS[settings.sensor]
    values = checked_depth(depth, 1, is_measured=sensor.is_camera)
    check_ratio(max(shape[0] / values.shape[0], shape[1] / values.shape[1]))
    samples = grid_samples(values, color.shape[:2], shape, point=sensor.is_point)
    return Registered(color, samples, None, metres_per_unit(depth, settings))


def _through_rig(
    color: Bytes, depth: Array, rig: Rig, camera: Camera, settings: AlgorithmSettings
) -> Registered:
    check_calibrated_size("colour", color, rig.color)
    metres = depth_in_metres(depth, settings)
    check_calibrated_size("depth", metres, rig.depth)
    into_output = Rig(camera, rig.depth, rig.depth_to_color)
    check_ratio(into_output.spacing)
    metres = radial_to_z(metres, rig.depth) if settings.radial else metres
    sensor = SensorView(metres, np.isposinf(np.ma.filled(depth, 0)).reshape(metres.shape), rig)
    return Registered(
        rectify(color, rig.color), rig_samples(metres, into_output), camera, 1, sensor
    )


@lru_cache(maxsize=4)
def output_camera(color: Camera, scale: float) -> Camera:
    return color.rectified().resized(*_scaled(color.shape, scale)[::-1])


def _scaled(shape: tuple[int, ...], scale: float) -> tuple[int, int]:
    return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)
