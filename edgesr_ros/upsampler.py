"""The public entry."""

import logging
import math
import warnings
from copy import deepcopy
from numbers import Real
from typing import Any

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.body import Body
from edgesr_ros.core.geometry.camera import AnyRig, Camera, CloudRig, Rig
from edgesr_ros.core.limits import without_unwanted
from edgesr_ros.core.methods.depth_map import DepthMap
from edgesr_ros.core.methods.memory import Memory
from edgesr_ros.core.pipeline import Pipeline, Shot
from edgesr_ros.core.registration import output_camera
from edgesr_ros.core.result import Result
from edgesr_ros.core.runtime.forks import ForkSafeLock
from edgesr_ros.errors import InputError, InputWarning
from edgesr_ros.files.mask import read_mask
from edgesr_ros.messages.overrides import RigOverrides
from edgesr_ros.settings import parse_settings

logger = logging.getLogger(__name__)


class Upsampler:
    """Upsamples depth to the colour image's size. The keywords are the fields of `Settings`."""

    def __init__(self, **settings: Any) -> None:
        self.settings = parse_settings(settings)
        self._overrides = RigOverrides(self.settings)
        self._body = body = Body(read_mask(self.settings.mask)) if self.settings.mask else None
        self._pipeline = Pipeline(self.settings)
        self._memory, self._stream = Memory(), ForkSafeLock()
        self.device = self._pipeline.device
        # Lasting, and worth telling the user.
        self.cautions = self._pipeline.cautions + (body.cautions if body else ())
        for caution in self.cautions:
            logger.warning(caution)

    def __call__(
        self,
        color: Array | None,
        depth: Array,
        rig: AnyRig | None = None,
        stamp: float | None = None,
    ) -> Result:
        """`color` is RGB, or grey of 8 or 16 bits; 0, NaN and inf in `depth` are holes.

        Without a rig both show the same view. With one, integers count `depth_unit`, floats
        `float_unit`, and the result is in metres; `color` may then be None. With a `CloudRig`,
        `depth` holds points: (n, 3), or (height, width, 3).

        Calls whose `stamp` rises, in seconds, are one stream. A call without one stands alone.
        """
        rig = self._checked_rig(rig, color, depth)
        if stamp is None:
            return self._pipeline.step(Shot(color, depth, rig, None), Memory(), self._body)[0]
        if not (isinstance(stamp, Real) and math.isfinite(stamp)):
            raise InputError(f"stamp is {stamp!r}; give the frame's time in seconds, or None.")
        with self._stream:
            shot = Shot(color, depth, rig, float(stamp))
            result, (_, self._memory, *_) = self._pipeline.step(shot, self._memory, self._body)
        return result

    def reset(self) -> None:
        """Forgets the stream."""
        with self._stream:
            self._memory = Memory()

    def continue_stream(self, other: "Upsampler") -> None:
        """Takes over what another has learnt of a stream, as when a setting changes."""
        memory = other._memory._replace(
            alignment=other._memory.alignment._replace(status=None, steady_looks=0)
        )
        names = "method", "sensor", "output_scale", "depth_unit", "float_unit", "radial"
        if any(getattr(self.settings, name) != getattr(other.settings, name) for name in names):
            memory = memory._replace(history=None)  # its samples would not fit
        with self._stream:
            self._memory = memory

    def __getstate__(self) -> tuple[dict[str, Any], Memory]:
        """A copy reads the files that the settings name again, and goes on with the stream."""
        return vars(self.settings), self._memory

    def __setstate__(self, state: tuple[dict[str, Any], Memory]) -> None:
        Upsampler.__init__(self, **state[0])
        self._memory = deepcopy(state[1])  # Ray hands over arrays that cannot be written

    def warm_up(self) -> None:
        """Compiles and loads every kernel, so that the first real frame is not late."""
        lens = Camera(256, 256, [512, 0, 127.5, 0, 512, 127.5, 0, 0, 1], [0.01])
        color = cv2.circle(np.full((256, 256), 200, np.uint8), (128, 128), 80, 100, -1)
        # The depth is off, so that it is aligned, and it moves, so that its history is followed.
        depths = [np.roll(color, 6 + 3 * n, axis=1)[::2, ::2] / 100 for n in range(3)]
        smeared = cv2.GaussianBlur(depths[0], (0, 0), 1.3)  # so that it is repaired
        sparse = np.zeros((128, 128))
        sparse[::3, ::3] = 1
        rig = Rig(lens, lens.resized(128, 128), np.eye(4) + 0.002 * np.eye(4, k=3))
        memory = Memory()
        for frame, depth in enumerate([sparse, smeared, *depths]):
            shot = Shot(color + frame, depth, rig, frame / 30)  # a repeated image is not aligned to
            result, (_, memory, *_) = self._pipeline.step(shot, memory)
        result.normals()
        result.obstacles()
        result.clearing()
        sweep = np.dstack([np.indices((32, 32)).T / 64 - 0.25, depth[::4, ::4]]).reshape(-1, 3)
        self._pipeline.step(Shot(color, sweep, CloudRig(lens, np.eye(4)), None), Memory())
        # A dense camera with noise, so that it is reduced and fitted.
        dense = np.random.default_rng(0).normal(1, 0.01, (16, 640))
        strip = lens.resized(640, 16)
        self._pipeline.step(Shot(None, dense, Rig(strip, strip, np.eye(4)), None), Memory())
        for margin in 0, 1:  # the latter as when a coarse camera moves
            without_unwanted(
                DepthMap(result.depth, result.edges, result.confidence), 0, margin, None
            )

    def check_mask(self, color: Camera) -> None:
        """Refuses now a mask that every frame of this camera would be refused for."""
        if self._body:
            self._body.pixels(color.shape, output_camera(color, self.settings.output_scale).shape)

    def _checked_rig(self, rig: AnyRig | None, color: Array | None, depth: Array) -> AnyRig | None:
        if not isinstance(rig, AnyRig | None):
            raise InputError(f"rig is a {type(rig).__name__}; give a Rig, and any time as stamp=.")
        color_shape = None if color is None else np.atleast_2d(color).shape
        placement = self._overrides.place(rig, color_shape, np.atleast_2d(depth).shape)
        for caution in placement.cautions if placement else ():
            warnings.warn(caution, InputWarning, stacklevel=3)
        return placement.rig if placement else None
