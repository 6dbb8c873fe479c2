"""Alignment through `Upsampler`, on scenes with known answers."""

from itertools import count

import cv2
import numpy as np
import pytest
from analytic import Panel, ground_truth, make_rig, photograph
from photographs import motorcycle

from edgesr_ros import Camera, InputError, Rig, Upsampler
from edgesr_ros.core.methods.align import stage
from edgesr_ros.lab.simulation.faults import smooth_noise
from edgesr_ros.lab.simulation.stereo import random_dots
from edgesr_ros.lab.simulation.tof import rigid_transform
from edgesr_ros.report.scores import rig_scores

RIG = make_rig()
BOXES = [
    Panel(2.5, tilt=0.2),
    Panel(1.0, (200, 60, 50), x=(-0.4, -0.15), y=(-0.3, 0.05)),
    Panel(1.6, (40, 180, 90), x=(0.2, 0.7), y=(-0.5, -0.1)),
    Panel(1.3, (230, 220, 60), x=(-0.05, 0.35), y=(0.15, 0.4)),
]


def off(rig, degrees, metres=(0, 0, 0)):
    return Rig(rig.color, rig.depth, rigid_transform(degrees, metres) @ rig.depth_to_color)


@pytest.fixture(scope="module")
def shot():
    return motorcycle()


@pytest.fixture(scope="module")
def plain():
    return Upsampler(device="cpu", align=False)


@pytest.fixture
def stream():
    """Like a camera's, no two of its colour images are the same."""
    upsample, numbers = Upsampler(device="cpu"), count()

    def send(color, *frame, rate=30):
        n = next(numbers)
        return upsample(color ^ np.uint8(n % 2), *frame, stamp=n / rate)

    return send


@pytest.mark.parametrize(
    ("degrees", "metres"),
    [
        ((0.3, -0.4, 0), (0, 0, 0)),
        ((0.6, 0.6, 0.5), (0.003, 0, 0.004)),
        ((-1.2, 1.2, 1), (0, 0.01, 0)),
    ],
)
def test_a_wrong_calibration_is_corrected_and_told(stream, plain, shot, degrees, metres):
    wrong = off(shot.rig, degrees, metres)
    result = [stream(shot.color, shot.depth, wrong) for _ in range(4)][-1]
    true, ours = (rig_scores(r.depth, shot.truth) for r in (plain(*shot[:3]), result))
    assert ours["error mm"] < 1.2 * true["error mm"] and ours["bad %"] < 1.2 * true["bad %"]
    assert result.alignment.lasting_degrees == pytest.approx(np.linalg.norm(degrees), abs=0.15)
    assert "edgesr calibrate" in result.alignment.warning


@pytest.fixture
def looks(monkeypatch):
    found, find = [], stage.find_silhouettes
    monkeypatch.setattr(stage, "find_silhouettes", lambda *given: found.append(1) or find(*given))
    return found


@pytest.mark.parametrize("degrees", [0, 0.6])
def test_a_steady_calibration_gets_a_look_in_every_fourth_frame(stream, shot, looks, degrees):
    frame = shot.color, shot.depth, off(shot.rig, (0, degrees, 0))
    settled = [stream(*frame).alignment for _ in range(12)][-1]
    looks.clear()
    later = [stream(*frame).alignment.pixels for _ in range(16)]
    assert len(looks) == 4 and later == pytest.approx([settled.pixels] * 16, abs=0.3)
    assert (settled.pixels > 3) == bool(degrees)


def test_a_stream_that_is_taken_over_while_steady_tells_its_alignment(shot):
    first, second = Upsampler(device="cpu"), Upsampler(device="cpu", voxel_size=0.05)
    for n in range(14):
        first(shot.color ^ np.uint8(n % 2), shot.depth, shot.rig, n / 30)
    second.continue_stream(first)
    assert second(*shot[:3], 14 / 30).alignment.is_measured


@pytest.mark.parametrize("steady", range(12, 16))
def test_a_knock_between_two_looks_is_corrected_within_a_quarter_second(stream, steady):
    truth = ground_truth(BOXES, RIG, RIG.color.rectified())[0]
    before, after = (photograph(BOXES, rig) for rig in (RIG, off(RIG, (0.5, -0.6, 0))))
    result = [stream(*frame, RIG) for frame in steady * [before] + 7 * [after]][-1]
    assert (np.abs(result.depth - truth) > 0.02 * truth).mean() < 0.006


def test_each_frames_own_skew_is_corrected_and_is_no_calibration_error(stream):
    truth = ground_truth(BOXES, RIG, RIG.color.rectified())[0]
    for turn in np.random.default_rng(0).uniform(-0.8, 0.8, (8, 2)):
        result = stream(*photograph(BOXES, off(RIG, (*turn, 0))), RIG)
        assert (np.abs(result.depth - truth) > 0.02 * truth).mean() < 0.006
    assert not result.alignment.warning


def test_without_a_rig_it_moves_the_image_and_keeps_the_depth(upsample, shot):
    truth = np.nan_to_num(shot.truth) * 1000
    result = upsample(shot.color, np.roll(truth, (4, -6), (0, 1))[1::3, 1::3][:, :246])
    assert result.alignment.pixels == pytest.approx(7.2, abs=1.5)
    assert np.nanmedian(np.abs(result.depth - 1000 * shot.truth)) < 3


@pytest.mark.parametrize("ratio", [1, 3, 5.3, 8])
@pytest.mark.parametrize("roll", [0, 0.5, 90])
def test_a_true_rig_is_left_exactly_as_it_is(stream, plain, ratio, roll):
    rig = make_rig(ratio, roll=roll)
    frame = *photograph(BOXES, rig), rig
    result = [stream(*frame) for _ in range(5)][-1]
    np.testing.assert_array_equal(result.depth, plain(*frame).depth)


def test_a_camera_on_its_side_is_aligned_too(upsample):
    rig = make_rig(roll=90)
    result = upsample(*photograph(BOXES, rig), off(rig, (0.8, -0.6, 0)))
    assert result.alignment.degrees == pytest.approx(1, abs=0.25)


def frames_without_evidence():
    color, depth = photograph(BOXES, RIG)
    rows, columns = np.indices(color.shape[:2])
    wall = photograph([Panel(2.0)], RIG)[1]
    edge = photograph([Panel(2.0), Panel(1.0, (200, 60, 50), x=(0.1, 9))], RIG)
    corner = photograph([Panel(2.0), Panel(1.0, x=(0.1, 9), y=(0.05, 9))], RIG)
    corner[0][212:, 295:] = 20
    return {
        "a corner, and one painted beside it": corner,
        "bare wall": (np.full_like(color, 120), wall),
        "darkness": (np.random.default_rng(0).integers(0, 8, color.shape, np.uint8), depth),
        "one straight edge": (np.roll(edge[0], 9, axis=1), edge[1]),
        "stripes": ((columns // 7 % 2 * 150).astype(np.uint8), depth),
        "tiles": (((columns // 9 + rows // 9) % 2 * 150).astype(np.uint8), depth),
        "paint": (color, wall),
    }


@pytest.mark.parametrize("name", frames_without_evidence())
def test_without_evidence_the_last_estimate_is_kept(stream, upsample, name):
    frame, wrong = frames_without_evidence()[name], off(RIG, (0.5, 0.7, 0))
    alone = upsample(*frame, RIG).alignment
    assert alone.pixels == 0 and not alone.warning
    before = [stream(*photograph(BOXES, RIG), wrong) for _ in range(3)][-1].alignment
    after = [stream(*frame, wrong) for _ in range(4)][-1].alignment
    assert after.degrees == pytest.approx(before.degrees, abs=0.02) and not after.is_lost
    assert before.degrees > 0.6


def test_a_knock_or_a_new_calibration_does_not_poison_what_follows(stream):
    wall = frames_without_evidence()["bare wall"]
    knocked = photograph(BOXES, off(RIG, (1.5, -1, 0)))
    for _ in range(20):
        stream(*knocked, RIG)
    mended = photograph(BOXES, RIG)
    assert all(stream(*mended, RIG).alignment.pixels < 1.5 for _ in range(3))
    assert stream(*wall, RIG).alignment.pixels < 0.5
    for _ in range(4):
        stream(*knocked, RIG)
    assert stream(*wall, off(RIG, (1.5, -1, 0))).alignment.pixels == 0


@pytest.mark.parametrize("degrees", [4.5, 7, 12])
def test_beyond_reach_is_an_error_with_lowered_confidence(upsample, shot, degrees):
    result = upsample(shot.color, shot.depth, off(shot.rig, (0, degrees, 0)))
    assert result.alignment.is_lost and "edgesr calibrate" in result.alignment.warning
    assert result.confidence.max() < 0.3


def test_an_unstamped_call_neither_reads_nor_leaves_a_trace():
    upsample, wrong = Upsampler(device="cpu"), off(RIG, (0.5, 0.7, 0))
    boxes, wall = photograph(BOXES, RIG), frames_without_evidence()["bare wall"]
    assert upsample(*boxes, wrong).alignment.pixels > 4
    assert upsample(*wall, wrong, stamp=0).alignment.pixels == 0
    upsample(*boxes, wrong, stamp=1)
    assert upsample(*wall, wrong).alignment.pixels == 0
    assert upsample(*wall, wrong, stamp=2).alignment.pixels > 4
    upsample.reset()
    assert upsample(*wall, wrong, stamp=3).alignment.pixels == 0
    with pytest.raises(InputError, match="in seconds"):
        upsample(*wall, wrong, stamp=float("nan"))


@pytest.mark.parametrize("settings", [{"align": False}, {"sensor": "point"}])
def test_it_acts_only_for_cameras_and_when_asked(settings):
    assert Upsampler(**settings)(*photograph(BOXES, RIG), off(RIG, (1, 0, 0))).alignment is None


def noisy(color, depth, rng):
    color = cv2.GaussianBlur(color, (0, 0), 0.7) + rng.normal(0, 1.5, color.shape)
    return color.clip(0, 255).astype(np.uint8), depth * rng.normal(1, 0.003, depth.shape)


@pytest.mark.parametrize("mark", ["print", "shadow", "tiles"])
@pytest.mark.parametrize("seed", range(4))
def test_strong_lines_beside_faint_outlines_move_no_true_rig(stream, mark, seed):
    rng, scene = np.random.default_rng(seed), [Panel(2.5, (200,) * 3)]
    for left in -0.75, -0.35, 0.05, 0.45:
        z, top = rng.uniform(1.3, 1.9), rng.uniform(-0.4, 0)
        scene.append(Panel(z, (190,) * 3, x=(left, left + 0.28), y=(top, top + 0.35)))
    color, depth = photograph(scene, RIG)
    cartons, (rows, columns) = color[..., 0] == 190, np.indices(color.shape[:2])
    marks = {
        "print": cv2.erode(cartons.view(np.uint8), np.ones((15, 15), np.uint8)) > 0,
        "shadow": np.roll(cartons, (8, 6), (0, 1)) & ~cartons,
        "tiles": ((rows % 37 < 2) | (columns % 37 < 2)) & ~cartons,
    }
    color[marks[mark]] = 200, 50, 40
    for _ in range(3):
        alignment = stream(*noisy(color, depth, rng), RIG).alignment
        assert alignment.pixels < 2 and not alignment.warning


@pytest.mark.parametrize("is_dark", [False, True])
def test_a_correction_fades_without_support_unless_it_is_dark(stream, is_dark):
    wrong, (color, depth) = off(RIG, (1, 0, 0)), frames_without_evidence()["bare wall"]
    learnt = [stream(*photograph(BOXES, RIG), wrong, rate=2) for _ in range(3)][-1].alignment
    color = cv2.circle(color // 10, (99, 99), 12, (255,) * 3, -1) if is_dark else color
    bare = [stream(color, depth, wrong, rate=2).alignment for _ in range(9)]
    assert bare[3].pixels == pytest.approx(learnt.pixels, abs=0.3) and learnt.pixels > 6
    assert bare[-1].pixels == (pytest.approx(learnt.pixels, abs=0.3) if is_dark else 0)
    assert stream(*photograph(BOXES, RIG), wrong, rate=2).alignment.pixels > 6


def test_a_still_camera_keeps_one_correction_while_things_move(stream, shot):
    rng, camera = np.random.default_rng(0), shot.rig.color
    rows, columns = np.indices(camera.shape, np.float32)
    rig, pixels = Rig(camera, camera, np.eye(4)), []
    for n in range(10):
        color, depth = shot.color.copy(), shot.truth.copy()
        cv2.line(depth, (50, 500), (200 + 15 * n, 150), 1.0, 50)
        cv2.line(color, (50, 500), (194 + 15 * n, 150), (60, 60, 70), 46)
        across, down = (8 * way + 2 * smooth_noise(depth.shape, 5, rng) for way in (1, 0))
        depth = cv2.remap(depth, columns + across, rows + down, cv2.INTER_NEAREST)
        pixels.append(
            stream(color, depth * rng.normal(1, 0.002, depth.shape), rig).alignment.pixels
        )
    assert pixels[-1] == pytest.approx(8, abs=2.5) and np.abs(np.diff(pixels[3:])).max() < 0.2


@pytest.mark.parametrize("degrees", [0.1, 0.7])
def test_stuck_colour_neither_drags_nor_guides_the_depth(plain, degrees):
    upsample, color = Upsampler(device="cpu", history=0), photograph(BOXES, RIG)[0]
    for n in range(8):
        depth = photograph(BOXES, off(RIG, (0, n * degrees, 0)))[1]
        result = upsample(None if n == 3 else color, depth, RIG, n / 30)
        assert result.alignment.pixels == 0 and not result.alignment.is_lost
    assert "colour image stays the same" in result.alignment.warning
    np.testing.assert_array_equal(result.depth, plain(None, depth, RIG).depth)


@pytest.mark.parametrize("density", [0.005, 0.02, 0.06])
def test_a_projectors_dots_raise_no_alarm(upsample, shot, density):
    dots = 250 * random_dots(shot.color.shape, density, np.random.default_rng(0))
    infrared = (30 + 0.25 * shot.color[..., 1] + dots).clip(0, 255).astype(np.uint8)
    alignment = upsample(infrared, shot.depth, shot.rig).alignment
    assert alignment.pixels < 2 and not alignment.is_lost


@pytest.mark.parametrize("fault", [((0, 0, 0), (0.3, 0, 0)), ((12, 0, 0), (0, 0, 0))])
def test_a_few_boxes_far_off_raise_the_alarm_but_blank_nothing(fault):
    frame = noisy(*photograph(BOXES, RIG), np.random.default_rng(0))
    result = Upsampler(device="cpu", min_confidence=0.5)(*frame, off(RIG, *fault))
    assert result.alignment.is_lost and result.confidence.max() < 0.3
    assert np.mean(result.depth > 0) > 0.5


@pytest.mark.parametrize("event", ["new settings", "repeated stamp", "focusing"])
def test_what_was_learnt_outlives(event):
    upsample, wrong = Upsampler(device="cpu"), off(RIG, (0.5, 0.7, 0))
    color, depth = photograph(BOXES, RIG)
    learnt = [upsample(color, depth, wrong, n / 30) for n in range(4)][-1].alignment.degrees
    if event == "new settings":
        old, upsample = upsample, Upsampler(device="cpu", voxel_size=0.05, output_scale=0.5)
        upsample.continue_stream(old)
    for n in range(4, 8):
        k = RIG.color.k + 0.02 * n * (event == "focusing") * np.diag([1, 1, 0])
        rig = Rig(Camera(*RIG.color.shape[::-1], k, RIG.color.d), RIG.depth, wrong.depth_to_color)
        result = upsample(None, depth, rig, (n - (event == "repeated stamp")) / 30)
        assert result.alignment.degrees == pytest.approx(learnt, abs=0.05) and learnt > 0.6
