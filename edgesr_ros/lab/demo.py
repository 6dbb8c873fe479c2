"""The whole pipeline on a real photograph, seen through the simulated ToF rig."""

import numpy as np
from skimage.data import stereo_motorcycle

from edgesr_ros.core.arrays import Bytes
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.lab.benchmarks.timing import timed
from edgesr_ros.lab.simulation.footage import SimulatedShot
from edgesr_ros.lab.simulation.holes import fill_with_background
from edgesr_ros.lab.simulation.tof import TofSensor, tof_rig
from edgesr_ros.report.document import Table
from edgesr_ros.report.pictures import scene_picture
from edgesr_ros.report.scores import rig_scores
from edgesr_ros.report.splat import splat
from edgesr_ros.upsampler import Upsampler

# The Middlebury 2014 calibration, as scikit-image documents it for its quarter-size copy.
FOCAL, CENTRE, DISPARITY_OFFSET, BASELINE = 994.978, (311.193, 254.877), 31.086, 0.193001


def motorcycle() -> SimulatedShot:
    color, _, disparity = stereo_motorcycle()
    disparity = np.nan_to_num(disparity, nan=0, posinf=0)
    z = np.float32(FOCAL * BASELINE) / (fill_with_background(disparity) + DISPARITY_OFFSET)
    k = [FOCAL, 0, CENTRE[0], 0, FOCAL, CENTRE[1], 0, 0, 1]
    rig = tof_rig(Camera(color.shape[1], color.shape[0], k))
    depth = TofSensor().capture(color, z, rig, np.random.default_rng(0))
    return SimulatedShot(color, depth, rig, np.where(disparity > 0, z, np.float32(np.nan)))


def run_demo(upsampler: Upsampler) -> tuple[Table, Bytes]:
    color, depth, rig, truth = motorcycle()
    result, ours = timed(lambda: upsampler(color, depth, rig), repeats=5)
    plain, theirs = timed(lambda: splat(depth, rig), repeats=5)
    rows = {
        "plain registration": rig_scores(plain, truth) | {"time ms": theirs},
        f"edgesr {upsampler.settings.method}": rig_scores(result.depth, truth) | {"time ms": ours},
    }
    title = f"Motorcycle, {depth.shape[1]}x{len(depth)} to {color.shape[1]}x{len(color)}"
    return Table(title, rows), scene_picture(result, plain, truth)
