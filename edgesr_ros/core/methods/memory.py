"""All that a stream remembers between frames. A step takes one and returns the next."""

from typing import NamedTuple

import numpy as np

from edgesr_ros.core.contrast import Contrast
from edgesr_ros.core.geometry.camera import AnyRig, Camera
from edgesr_ros.core.geometry.organised import SensorGrid
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.align.stage import AlignmentMemory
from edgesr_ros.core.methods.depth_map import DepthMap
from edgesr_ros.core.methods.edges.stage import Refined
from edgesr_ros.core.methods.history.stage import History
from edgesr_ros.core.methods.repair.stage import Sharpness

# What may change from one frame to the next within a stream: a transform from /tf, in radians and
# metres; and a camera that focuses, as a share of its focal length and in its lens terms.
POSE_TOLERANCE, LENS_TOLERANCE = 5e-4, 3e-3


class Setup(NamedTuple):
    color_shape: tuple[int, ...]  # empty with a rig, which tells it
    depth_shape: tuple[int, ...]
    rig: AnyRig | None

    def is_like(self, other: "Setup") -> bool:
        new, old = self.rig, other.rig
        if new is None or old is None:
            return self == other
        return (
            type(new) is type(old)
            and all(map(_is_alike, new.cameras, old.cameras))
            and np.abs(new.depth_to_color - old.depth_to_color).max() < POSE_TOLERANCE
        )


def _is_alike(new: Camera, old: Camera) -> bool:
    return bool(
        (new.shape, new.model, new.d.size) == (old.shape, old.model, old.d.size)
        and np.abs(new.k - old.k).max() < LENS_TOLERANCE * old.k[0, 0]
        and np.abs(new.d - old.d).max(initial=0) < LENS_TOLERANCE
    )


class Intake(NamedTuple):
    """What registration has learnt of the inputs."""

    contrast: Contrast | None = None  # of a 16-bit guide
    grid: SensorGrid | None = None  # of an organised cloud


class Memory(NamedTuple):
    """Empty at a stream's start and for a frame that stands alone. Never changed in place."""

    is_exact: bool = False  # whether the last frame had no noise
    history: History | None = None
    alignment: AlignmentMemory = AlignmentMemory()
    sharpness: Sharpness = Sharpness()
    fattening: float | None = None  # samples by which the camera's near objects grow
    stamp: float | None = None  # of the last frame, in seconds
    setup: Setup | None = None  # of the last frame; one that is unlike it starts afresh
    intake: Intake = Intake()


class Cleaning(NamedTuple):
    """The samples between the stages, for `edgesr stages` to draw."""

    reduced: Samples
    fused: Samples
    visible: Samples
    repaired: Samples
    fitted: Samples


class Output(NamedTuple):
    """What a method makes of one frame."""

    result: DepthMap
    memory: Memory
    measured: Samples  # in and out of view, as aligned: obstacles come from these
    refined: Refined  # as the edge network got them
    cleaning: Cleaning | None = None  # of a camera's samples by `fast`
