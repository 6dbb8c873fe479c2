"""Simulated cameras of every kind, beside one 640x480 colour camera."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Floats, Mask
from edgesr_ros.core.geometry.camera import Camera, Rig
from edgesr_ros.lab.simulation.chip import StereoChip
from edgesr_ros.lab.simulation.tof import rigid_transform

COLOR = Camera(640, 480, [525, 0, 319.5, 0, 525, 239.5, 0, 0, 1])
RANGE = 6.0  # metres; nothing farther returns a depth
TOF_NOISE, TOF_RAYS = 0.004, 3

# From the true depth of each ray, and which rays meet something black, to the camera's image.
Capture = Callable[[Floats, Mask, np.random.Generator], Floats]


class DepthCamera(NamedTuple):
    rig: Rig
    capture: Capture
    noise: Callable[[Array], Array]  # one deviation at each depth, in metres
    rays: int = 1  # along a sample's side

    @property
    def tracer(self) -> Camera:
        return self.rig.depth.resized(
            self.rays * self.rig.depth.width, self.rays * self.rig.depth.height
        )


def _time_of_flight(truth: Floats, is_black: Mask, rng: np.random.Generator) -> Floats:
    """A pixel averages its footprint by the light returned. Half of the mixed ones drop out."""
    size = truth.shape[1] // TOF_RAYS, truth.shape[0] // TOF_RAYS
    mean = partial(cv2.resize, dsize=size, interpolation=cv2.INTER_AREA)
    returns = (~is_black & (truth < RANGE)).astype(np.float32)
    depth = mean(returns / truth) / (mean(returns / truth**2) + np.float32(1e-9))
    is_mixed = (
        np.abs(depth / truth[TOF_RAYS // 2 :: TOF_RAYS, TOF_RAYS // 2 :: TOF_RAYS] - 1) > 0.03
    )
    depth[(mean(returns) < 0.5) | (is_mixed & (rng.random(depth.shape) < 0.5))] = np.nan
    return depth * (1 + np.float32(TOF_NOISE) * rng.standard_normal(depth.shape, np.float32))


def _triangulating(chip: StereoChip, width: int, beside: float) -> DepthCamera:
    def capture(truth: Floats, is_black: Mask, rng: np.random.Generator) -> Floats:
        depth = chip.capture(truth, rng)
        # What returns nothing cannot be fattened either.
        beside_black = cv2.dilate(is_black.view(np.uint8), np.ones((11, 11), np.uint8)) > 0
        is_lost = is_black | (depth > RANGE) | (beside_black & (depth < 0.95 * truth))
        return np.where(is_lost, np.float32(np.nan), depth)

    rig = Rig(
        COLOR, COLOR.resized(width, width * 3 // 4), rigid_transform((0, 0, 0), (beside, 0, 0))
    )
    pixels = float(np.hypot(chip.waves, chip.step / 12**0.5))
    return DepthCamera(rig, capture, lambda z: z * z * pixels / chip.focal_baseline)


_STEREO = StereoChip(focal_baseline=25, fattening=0.8, smear=1.2, smeared_step=0.4, shadow=0.5)
_TOF = Camera(224, 172, [175, 0, 111.5, 0, 175, 85.5, 0, 0, 1], [-0.08, 0.03, 0, 0])

CAMERAS = {
    "time of flight": DepthCamera(
        Rig(COLOR, _TOF, rigid_transform((0.3, -0.5, 0.4), (0.04, 0, 0))),
        _time_of_flight,
        lambda z: TOF_NOISE * z,
        TOF_RAYS,
    ),
    "stereo": _triangulating(_STEREO, 320, 0.015),
    "registered stereo": _triangulating(
        replace(_STEREO, fattening=1.5, smear=2, wave_width=4, shadow=1), 640, 0
    ),
    "structured light": _triangulating(
        StereoChip(
            focal_baseline=43,
            fattening=0.3,
            smear=0,
            waves=0.04,
            wave_width=1,
            step=1 / 8,
            shadow=0.5,
        ),
        320,
        -0.025,
    ),
}
_WHOLE = Camera(640, 480, [450, 0, 319.5, 0, 450, 239.5, 0, 0, 1])
WHOLE_PIXELS = _triangulating(
    StereoChip(
        focal_baseline=450 * 0.075, fattening=0, fraying=0, smear=0, waves=0, grain=0, step=1
    ),
    640,
    0,
)._replace(rig=Rig(_WHOLE, _WHOLE, np.eye(4)))
