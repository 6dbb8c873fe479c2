"""The GPU's time beside the CPU's: `python -m edgesr_ros.lab.benchmarks.gpu`.

It needs no data, no bags, no YAML and none of OpenCV's contrib modules.
"""

import sys
from functools import partial

import numpy as np

from edgesr_ros.lab.benchmarks.timing import as_stream, timed
from edgesr_ros.lab.simulation.footage import generated_footage
from edgesr_ros.upsampler import Upsampler

SIZES = (640, 480), (1280, 720), (1920, 1080)
FRAMES, ROUNDS = 12, 6  # the first round is not timed


def compare(upsamplers: dict[str, Upsampler], width: int, height: int) -> str:
    """On one stream, by turns, so that each meets the same machine."""
    calls = [shot[:3] for shot in generated_footage(width, height, FRAMES)]
    streams = {name: as_stream(upsampler) for name, upsampler in upsamplers.items()}
    times = [
        [[timed(partial(stream, *call))[1] for call in calls] for stream in streams.values()]
        for _ in range(ROUNDS)
    ]
    figures = zip(streams, *np.percentile(times[1:], [50, 99], axis=(0, 2)), strict=True)
    return f"{width}x{height}: " + "; ".join("{} {:.1f} / {:.1f}".format(*row) for row in figures)


if __name__ == "__main__":
    both = {device: Upsampler(device=device) for device in ("cuda", "cpu")}
    sys.stdout.write("Median / 99th percentile, ms\n")
    for size in SIZES:
        sys.stdout.write(compare(both, *size) + "\n")
