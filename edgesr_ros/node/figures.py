"""What /diagnostics tells of each published frame. It shows the median of the recent ones."""

import numpy as np

from edgesr_ros.core.result import Result
from edgesr_ros.messages.calibration import Frame
from edgesr_ros.messages.header import SECOND

# These are listed even while no frame comes; a frame may bring any others.
ALWAYS_LISTED = ("skew (ms)", "delay (ms)", "work (ms)", "coverage (%)")


def frame_figures(frame: Frame, result: Result, delay: float, work: float) -> dict[str, float]:
    """Both times are in seconds, and end at publication.

    `delay` starts at the stamp. `work` starts at decoding, and excludes any wait for a calibration.
    """
    figures = {
        "delay (ms)": 1000 * delay,
        "work (ms)": 1000 * work,
        "coverage (%)": 100 * float(np.mean(result.depth[::8, ::8] > 0)),
    }
    if frame.pair.has_color:
        figures["skew (ms)"] = 1000 * frame.pair.skew / SECOND
    if alignment := result.alignment:
        figures["alignment (px)"] = alignment.pixels
        figures["alignment (degrees)"] = alignment.degrees
    return figures
