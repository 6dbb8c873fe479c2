"""Keeps the current Upsampler running while the one for new settings warms up."""

import logging
import sys
import traceback
from threading import Condition

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.geometry.camera import AnyRig
from edgesr_ros.core.result import Result
from edgesr_ros.files.images import to_counts
from edgesr_ros.messages.deskew import warm_up_deskewing
from edgesr_ros.node.worker import Worker
from edgesr_ros.settings import AlgorithmSettings, Settings
from edgesr_ros.upsampler import Upsampler

# The GIL's switch interval during a warm-up, in seconds. A frame reacquires the GIL after each
# kernel, and at Python's default it would wait 5 ms for the compiling thread every time.
SWITCH_INTERVAL = 1e-4

# The node logs an Upsampler's warnings itself, so Python's logging must not print them again.
logging.getLogger(Upsampler.__module__).addHandler(logging.NullHandler())


class UpsamplerSwitcher:
    def __init__(self, settings: Settings) -> None:
        self.current = self._wanted = self._last_used = Upsampler(
            **settings.part(AlgorithmSettings)
        )
        self.current.warm_up()
        to_counts(np.ones((2, 2), np.float32), 0.001)  # compiles the encoder's kernel too
        warm_up_deskewing()
        self._failure = ""
        self._changed = Condition()
        self._worker = Worker(self._warm_up)

    @property
    def cautions(self) -> tuple[str, ...]:
        if self._wanted is self.current:
            return self.current.cautions
        waiting = "The new settings are warming up; until then the old ones apply."
        return (*self.current.cautions, self._failure or waiting)

    def upsample(self, color: Array | None, depth: Array, rig: AnyRig, stamp: float) -> Result:
        """Upsamples the next frame. A new Upsampler takes over the previous one's stream state."""
        if (current := self.current) is not self._last_used:
            current.continue_stream(self._last_used)
            self._last_used = current
        return current(color, depth, rig, stamp)

    def build(self, settings: Settings, files: set[str]) -> Upsampler:
        """Reuses an Upsampler unless its settings differ or one of its `files` must be reloaded."""
        keywords = settings.part(AlgorithmSettings)
        for known in () if files & keywords.keys() else (self._wanted, self.current):
            if all(getattr(known.settings, name) == value for name, value in keywords.items()):
                return known
        return Upsampler(**keywords)

    def switch_to(self, upsampler: Upsampler, timeout: float) -> None:
        """Supersedes any earlier switch. Returns when it is done, or after `timeout` seconds."""
        with self._changed:
            self._wanted, self._failure = upsampler, ""
            if upsampler is not self.current:
                self._worker.submit(upsampler)
            self._changed.wait_for(lambda: upsampler is self.current or self._failure, timeout)

    def _warm_up(self, upsampler: Upsampler) -> None:
        if upsampler is self.current:  # submitted twice, and already in use
            return
        failure, interval = "", sys.getswitchinterval()
        sys.setswitchinterval(SWITCH_INTERVAL)
        try:
            upsampler.warm_up()
        except Exception as error:  # no setting may end the node
            failure = f"The new settings failed with {error!r}, so the old ones still apply."
            traceback.print_exc()
        sys.setswitchinterval(interval)
        with self._changed:
            if upsampler is self._wanted:
                self._failure = failure
                if not failure:
                    self.current = upsampler
                self._changed.notify_all()
