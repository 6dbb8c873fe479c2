"""One frame, from the caller's arrays to the result."""

from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.backends.devices import load_method
from edgesr_ros.core.body import Body
from edgesr_ros.core.geometry.camera import Rig
from edgesr_ros.core.limits import limit_range, without_near_hiders, without_unwanted
from edgesr_ros.core.methods.history.outlines import moving_margin
from edgesr_ros.core.methods.memory import Memory, Setup
from edgesr_ros.core.obstacles import Sight
from edgesr_ros.core.registration import register
from edgesr_ros.core.result import Result
from edgesr_ros.core.runtime.threads import cap_threads
from edgesr_ros.errors import InputError
from edgesr_ros.settings import AlgorithmSettings

LOST_CONFIDENCE = 0.25  # what remains of it while depth and colour are too far apart to align


class Shot(NamedTuple):
    """What the caller gives."""

    color: Array | None  # None while the colour camera is silent
    depth: Array
    rig: Rig | None
    stamp: float | None  # seconds; None for a frame that stands alone


class Pipeline:
    def __init__(self, settings: AlgorithmSettings) -> None:
        self._settings = settings
        self._cap_threads()
        self.method, self.device = load_method(settings)

    def step(self, shot: Shot, memory: Memory, body: Body | None = None) -> tuple[Result, Memory]:
        self._cap_threads()
        settings, given = self._settings, _black(shot.rig) if shot.color is None else shot.color
        color, samples, camera, metres_per_unit, sensor = register(
            given, shot.depth, shot.rig, settings
        )
        masked = body.pixels(np.shape(given)[:2], samples.shape) if body else None
        rgb = color if color.ndim == 3 else cv2.cvtColor(color, cv2.COLOR_GRAY2RGB)
        before = _continued(memory, shot)
        # A frame that repeats its stamp uses the alignment, but is no part of the history.
        is_repeat = shot.stamp is not None and shot.stamp == before.stamp
        samples = without_near_hiders(samples, settings.min_depth / metres_per_unit)
        surface, memory = self.method.step(rgb, samples, None if is_repeat else shot.stamp, before)
        is_filled = None
        if settings.fill_holes:
            is_filled = np.isnan(surface.depth)
            surface = self.method.complete(rgb, samples, surface)
        limit_range(surface, samples, settings, metres_per_unit)
        measured = memory.measured or samples
        sight = Sight(surface.depth, is_filled, measured, masked, settings, sensor)
        margin = max(settings.edge_margin, moving_margin(memory.history))
        depth, edges, confidence = without_unwanted(
            surface, settings.min_confidence, margin, masked
        )
        alignment = memory.alignment.status
        if alignment and alignment.is_lost:  # after `min_confidence`, or one alarm would blank all
            confidence *= LOST_CONFIDENCE
        result = Result(depth, edges, confidence, color, camera, alignment, sight)
        history = before.history if is_repeat else memory.history
        return result, memory._replace(stamp=shot.stamp, history=history)

    def _cap_threads(self) -> None:
        if self._settings.threads:
            cap_threads(self._settings.threads)


def _black(rig: Rig | None) -> Array:
    """Stands in for a missing colour image: the networks were trained on dark frames too."""
    if rig is None:
        raise InputError("Without a colour image, only a rig tells the output's camera; give one.")
    return np.zeros((*rig.color.shape, 3), np.uint8)


def _continued(memory: Memory, shot: Shot) -> Memory:
    """The memory, unless the stamp has gone back or the cameras have changed."""
    setup = Setup(
        np.asarray(shot.color).shape[:2] if shot.rig is None else (),
        np.shape(shot.depth)[:2],
        shot.rig,
    )
    is_later = shot.stamp is not None and memory.stamp is not None and shot.stamp >= memory.stamp
    if is_later and memory.setup and setup.is_like(memory.setup):
        return memory._replace(setup=setup)
    return Memory(setup=setup)
