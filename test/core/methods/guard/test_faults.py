"""No obstacle lost and no free space invented, through the whole product."""

import numpy as np
import pytest
from analytic import Panel, ground_truth, make_rig, photograph

from edgesr_ros import Camera, Rig, Upsampler
from edgesr_ros.lab.simulation.chip import StereoChip

BLACK = (15, 15, 15)


def noisy(depth, share=0.003, seed=0):
    return depth * (1 + share * np.random.default_rng(seed).standard_normal(depth.shape, "f4"))


@pytest.mark.parametrize(
    ("ratio", "baseline", "roll"),
    [(3, 0.04, 0.5), (3, -0.05, 0.5), (3, 0, 0), (2, 0.015, 0), (1, 0, 0), (3, 0.04, 90)],
)
@pytest.mark.parametrize("distance", [0.8, 1.5])
@pytest.mark.parametrize("axis", ["x", "y"])
def test_a_black_leg_that_returns_nothing_stays_a_hole(
    upsample, ratio, baseline, roll, distance, axis
):
    rig = make_rig(ratio, (640, 480), baseline, roll)
    scene = [Panel(3.0, tilt=0.2), Panel(distance, BLACK, **{axis: (0.1, 0.13)})]
    color, depth = photograph(scene, rig)
    result = upsample(color, np.where(depth > 2, noisy(depth), np.nan), rig)
    truth, is_seen, _ = ground_truth(scene, rig, result.camera)
    assert np.mean(result.depth[truth < 2] > 2) < 0.15
    assert np.mean(result.depth[is_seen & (truth > 2)] > 2) > 0.9


def test_a_black_leg_that_steps_before_a_still_camera_is_a_hole_at_once():
    rig, upsample = make_rig(size=(640, 480), baseline=0.04), Upsampler(device="cpu")
    scene = [Panel(3.0), Panel(1.5, BLACK, x=(0.1, 0.12))]
    frames = 9 * [photograph(scene[:1], rig)] + [photograph(scene, rig)]
    for frame, (color, depth) in enumerate(frames):
        result = upsample(color, np.where(depth > 2, noisy(depth, seed=frame), 0), rig, frame / 30)
    assert np.mean(result.depth[ground_truth(scene, rig, result.camera)[0] < 2] > 2) < 0.15


def test_a_measured_black_leg_keeps_its_depth_beside_its_shadow(upsample):
    rig, scene = make_rig(size=(640, 480)), [Panel(3.0), Panel(1.5, BLACK, x=(0.1, 0.14))]
    color, depth = photograph(scene, rig)
    depth[np.roll(depth < 2, -3, axis=1) & (depth > 2)] = np.nan
    result = upsample(color, noisy(depth), rig)
    assert np.mean(result.depth[ground_truth(scene, rig, result.camera)[0] < 2] < 2) > 0.85


@pytest.mark.parametrize("ratio", [1, 2])
@pytest.mark.parametrize("fattening", [0, 1])
def test_a_two_toned_post_keeps_its_width(upsample, ratio, fattening):
    color_camera = Camera(640, 480, [520, 0, 319.5, 0, 520, 239.5, 0, 0, 1])
    rig = Rig(color_camera, color_camera.resized(640 // ratio, 480 // ratio), np.eye(4))
    scene = [Panel(3.0), Panel(2.0, x=(-0.05, 0.05)), Panel(1.999, BLACK, x=(-0.017, 0.017))]
    color, truth = photograph(scene, rig)
    chip = StereoChip(focal_baseline=26, fattening=fattening, shadow=0)
    result = upsample(color, chip.capture(truth, np.random.default_rng(0)), rig)
    assert np.median((result.depth < 2.3).sum(axis=1)) * 2 / 520 > 0.085
    x, _, z = result.obstacles().T
    assert x[z < 2.3].min() < -0.035 and x[z < 2.3].max() > 0.035


def test_what_the_colour_overrules_or_hides_is_still_an_obstacle(upsample):
    rig = make_rig(baseline=0.15)
    scene = [Panel(3.0), Panel(0.6, (200, 60, 50), x=(-0.05, 0.05)), Panel(2.0, x=(0.02, 0.06))]
    result = upsample(*photograph(scene, rig), rig)
    assert not (np.abs(result.depth - 2) < 0.1).any()
    assert (np.abs(result.obstacles()[:, 2] - 2) < 0.02).sum() > 50


@pytest.mark.parametrize("ratio", [1, 3])
def test_strays_in_a_hole_are_no_obstacles(upsample, ratio):
    rig = make_rig(ratio, (640, 480), baseline=0.02)
    color, depth = photograph([Panel(3.0)], rig)
    depth = noisy(depth)
    depth[40:120, 40:160] = np.nan
    depth[50:115:17, 50:155:19] = np.random.default_rng(0).uniform(0.5, 2, (4, 6))
    result = upsample(color, depth, rig)
    assert np.nanmin(result.depth) > 2.9 and result.obstacles()[:, 2].min() > 2.9


def test_changing_the_results_depth_moves_no_obstacle(upsample):
    rig = make_rig()
    result = upsample(*photograph([Panel(2.0)], rig), rig)
    result.depth[:] *= 1000
    assert result.obstacles()[:, 2] == pytest.approx(2, abs=0.01)


def test_a_lone_sample_that_stays_in_its_hole_is_an_obstacle():
    rig, upsample = make_rig(baseline=0.02), Upsampler(device="cpu")
    color, depth = photograph([Panel(3.0), Panel(2.0, x=(0.3, 0.8), y=(-0.3, 0.4))], rig)
    depth[40:80, 40:80], depth[60, 60] = np.nan, 1
    for frame in range(5):
        result = upsample(color, noisy(depth, seed=frame), rig, frame / 30)
    assert result.obstacles()[:, 2].min() < 1.1
