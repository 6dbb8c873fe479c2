"""One frame, from the caller's arrays to the result."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.body import Body
from edgesr_ros.core.devices import load_method
from edgesr_ros.core.geometry.camera import AnyRig
from edgesr_ros.core.limits import (
    limit_range,
    moving_margin,
    without_unwanted,
    without_wrapped_wall,
)
from edgesr_ros.core.methods.completion import HoleFiller
from edgesr_ros.core.methods.lidar.method import LidarMethod
from edgesr_ros.core.methods.memory import Memory, Output, Setup
from edgesr_ros.core.obstacles import Observed
from edgesr_ros.core.registration import register
from edgesr_ros.core.result import Result
from edgesr_ros.core.runtime.heap import keep_freed_memory
from edgesr_ros.core.runtime.threads import cap_threads
from edgesr_ros.errors import InputError
from edgesr_ros.settings import AlgorithmSettings

LOST_CONFIDENCE = 0.25  # what remains of it while depth and colour are too far apart to align


class Shot(NamedTuple):
    """What the caller gives."""

    color: Array | None  # None while the colour camera is silent
    depth: Array
    rig: AnyRig | None
    stamp: float | None  # seconds; None for a frame that stands alone


class Pipeline:
    def __init__(self, settings: AlgorithmSettings) -> None:
        self._settings = settings
        self._cap_threads()
        keep_freed_memory()
        self._method, self._loader, self.device = load_method(settings)
        self._filler = HoleFiller(settings, self._loader) if settings.fill_holes else None
        self.cautions = self._loader.cautions

    @cached_property
    def _lidar(self) -> LidarMethod:
        """Most users never need it."""
        return LidarMethod(self._settings, self._loader)

    def step(self, shot: Shot, memory: Memory, body: Body | None = None) -> tuple[Result, Output]:
        """The output's `memory` serves the stream's next step."""
        self._cap_threads()
        settings, given = self._settings, _black(shot.rig) if shot.color is None else shot.color
        past = _continued(memory, shot)
        color, samples, camera, unit, sensor, sweep, intake = register(
            given, shot.depth, shot.rig, settings, past.intake
        )
        masked = body.pixels(np.shape(given)[:2], samples.shape) if body else None
        rgb = color if color.ndim == 3 else cv2.cvtColor(color, cv2.COLOR_GRAY2RGB)
        samples = without_wrapped_wall(samples, settings.min_depth / unit)

        # A repeated stamp skips the history, but still updates the rest of the memory.
        is_repeat = shot.stamp is not None and shot.stamp == past.stamp
        method = self._method if sweep is None else self._lidar
        output = method.step(rgb, samples, None if is_repeat else shot.stamp, past)
        images, memory, was_hole = output.result, output.memory, None
        if self._filler:
            was_hole = np.isnan(images.depth)
            images = self._filler.fill(memory.alignment.guide(rgb), samples, images)

        limit_range(images, samples, settings, unit)
        observed = Observed(
            images.depth, was_hole, output.measured, masked, settings, sensor, sweep
        )
        history = past.history if is_repeat else memory.history
        margin = max(settings.edge_margin, moving_margin(history))
        depth, edges, confidence = without_unwanted(images, settings.min_confidence, margin, masked)
        alignment = memory.alignment.status
        if alignment and alignment.is_lost:  # after `min_confidence`, or one alarm would blank all
            confidence *= LOST_CONFIDENCE
        memory = memory._replace(stamp=shot.stamp, setup=past.setup, history=history, intake=intake)
        result = Result(depth, edges, confidence, color, camera, alignment, observed)
        return result, output._replace(memory=memory)

    def _cap_threads(self) -> None:
        if self._settings.threads:
            cap_threads(self._settings.threads)


def _black(rig: AnyRig | None) -> Array:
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
