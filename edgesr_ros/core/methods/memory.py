"""All that a stream remembers between frames. A step takes one and returns the next."""

from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.align.stream import AlignmentMemory
from edgesr_ros.core.methods.history.stage import History
from edgesr_ros.core.methods.repair.method import Sharpness

JITTER = 5e-4  # radians and metres by which a transform from /tf may vary and still be the same


class Setup(NamedTuple):
    cameras: tuple[object, object]  # without a rig, the images' shapes
    depth_to_color: Array

    def is_like(self, other: "Setup | None") -> bool:
        if other is None or self.cameras != other.cameras:
            return False
        return bool(np.abs(self.depth_to_color - other.depth_to_color).max() < JITTER)


class Memory(NamedTuple):
    """Empty at a stream's start and for a frame that stands alone. Never changed in place."""

    stamp: float | None = None  # of the last frame, in seconds
    setup: Setup | None = None  # that the stream began with; another one starts afresh
    measured: Samples | None = None  # a camera's last frame, in and out of view, as aligned
    alignment: AlignmentMemory = AlignmentMemory()
    history: History | None = None
    is_exact: bool = False  # whether the last frame had no noise
    sharpness: Sharpness = Sharpness()
    fattening: float | None = None  # samples by which the camera's near objects grow
