"""Generated camera footage, for running the product with no data and no hardware."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.geometry.camera import Camera, Rig
from edgesr_ros.lab.simulation.shapes import generate_scene
from edgesr_ros.lab.simulation.tof import TofSensor, tof_rig


class SimulatedShot(NamedTuple):
    color: Bytes
    depth: Floats
    rig: Rig
    truth: Floats


def generated_footage(
    width: int, height: int, count: int, seed: int = 3
) -> Iterator[SimulatedShot]:
    """A ToF rig that circles before textured shapes, 1 to 2.5 m away."""
    rng = np.random.default_rng(seed)
    textures = [cv2.resize(rng.integers(40, 256, (n, n, 3), np.uint8), (256, 256)) for n in (6, 20)]
    size, margin = max(width, height), max(width, height) // 16
    color, disparity = generate_scene(size + 2 * margin, textures, rng, scale=size / 200)
    truth = 1 / (0.4 + 0.6 * disparity / disparity.max())
    focal = 0.85 * width
    rig = tof_rig(Camera(width, height, [focal, 0, width / 2, 0, focal, height / 2, 0, 0, 1]))
    for angle in np.linspace(0, 2 * np.pi, count, endpoint=False):
        left = (size - width) // 2 + round(margin * (1 + np.cos(angle)))
        top = (size - height) // 2 + round(margin * (1 + np.sin(angle)))
        view = np.s_[top : top + height, left : left + width]
        seen, near = color[view].copy(), truth[view].copy()
        yield SimulatedShot(seen, TofSensor().capture(seen, near, rig, rng), rig, near)
