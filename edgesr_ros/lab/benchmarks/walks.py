"""A walk through a rendered room, seen by a simulated camera."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.geometry.camera import Camera, Rig
from edgesr_ros.lab.simulation.footage import SimulatedShot
from edgesr_ros.lab.simulation.rooms import Room, random_room
from edgesr_ros.lab.simulation.stereo import Matcher, Pair, random_dots, with_dots
from edgesr_ros.lab.simulation.tof import TofSensor, rigid_transform, tof_rig

TURN = np.array([0.1, -0.5, 0.1])  # degrees a frame
STRIDE = np.array([0.012, 0, 0.008])  # metres a frame
BASELINE, DISPARITIES = 0.15, 48  # of the stereo camera, which matches at half the colour's size
DOT_DENSITY, DOT_STRENGTH = 0.1, 0.6
SENSOR_NOISE = 2  # levels


class Walk(NamedTuple):
    room: Room
    poses: list[Array]
    shots: list[SimulatedShot]


def _time_of_flight(
    room: Room, camera: Camera, pose: Array, rng: np.random.Generator
) -> SimulatedShot:
    (color, truth), rig = room.render(camera, pose), tof_rig(camera)
    return SimulatedShot(color, TofSensor().capture(color, truth, rig, rng), rig, truth)


def _active_stereo(
    room: Room, camera: Camera, pose: Array, rng: np.random.Generator
) -> SimulatedShot:
    small = camera.resized(camera.width // 2, camera.height // 2)
    views = [
        room.render(small, pose @ rigid_transform((0, 0, 0), (x, 0, 0))) for x in (0, BASELINE)
    ]
    scale = np.float32(small.k[0, 0] * BASELINE)
    pair = Pair(views[0].color, views[1].color, scale / views[0].depth, scale / views[1].depth)
    dots = random_dots(small.shape, DOT_DENSITY, np.random.default_rng(0))  # the same every frame
    left, right = (
        rng.normal(view, SENSOR_NOISE).clip(0, 255).astype(np.uint8)
        for view in with_dots(pair, dots, DOT_STRENGTH)[:2]
    )
    color, truth = room.render(camera, pose)
    depth = scale / Matcher().match(left, right, DISPARITIES)
    return SimulatedShot(color, depth, Rig(camera, small, np.eye(4)), truth)


CAMERAS: dict[str, Callable[[Room, Camera, Array, np.random.Generator], SimulatedShot]] = {
    "time of flight": _time_of_flight,
    "stereo": _active_stereo,
}


def walk(kind: str, width: int, frames: int) -> Walk:
    """`kind` is one of `CAMERAS`; each sees the same room from the same poses."""
    rng, height, focal = np.random.default_rng(1), 3 * width // 4, 0.82 * width
    camera = Camera(width, height, [focal, 0, width / 2, 0, focal, height / 2, 0, 0, 1])
    prints = [cv2.resize(rng.integers(40, 256, (n, n, 3), np.uint8), (256, 256)) for n in (40, 90)]
    room = random_room(prints, rng)
    poses = [rigid_transform(n * TURN, n * STRIDE) for n in range(-frames // 2, frames // 2)]
    return Walk(room, poses, [CAMERAS[kind](room, camera, pose, rng) for pose in poses])
