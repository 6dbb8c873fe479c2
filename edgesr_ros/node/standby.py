"""Keeps one Upsampler at work while the next one warms up."""

import logging
import sys
import traceback
from threading import Condition

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.geometry.camera import Rig
from edgesr_ros.core.result import Result
from edgesr_ros.files.images import to_counts
from edgesr_ros.node.worker import Worker
from edgesr_ros.settings import AlgorithmSettings, Settings
from edgesr_ros.upsampler import Upsampler

# Seconds. A frame takes the GIL back after each kernel, and the compiler, being Python, would keep
# it for 5 ms each time.
SWITCH_INTERVAL = 1e-4

# The node tells an Upsampler's cautions in its own log, once.
logging.getLogger(Upsampler.__module__).addHandler(logging.NullHandler())


class Standby:
    def __init__(self, settings: Settings) -> None:
        self.current = self._wanted = self._last_used = Upsampler(
            **settings.part(AlgorithmSettings)
        )
        self.current.warm_up()
        to_counts(np.ones((2, 2), np.float32), 0.001)  # a kernel too
        self._failure = ""
        self._changed = Condition()
        self._worker = Worker(self._warm_up)

    @property
    def cautions(self) -> tuple[str, ...]:
        if self._wanted is self.current:
            return self.current.cautions
        waiting = "The new settings are warming up; until then the old ones apply."
        return (*self.current.cautions, self._failure or waiting)

    def upsample(self, color: Array | None, depth: Array, rig: Rig, stamp: float) -> Result:
        """The stream's next frame. New settings go on with what the old ones have learnt."""
        if (current := self.current) is not self._last_used:
            current.continue_stream(self._last_used)
            self._last_used = current
        return current(color, depth, rig, stamp)

    def build(self, settings: Settings, files: set[str]) -> Upsampler:
        """An Upsampler for them, new only if need be, as to read `files`. It may refuse."""
        keywords = settings.part(AlgorithmSettings)
        for known in () if files & keywords.keys() else (self._wanted, self.current):
            if all(getattr(known.settings, name) == value for name, value in keywords.items()):
                return known
        return Upsampler(**keywords)

    def switch_to(self, upsampler: Upsampler, patience: float) -> None:
        """Overtakes any earlier switch. Returns when it is done, or after `patience` seconds."""
        with self._changed:
            self._wanted, self._failure = upsampler, ""
            if upsampler is not self.current:
                self._worker.submit(upsampler)
            self._changed.wait_for(lambda: upsampler is self.current or self._failure, patience)

    def _warm_up(self, upsampler: Upsampler) -> None:
        if upsampler is self.current:  # wanted twice; it is at work now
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
