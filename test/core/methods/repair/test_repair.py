"""Cameras that fatten, fray and smear their outlines, through the whole product."""

from itertools import accumulate

import cv2
import numpy as np
import pytest
from analytic import Panel, ground_truth, make_rig, photograph
from skimage.data import stereo_motorcycle

from edgesr_ros import Upsampler
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.core.methods.repair import stage
from edgesr_ros.lab.simulation.faults import smeared, with_streaks
from edgesr_ros.lab.simulation.stereo import Matcher
from edgesr_ros.lab.simulation.tof import TofSensor
from edgesr_ros.report.scores import rig_scores

RED, GREY = (200, 60, 50), Panel.shade
BOX = [Panel(1.5), Panel(1.0, RED, x=(-0.25, 0.2), y=(-0.15, 0.2))]


def count_between(depth):
    return np.count_nonzero((depth > 1.03) & (depth < 1.46))


@pytest.fixture(scope="module")
def stereo():
    """A real matcher on a real pair that no training saw: colour, depth and truth."""
    left, right, disparity = (x[:496, :736] for x in stereo_motorcycle())
    halves = (cv2.resize(x, (368, 248), interpolation=cv2.INTER_AREA) for x in (left, right))
    depth = 96 / (Matcher().match(*halves, 48) + 15.5)
    is_scored = np.isfinite(disparity) & (depth > 0).repeat(2, 0).repeat(2, 1)
    return left, depth, np.where(is_scored, 96 / (disparity / 2 + 15.5), np.nan)


@pytest.fixture
def unrepaired(upsample, monkeypatch):
    def call(*frame):
        with monkeypatch.context() as patch:
            patch.setattr(stage, "SOFT_LOGIT", np.inf)
            return upsample(*frame)

    return call


def test_real_stereo_depth_gains(upsample, stereo):
    color, depth, truth = stereo
    given = rig_scores(fill_from_nearest(depth).repeat(2, 0).repeat(2, 1), truth)
    scores = rig_scores(upsample(color, depth).depth, truth)
    assert scores["error mm"] < 0.9 * given["error mm"]
    assert scores["bad %"] < 0.85 * given["bad %"]
    assert scores["coverage %"] > 98


def test_confidence_is_low_where_stereo_depth_stays_wrong(upsample, stereo):
    color, depth, truth = stereo
    result = upsample(color, depth)
    error = np.abs(result.depth / truth - 1)
    assert result.confidence[error > 0.05].mean() < 0.7
    assert result.confidence[error < 0.01].mean() > 0.9


@pytest.mark.parametrize("name", ["bowling2", "playtable"])
def test_ragged_outlines_are_not_taken_for_a_wrong_calibration(upsample, data, name):
    views = [
        cv2.imread(str(data / "middlebury/train" / name / n)) for n in ("color.png", "right.jpg")
    ]
    height, width = (n // 2 for n in views[0].shape[:2])
    views = [view[: 2 * height, : 2 * width, ::-1].copy() for view in views]
    halves = (cv2.resize(x, (width, height), interpolation=cv2.INTER_AREA) for x in views)
    alignment = upsample(views[0], 140 / (Matcher().match(*halves, 64) + 40)).alignment
    assert alignment.pixels == 0 and not alignment.is_lost


def test_the_unit_does_not_matter(upsample, stereo):
    color, depth, _ = stereo
    scaled = upsample(color, 16 * depth).depth / 16
    assert np.isclose(scaled, upsample(color, depth).depth, rtol=1e-4, equal_nan=True).all()


@pytest.mark.parametrize("shape", [(1, 60), (60, 1), (2, 2), (8, 8), (14, 14)], ids=str)
@pytest.mark.parametrize("place", [(15, 250), (120, 330), (215, 100)], ids=str)
def test_a_near_thing_that_colour_does_not_show_survives_in_stereo_depth(
    upsample, stereo, shape, place
):
    color, depth, _ = stereo
    depth, thing = (
        depth.copy(),
        tuple(slice(at, at + n) for at, n in zip(place, shape, strict=True)),
    )
    depth[thing] = 1.2
    kept = np.abs(upsample(color, depth).depth - 1.2) < 0.03
    under = kept.reshape(len(depth), 2, -1, 2).any(axis=(1, 3))[thing]
    assert under.mean() > 0.7


@pytest.mark.parametrize("corner", [(15, 250), (120, 320), (200, 100)], ids=str)
def test_a_large_thing_that_colour_does_not_show_loses_no_more_than_cameras_fatten(
    upsample, stereo, corner
):
    color, depth, _ = stereo
    (top, left), depth = corner, depth.copy()
    depth[top : top + 40, left : left + 40] = 1.2
    thing = upsample(color, depth).depth[2 * top :, 2 * left :][:80, :80]
    assert thing[16:-16, 16:-16] == pytest.approx(1.2, abs=0.03)


@pytest.mark.parametrize(
    ("ratio", "roll"), [(0.5, 0), (1, 0), (3, 0), (3, 45), (3, 90), (3, 180), (8, 0), (16, 0)]
)
@pytest.mark.parametrize("is_box", [False, True])
def test_a_box_blurred_over_four_samples_gets_its_step_back(upsample, ratio, roll, is_box):
    rig = make_rig(ratio, (640, 480) if ratio > 3 else (240, 180), baseline=0.02, roll=roll)
    color, depth = photograph(BOX, rig)
    depth = smeared(depth, 4, is_box=is_box)
    share = count_between(upsample(color, depth, rig).depth) / (count_between(depth) * ratio**2)
    assert share < (0.1 if ratio >= 1 else 0.15)  # denser samples hide each other along the ramp


@pytest.mark.parametrize("ratio", [1, 3, 6])
@pytest.mark.parametrize("share", [0.3, 1])
@pytest.mark.parametrize(("shade", "left"), [(RED, 0.12), (GREY, 0.25)], ids=["red", "camouflaged"])
def test_streaks_in_mid_air_are_removed(upsample, ratio, share, shade, left):
    rig, rng = make_rig(ratio, (480, 360), baseline=0.02), np.random.default_rng(0)
    color, depth = photograph([BOX[0], Panel(1.0, shade, x=BOX[1].x, y=BOX[1].y)], rig)
    depth = with_streaks(depth, share, rng)
    depth *= 1 + 0.003 * rng.standard_normal(depth.shape, np.float32)
    flying = count_between(upsample(color, depth, rig).depth)
    assert flying < left * count_between(depth) * ratio**2


@pytest.mark.parametrize("ratio", [1, 3, 6])
@pytest.mark.parametrize("noise", [0, 0.003])
@pytest.mark.parametrize("shade", [RED, GREY], ids=["red", "camouflaged"])
def test_a_sharp_camera_is_left_alone(upsample, unrepaired, ratio, noise, shade):
    rig = make_rig(ratio, (320, 240))
    color, depth = photograph([BOX[0], Panel(1.0, shade, x=BOX[1].x, y=BOX[1].y)], rig)
    depth *= 1 + noise * np.random.default_rng(0).standard_normal(depth.shape, np.float32)
    ours, plain = (call(color, depth, rig).depth for call in (upsample, unrepaired))
    assert np.allclose(ours, plain, rtol=1e-4, equal_nan=True)


def test_a_sharp_camera_is_left_alone_in_a_photograph(upsample, unrepaired, stereo):
    color, _, truth = stereo
    pinhole = make_rig(size=(736, 496))
    rig = type(pinhole)(pinhole.color.rectified(), pinhole.depth, pinhole.depth_to_color)
    whole = fill_from_nearest(truth.astype(np.float32))
    depth = TofSensor().capture(color, whole, rig, np.random.default_rng(0))
    ours, plain = (call(color, depth, rig).depth for call in (upsample, unrepaired))
    assert np.array_equal(ours, plain, equal_nan=True)


@pytest.mark.parametrize("samples", [10, 16, 30])
@pytest.mark.parametrize("noise", [0, 0.002])
@pytest.mark.parametrize("beside_blur", [False, True])
def test_a_painted_slope_stays_a_slope(upsample, samples, noise, beside_blur):
    def ramp(columns):
        return 1 / np.interp(columns, [40, 40 + samples], [1, 1 / 1.5]) * np.ones((1, 1))

    depth = ramp(np.arange(140)).repeat(80, 0).astype(np.float32)
    color = np.where((np.arange(420) // 19 % 2)[:, None], RED, GREY) * np.ones((240, 1, 1))
    if beside_blur:
        depth[20:60, 100:125], color[60:180, 300:375] = 1, 250
        depth[:, 90:] = smeared(depth, 4)[:, 90:]
    depth *= 1 + noise * np.random.default_rng(0).standard_normal(depth.shape, np.float32)
    result = upsample(color.astype(np.uint8), depth)
    error = np.abs(result.depth / ramp((np.arange(420) - 1) / 3) - 1)[:, :260]
    assert np.percentile(error, 99.5) < 0.015
    assert not result.edges[:, :260].any()


@pytest.mark.parametrize("baseline", [0.05, -0.05])
def test_a_blurred_box_puts_nothing_near_into_its_shadow(upsample, baseline):
    rig = make_rig(baseline=baseline)
    scene = [Panel(2.5), Panel(0.6, RED, x=(-0.1, 0.1), y=(-0.1, 0.1))]
    color, depth = photograph(scene, rig)
    result = upsample(color, smeared(depth, 3), rig)
    shadow = ground_truth(scene, rig, result.camera)[2]
    assert (result.depth[shadow] < 2.4).mean() < 0.02


def test_a_frame_over_the_budget_still_gets_its_steps_back(upsample, monkeypatch):
    monkeypatch.setitem(stage.MOST_CELLS, True, 0)
    rig = make_rig(3, (240, 180), baseline=0.02)
    color, depth = photograph(BOX, rig)
    assert count_between(upsample(color, smeared(depth, 4), rig).depth) < 200


def test_a_bare_wall_does_not_make_a_stream_take_its_camera_for_sharp():
    rig, upsample = make_rig(3, (240, 180), baseline=0.02), Upsampler(device="cpu", history=0)
    color, depth = photograph(BOX[:1], rig)
    depth[10:14, 10:14] = np.nan
    for frame in range(9):
        upsample(color, depth, rig, frame / 30)
    color, depth = photograph(BOX, rig)
    assert count_between(upsample(color, smeared(depth, 4), rig, 0.3).depth) < 200


def kinds(logits):
    states = accumulate(logits, stage.Sharpness.after, initial=stage.Sharpness())
    return [state.is_sharp for state in states][1:]


@pytest.mark.parametrize("seed", range(5))
def test_a_borderline_camera_is_not_repaired_by_turns(seed):
    logits = np.random.default_rng(seed).normal(stage.SOFT_LOGIT, 0.7, 200)
    assert np.count_nonzero(np.diff(kinds(logits))) <= 1


def test_a_stream_notices_that_its_camera_has_become_soft():
    found = kinds(50 * [-4] + 20 * [3])
    assert found[50] and not any(found[62:])
