"""Brings the caller's two images into the output camera."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats, Mask
from edgesr_ros.core.contrast import scaled_guide
from edgesr_ros.core.geometry.camera import AnyRig, Camera, CloudRig, Rig
from edgesr_ros.core.geometry.cloud import transformed
from edgesr_ros.core.geometry.lattice import WIDEST_SPACING
from edgesr_ros.core.geometry.lens import radial_to_z
from edgesr_ros.core.geometry.organised import SensorGrid, find_grid, grid_cloud_samples
from edgesr_ros.core.geometry.projection import grid_samples, rig_samples
from edgesr_ros.core.geometry.rectify import rectify
from edgesr_ros.core.geometry.samples import MOST_ZONES, Samples
from edgesr_ros.core.geometry.scattered import scattered_samples
from edgesr_ros.core.inputs import (
    check_calibrated_size,
    check_ratio,
    checked_color,
    checked_depth,
    cloud_in_metres,
    depth_in_metres,
    metres_per_unit,
)
from edgesr_ros.core.methods.memory import Intake
from edgesr_ros.core.methods.sensors import SENSORS
from edgesr_ros.errors import InputError
from edgesr_ros.settings import AlgorithmSettings

ZONES = 3, 64  # along a multizone sensor's side
ZONES_VIEW = 0.8  # radians that such a sensor usually spans
_NOTHING_KNOWN = Intake()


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
    sensor: SensorView | None = None  # of a depth image with a rig
    sweep: Floats | None = None  # all points of a scattered cloud, in the camera's frame
    intake: Intake = Intake()


def register(
    color: Array,
    depth: Array,
    rig: AnyRig | None,
    settings: AlgorithmSettings,
    past: Intake = _NOTHING_KNOWN,
) -> Registered:
    color, contrast = checked_color(color), None
    if color.dtype == np.uint16:
        color, contrast = scaled_guide(color, past.contrast)
    if rig is None:
        found = _in_one_view(color, depth, settings)
    else:
        check_calibrated_size("colour", color, rig.color)
        rectified = rectify(color, rig.color)
        if isinstance(rig, Rig):
            found = _of_image(rectified, depth, rig, settings)
        else:
            found = _of_cloud(rectified, depth, rig, settings, past.grid)
    found, shape = (
        found._replace(intake=found.intake._replace(contrast=contrast)),
        found.samples.shape,
    )
    if found.color is color or found.color.shape[:2] != shape:
        return found._replace(
            color=cv2.resize(found.color, shape[::-1], interpolation=cv2.INTER_AREA)
        )
    return found


def _in_one_view(color: Bytes, depth: Array, settings: AlgorithmSettings) -> Registered:
    if settings.radial:
        raise InputError("radial depth needs the camera's rays; give a calibration.")
    sensor = SENSORS[settings.sensor]
    values = checked_depth(depth, 1, is_measured=sensor.is_camera)
    ratio = np.divide(color.shape[:2], values.shape).max()
    shape = _scaled(color.shape, _supported_scale(settings, ratio, values.shape))
    check_ratio(np.divide(shape, values.shape).max())
    samples = grid_samples(values, color.shape[:2], shape, point=sensor.is_point)
    return Registered(color, samples, None, metres_per_unit(depth, settings))


def _of_image(color: Bytes, depth: Array, rig: Rig, settings: AlgorithmSettings) -> Registered:
    metres = depth_in_metres(depth, settings)
    check_calibrated_size("depth", metres, rig.depth)
    camera = output_camera(rig.color, _supported_scale(settings, rig.spacing, metres.shape))
    into_output = Rig(camera, rig.depth, rig.depth_to_color)
    check_ratio(into_output.spacing)
    metres = radial_to_z(metres, rig.depth) if settings.radial else metres
    sensor = SensorView(metres, (np.ma.filled(depth, 0) == np.inf).reshape(metres.shape), rig)
    return Registered(color, rig_samples(metres, into_output), camera, 1, sensor)


def _of_cloud(
    color: Bytes, cloud: Array, rig: CloudRig, settings: AlgorithmSettings, last: SensorGrid | None
) -> Registered:
    points = transformed(cloud_in_metres(cloud, rig, settings), rig.depth_to_color)
    if not (grid := find_grid(points, last)):
        # A multizone sensor's output keeps its size in a frame that has too few returns.
        ratio = rig.color.k[0, 0] * ZONES_VIEW / max(*points.shape[:2], 1)
        ratio *= max(points.shape[:2]) <= MOST_ZONES
        camera = output_camera(rig.color, _supported_scale(settings, ratio, points.shape[:2]))
        sweep = points.reshape(-1, 3)
        return Registered(color, scattered_samples(sweep, camera), camera, 1, sweep=sweep)
    ratio = Rig(rig.color, grid.pinhole(), np.eye(4)).spacing
    camera = output_camera(rig.color, _supported_scale(settings, ratio, grid.shape))
    samples = grid_cloud_samples(points, grid, camera)
    check_ratio(samples.spacing)
    return Registered(color, samples, camera, 1, intake=Intake(grid=grid))


def _supported_scale(settings: AlgorithmSettings, ratio: float, shape: tuple[int, ...]) -> float:
    """A multizone sensor's output is halved until the methods can span its samples' spacing."""
    scale = settings.output_scale
    if SENSORS[settings.sensor].is_camera and ZONES[0] <= min(shape) <= max(shape) <= ZONES[1]:
        while ratio * scale > WIDEST_SPACING:
            scale /= 2
    return scale


@lru_cache(maxsize=4)
def output_camera(color: Camera, scale: float) -> Camera:
    return color.rectified().resized(*_scaled(color.shape, scale)[::-1])


def _scaled(shape: tuple[int, ...], scale: float) -> tuple[int, int]:
    return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)
