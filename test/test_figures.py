"""The README's headline figures and the paper's table, which no change may make worse unseen.

`flat`, `real`, `rig` and `alignment` are held beside their suites.
"""

from importlib.util import find_spec

import numpy as np
import pytest

from edgesr_ros import Upsampler
from edgesr_ros.files.scenes import read_scenes
from edgesr_ros.lab.benchmarks import odometry
from edgesr_ros.lab.benchmarks.sequences import Sequence, reduced
from edgesr_ros.lab.benchmarks.suites import Run, levels, video
from edgesr_ros.lab.simulation.reduction import reduce_map
from edgesr_ros.report.document import Report
from edgesr_ros.report.scores import level_error
from edgesr_ros.settings import Settings

YE_ET_AL = levels.PUBLISHED["point"]["Ye et al., Table 1 (published)"]


@pytest.fixture(scope="module")
def scenes(data):
    return [levels.cropped(scene) for scene in read_scenes(data / "middlebury/test")]


def mean_error(scenes, factor, **settings):
    upsample = Upsampler(device="cpu", **settings)
    return np.mean(
        [
            level_error(upsample(color, reduce_map(truth, settings["sensor"], factor)).depth, truth)
            for color, truth in scenes
        ]
    )


@pytest.mark.parametrize(("factor", "published"), [(2, 0.126), (4, 0.216), (8, 0.335), (16, 0.599)])
def test_fast_beats_the_papers_table(scenes, factor, published):
    assert mean_error(scenes, factor, sensor="point") < 1.01 * published < YE_ET_AL[f"x{factor}"]


def test_paper_reaches_its_own_table(scenes):
    assert mean_error(scenes, 4, sensor="point", method="paper") < YE_ET_AL["x4"]


def test_area(scenes):
    assert mean_error(scenes, 8, sensor="area") < 1.01 * 0.283


def test_flicker_of_a_real_stereo_camera(data):
    run = Run(Settings(device="cpu"), ("fast",), Report("", {}))
    video.run_video(run, data / "bags/ros1/realsense_d435.bag")
    assert run.report.tables[0].rows[video.STREAM]["flicker ‰"] < 2.25


@pytest.mark.skipif(not find_spec("open3d"), reason="needs Open3D")
def test_icp_on_a_real_kinect(data):
    sequence = Sequence(data / "sequences/tum_fr1_xyz", Settings(), None)
    upsample, steps, before = Upsampler(device="cpu"), [np.eye(4)], None
    for stamp, color, full in sequence.frames():
        depth = upsample(color, *reduced(full, sequence.k, 4), stamp).depth
        if before is not None:
            steps.append(odometry.icp_step(before, depth, sequence.k, steps[-1]))
        before = depth
    assert odometry.trajectory_error(steps[1:], sequence.poses) < 0.023
