"""Turns a 16-bit amplitude, infrared or thermal image into a guide of 8 bits."""

from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes

CLIPPED = 0.005  # of the pixels at each end, such as reflectors and dead pixels
DARKEST, BRIGHTEST = 20, 235  # the levels of those two ends; darker ones would count as black
LEAST_SPAN = 64  # counts; a blank scene's noise must not become texture
RATE = 0.03  # the share of a change that a stream takes on in a frame
PROBES = 20_000


class Contrast(NamedTuple):
    low: float
    high: float


def scaled_guide(counts: Array, last: Contrast | None) -> tuple[Bytes, Contrast]:
    """A stream's contrast changes slowly, unless the last one would leave the image blank."""
    step = round((counts.size / PROBES) ** 0.5) or 1
    probes = counts[::step, ::step]
    # The ends of the range are borders, telemetry and saturation, which may be many pixels.
    is_scene = (probes > 0) & (probes < 65535)
    probes = probes[is_scene] if is_scene.any() and np.ptp(probes[is_scene]) else probes
    low, middle, high = np.quantile(probes, [CLIPPED, 0.5, 1 - CLIPPED]).tolist()
    high = max(high, low + LEAST_SPAN)
    if last:
        span = last.high - last.low
        if last.low - span / 10 <= middle <= last.high + span / 10 and high - low > span / 10:
            low, high = last.low + RATE * (low - last.low), last.high + RATE * (high - last.high)
    gain = (BRIGHTEST - DARKEST) / (high - low)
    levels = cv2.addWeighted(counts, gain, counts, 0, DARKEST - gain * low, dtype=cv2.CV_8U)
    return levels, Contrast(low, high)
