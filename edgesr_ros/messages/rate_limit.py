"""Limits a stream's rate by its stamps, so that replay skips the same frames as the node."""

from collections import deque
from statistics import median

from edgesr_ros.messages.header import SECOND

# An interval within this share of the target counts as exact. Otherwise a 29.97 Hz camera would
# drift against a 15 Hz limit, and at times jitter would decide which frames pass.
INTERVAL_TOLERANCE = 0.01


class RateLimiter:
    def __init__(self, max_rate: float) -> None:
        """`max_rate` is in Hz, and 0 accepts every frame."""
        self._interval = SECOND / max_rate if max_rate else 0.0
        self._steps: deque[int] = deque(maxlen=15)
        self._offered: int | None = None
        self._admitted = 0
        self._wait = 0.0  # from the last admitted frame until the next is due

    def accepts(self, stamp: int) -> bool:
        """Whether this frame is the nearest to the time at which one is due."""
        before, self._offered = self._offered, stamp
        wait = self._interval
        if before is not None and stamp > before:
            self._steps.append(stamp - before)
            step, gap = min(median(self._steps), self._interval), stamp - self._admitted
            late = gap - self._wait
            if late < -step / 2:
                return False
            # Subtract the timing error so that the rate does not drift, but not after a pause.
            if late < step and abs(gap - self._interval) > INTERVAL_TOLERANCE * self._interval:
                wait -= late
        self._admitted, self._wait = stamp, wait
        return True
