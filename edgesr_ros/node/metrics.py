"""Metrics of one published frame. /diagnostics shows their medians over the recent frames."""

import numpy as np

from edgesr_ros.core.result import Result
from edgesr_ros.messages.calibration import Frame
from edgesr_ros.messages.header import SECOND

# Listed even while no frame is published. Other metrics appear only once a frame has them.
ALWAYS_LISTED = ("skew (ms)", "delay (ms)", "work (ms)", "coverage (%)")


def frame_metrics(frame: Frame, result: Result, delay: float, work: float) -> dict[str, float]:
    """Both times are in seconds, and end at publication.

    `delay` starts at the stamp. `work` starts at decoding, and excludes any wait for a calibration.
    """
    metrics = {
        "delay (ms)": 1000 * delay,
        "work (ms)": 1000 * work,
        "coverage (%)": 100 * float(np.mean(result.depth[::8, ::8] > 0)),
    }
    if frame.pair.has_color:
        metrics["skew (ms)"] = 1000 * frame.pair.skew / SECOND
    if alignment := result.alignment:
        metrics["alignment (px)"] = alignment.pixels
        metrics["alignment (degrees)"] = alignment.degrees
    return metrics
