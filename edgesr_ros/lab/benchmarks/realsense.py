"""The RealSense SDK's filters, run on any depth image through its software device."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.lab.benchmarks.timing import timed

REPEATS = 3
BASELINE_MM = 50.0  # a D435's, which sets the size of a step in disparity
STRONGEST = {"filter_smooth_alpha": 0.25, "filter_smooth_delta": 20, "filter_magnitude": 5}


def sdk_filters(k: Array) -> dict[str, Callable[[Array], tuple[Floats, float]]]:
    """Each gives millimetres, and its filters' time. There are none without `pyrealsense2`."""
    try:
        import pyrealsense2
    except ImportError:
        return {}
    run = partial(_filtered, pyrealsense2, k)
    return {
        "RealSense spatial": partial(run, {}, False),
        "RealSense decimation, spatial": partial(run, {}, True),
        "RealSense decimation, strongest spatial": partial(run, STRONGEST, True),
    }


def _filtered(
    rs: Any, k: Array, options: dict[str, float], decimates: bool, depth: Array
) -> tuple[Floats, float]:
    spatial = rs.spatial_filter()
    for name, value in options.items():
        spatial.set_option(getattr(rs.option, name), value)
    steps = [rs.disparity_transform(True), spatial, rs.disparity_transform(False)]
    device = rs.software_device()
    sensor, queue = device.add_sensor("depth"), rs.frame_queue()
    pixels = np.ascontiguousarray(depth, np.uint16)
    profile = _stream(rs, sensor, k, pixels.shape)
    sensor.open(profile)
    sensor.start(queue)
    given = rs.software_video_frame()
    given.pixels, given.bpp, given.stride = pixels, 2, 2 * pixels.shape[1]
    given.profile, given.depth_units = profile.as_video_stream_profile(), 0.001
    sensor.on_video_frame(given)
    steps = [rs.decimation_filter(), *steps] if decimates else steps
    frame, time = timed(partial(reduce, _process, steps, queue.wait_for_frame()), REPEATS)
    # Decimation pads its image to a multiple of four.
    height, width = (n // (1 + decimates) for n in pixels.shape)
    values = np.asarray(frame.get_data(), np.float32)[:height, :width]
    sensor.stop()
    sensor.close()
    return cv2.resize(np.where(values > 0, values, np.float32(np.nan)), pixels.shape[::-1]), time


def _process(frame: Any, step: Any) -> Any:
    return step.process(frame)


def _stream(rs: Any, sensor: Any, k: Array, shape: tuple[int, ...]) -> Any:
    lens, stream = rs.intrinsics(), rs.video_stream()
    lens.height, lens.width = stream.height, stream.width = shape
    lens.fx, lens.fy, lens.ppx, lens.ppy = k[0, 0], k[1, 1], k[0, 2], k[1, 2]
    stream.type, stream.fmt, stream.intrinsics = rs.stream.depth, rs.format.z16, lens
    stream.fps, stream.bpp = 30, 2
    sensor.add_read_only_option(rs.option.depth_units, 0.001)
    sensor.add_read_only_option(rs.option.stereo_baseline, BASELINE_MM)
    return sensor.add_video_stream(stream)
