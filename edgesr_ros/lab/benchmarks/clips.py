"""Short streams with known depth: a photographed scene, seen through a simulated camera."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.geometry.camera import Camera, Rig
from edgesr_ros.files.scenes import Scene
from edgesr_ros.lab.simulation.faults import smeared, with_waves
from edgesr_ros.lab.simulation.footage import SimulatedShot
from edgesr_ros.lab.simulation.holes import fill_with_background
from edgesr_ros.lab.simulation.tof import TofSensor, tof_rig

NEAREST, FARTHEST = 1.0, 2.5  # metres
DEPTH_NOISE, COLOR_NOISE = 0.008, 2  # a share of the depth; levels
WAVE_WIDTH = 2.5  # samples that share a stereo camera's noise
PAN = 7  # pixels a frame
CHANGE_FRAMES = 6  # that each of the longer changes lasts
FIRST_BOX, BOX_STEP = 0.9, 0.02  # metres away, and nearer in each frame
LAST_BOX = FIRST_BOX - CHANGE_FRAMES * BOX_STEP
BOX_COLOR = 200, 60, 40


class Backdrop(NamedTuple):
    """A scene in metres, at least as wide as the camera's view."""

    color: Bytes
    truth: Floats
    rig: Rig

    def view(self, left: int) -> tuple[Bytes, Floats]:
        columns = np.s_[:, left : left + self.rig.color.width]
        return self.color[columns].copy(), self.truth[columns].copy()


def backdrop(scene: Scene, width: int, spare: int = 0) -> Backdrop:
    """For a 4:3 camera, with `spare` more columns to pan over."""
    height, focal = 3 * width // 4, 0.82 * width
    centre = (width - 1) / 2, (height - 1) / 2
    rig = tof_rig(Camera(width, height, [focal, 0, centre[0], 0, focal, centre[1], 0, 0, 1]))
    scale = max((width + spare) / scene.color.shape[1], height / len(scene.color))
    size = tuple(int(np.ceil(scale * side)) for side in scene.color.shape[1::-1])
    top = (size[1] - height) // 2
    color = cv2.resize(scene.color, size, interpolation=cv2.INTER_AREA)[top : top + height]
    disparity = fill_with_background(scene.disparity.astype(np.float32))
    disparity = cv2.resize(disparity, size, interpolation=cv2.INTER_NEAREST_EXACT)
    w = np.interp(disparity, (disparity.min(), disparity.max()), (1 / FARTHEST, 1 / NEAREST))
    return Backdrop(color, (1 / w[top : top + height]).astype(np.float32), rig)


def still(stage: Backdrop, frames: int) -> Iterator[SimulatedShot]:
    rng = np.random.default_rng(0)
    return (_captured(*stage.view(0), stage.rig, rng) for _ in range(frames))


def still_stereo(stage: Backdrop, frames: int) -> Iterator[SimulatedShot]:
    """With smooth noise that grows as z², anew in each frame."""
    rng = np.random.default_rng(0)
    color, truth = stage.view(0)
    clean = smeared(TofSensor(0, False, 0, 0).capture(color, truth, stage.rig, rng), 2)
    for _ in range(frames):
        depth = with_waves(clean, DEPTH_NOISE, WAVE_WIDTH, rng)
        yield SimulatedShot(_grainy(color, rng), depth, stage.rig, truth)


def panning(stage: Backdrop, frames: int) -> Iterator[SimulatedShot]:
    rng = np.random.default_rng(0)
    return (_captured(*stage.view(PAN * n), stage.rig, rng) for n in range(frames))


def changes(stage: Backdrop) -> Iterator[tuple[str, SimulatedShot]]:
    """Each shot with what is happening in it. The stage needs `CHANGE_FRAMES` pans to spare."""
    rng, width = np.random.default_rng(0), stage.rig.color.width

    def with_box(left: float, z: float, *, shows: bool = True) -> SimulatedShot:
        color, truth = stage.view(0)
        box = np.s_[width // 4 : width // 2, int(left * width) : int((left + 0.2) * width)]
        truth[box] = z
        color[box] = BOX_COLOR if shows else color[box]
        return _captured(color, truth, stage.rig, rng)

    def plain(left: int = 0) -> SimulatedShot:
        return _captured(*stage.view(left), stage.rig, rng)

    steps = range(1, CHANGE_FRAMES + 1)
    yield from (("all is still", plain()) for _ in steps)
    yield from (("a box appears", with_box(0.2, FIRST_BOX)) for _ in range(3))
    yield from (("it crosses", with_box(0.2 + 0.03 * n, FIRST_BOX)) for n in steps)
    yield from (("it approaches", with_box(0.38, FIRST_BOX - BOX_STEP * n)) for n in steps)
    yield from (("it leaves", plain()) for _ in range(3))
    yield from (
        ("one that the colour hides", with_box(0.6, FIRST_BOX, shows=False)) for _ in range(3)
    )
    yield from (("the camera pans", plain(PAN * n)) for n in steps)


def _captured(color: Bytes, truth: Floats, rig: Rig, rng: np.random.Generator) -> SimulatedShot:
    depth = TofSensor(noise=DEPTH_NOISE).capture(color, truth, rig, rng)
    return SimulatedShot(_grainy(color, rng), depth, rig, truth)


def _grainy(color: Bytes, rng: np.random.Generator) -> Bytes:
    grain = COLOR_NOISE * rng.standard_normal(color.shape, np.float32)
    return np.rint(color + grain).clip(0, 255).astype(np.uint8)
