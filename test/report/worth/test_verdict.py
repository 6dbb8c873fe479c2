import json
import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from analytic import LIDAR_AXES, Panel, ground_truth, photograph, sweep
from recordings import (
    PERIOD,
    RIG,
    SCENE,
    START,
    cloud,
    image,
    info,
    noisy_recording,
    recording,
    tf,
    write_bag,
)

from edgesr_ros.core.methods.align.status import Alignment
from edgesr_ros.messages.calibration import Frame
from edgesr_ros.messages.pairing import ImagePair
from edgesr_ros.report.corrections import Corrections
from edgesr_ros.report.worth.flatness import WAVINESS
from edgesr_ros.report.worth.flicker import FLICKER, JUMPS
from edgesr_ros.report.worth.held_out import HELD_OUT
from edgesr_ros.report.worth.outlines import EDGE, FLYING
from edgesr_ros.report.worth.relief import ERASED
from edgesr_ros.report.worth.samples import COVERAGE, FIGURES, SAMPLED, EvenSample, Figures
from edgesr_ros.report.worth.verdict import Facts, judge

NOTHING = dict.fromkeys(FIGURES, math.nan) | {ERASED: 0.0, COVERAGE: 90.0}
GIVEN = NOTHING | {WAVINESS: 8.0, EDGE: 3.0, FLYING: 8.0, FLICKER: 0.6, JUMPS: 2.0}
GOOD = {EDGE: 1.0, FLYING: 2.0}
TRUE_RIG = [Alignment(is_measured=True)] * 9
MOVED = [Alignment(5, 0.5, 5, 0.5, True)] * 9
SHAKEN = [Alignment(n, is_measured=True) for n in (1, 9, 4, 12)]
LOST, UNMATCHED = [Alignment(is_lost=True)] * 9, [Alignment()] * 9


def verdict(output, alignments=TRUE_RIG, given=GIVEN, is_calibrated=False, **changes):
    corrections = Corrections(is_calibrated)
    for alignment in alignments:
        corrections.add(alignment)
    facts = Facts(Figures(given, given | output), corrections, 10, 33, 2, 3, 1)
    return judge(facts._replace(**changes))


@pytest.mark.parametrize(
    ("output", "gain", "step"),
    [
        (GOOD, "clear", "Launch the node"),
        ({WAVINESS: 1.0}, "clear", "Launch the node"),
        ({EDGE: 1.0}, "unknown", "Look at the pictures"),
        ({EDGE: 1.0, JUMPS: 4.0}, "mixed", "Look at the pictures"),
        (GOOD | {WAVINESS: 1.0, ERASED: 0.3}, "mixed", "magenta"),
        ({EDGE: 2.8, FLYING: 7.5}, "small", "not worth it"),
        ({EDGE: 5.0}, "none", "not worth it"),
        ({FLYING: 0.0, COVERAGE: 50.0}, "mixed", "Look at the pictures"),
        ({FLICKER: 0.2, FLYING: 30.0}, "mixed", "Look at the pictures"),
    ],
)
def test_the_gain_and_its_next_step(output, gain, step):
    found = verdict(output)
    assert found.gain == gain and step in " ".join(found.next_steps)
    assert "this camera" not in " ".join([found.headline, *found.next_steps])


@pytest.mark.parametrize(
    ("changes", "step"),
    [
        ({"alignments": MOVED}, "run `edgesr calibrate`"),
        ({"alignments": [Alignment(5, 0.5, 0, 0, True)]}, "run `edgesr calibrate`"),
        ({"alignments": LOST}, "run `edgesr calibrate`"),
        ({"alignments": UNMATCHED}, "Check the calibration"),
        ({"alignments": SHAKEN}, "Synchronise"),
        ({"spacing": 1}, "another topic"),
        ({"time": 100}, "`output_scale` 0.5"),
    ],
)
def test_each_fault_names_its_cure_alone(changes, step):
    (found,) = verdict(GOOD, **changes).next_steps
    assert step in found


@pytest.mark.parametrize("alignments", [MOVED, MOVED + TRUE_RIG[:5], SHAKEN])
def test_a_correction_that_only_the_colour_vouches_for_earns_no_praise(alignments):
    found = verdict(GOOD | {WAVINESS: 1.0}, alignments)
    assert found.gain == "unknown" and "edges closer" not in found.headline
    assert "flatter surfaces" in found.headline


def test_flat_surfaces_alone_can_show_a_gain_but_not_the_lack_of_one():
    wall = NOTHING | {WAVINESS: 8.0}
    assert verdict({WAVINESS: 1.0}, given=wall).gain == "clear"
    found = verdict({}, given=wall)
    assert found.gain == "unknown" and "objects that stand before a wall" in found.next_steps[0]


def test_steadier_outlines_vouch_for_a_correction_that_varies():
    assert verdict(GOOD | {JUMPS: 0.5}, SHAKEN).gain == "clear"
    assert verdict(GOOD | {JUMPS: 0.5}, MOVED).gain == "unknown"


@pytest.mark.parametrize("output", [{}, {EDGE: 5.0}])
def test_nothing_is_dismissed_while_alignment_matches_no_frame(output):
    found = verdict(output, UNMATCHED)
    assert found.gain == "unknown" and "calibration" in found.headline
    assert "not worth it" not in " ".join(found.next_steps)


@pytest.mark.parametrize("alignments", [MOVED, LOST, UNMATCHED, SHAKEN])
def test_a_calibrated_preset_is_not_sent_back_to_calibrate(alignments):
    assert "edgesr calibrate" in " ".join(verdict(GOOD, alignments).next_steps)
    steps = verdict(GOOD, alignments, is_calibrated=True).next_steps
    assert steps and "edgesr calibrate" not in " ".join(steps)


@pytest.mark.parametrize("alignments", [[], UNMATCHED])
def test_praise_says_that_the_calibration_is_unchecked(alignments):
    found = verdict(GOOD, alignments)
    assert "unchecked" in found.headline and "calibration" in found.next_steps[0]


def test_a_loss_names_the_setting_that_may_cause_it():
    assert "`edge_margin`" in verdict({EDGE: 5.0}, emptying=["edge_margin"]).next_steps[0]


def test_a_camera_is_not_dismissed_before_its_flicker_is_known():
    first, last = verdict({}, given=GIVEN | {FLICKER: math.nan}).next_steps
    assert "Record ten seconds" in first and last.startswith("Failing that")


def test_what_was_not_measured_is_not_claimed():
    found = verdict({}, given=NOTHING, period=math.nan)
    assert found.gain == "unknown" and "nan" not in " ".join(found.findings)
    assert sum("cannot be" in sentence for sentence in found.findings) == 5


@pytest.mark.parametrize("count", [1, 9, 100, 5000])
def test_a_long_recording_keeps_few_frames_from_all_over(count):
    frame, even = Frame(None, None, RIG, "", ImagePair(None, None, 0, 0, 0)), EvenSample()
    for number in range(count):
        even.add(number, frame, SimpleNamespace(color=None))
    numbers = [sample.number for sample in even.samples]
    assert len(numbers) == min(count, SAMPLED) and numbers[-1] == count - 1
    assert np.diff(numbers).max(initial=0) <= count / 3
    for sample in even.samples[1:]:
        assert sample.earlier.number == sample.number - 1 and sample.earlier.earlier is None


def replayed(edgesr, records, *options):
    printed = edgesr(
        "replay", write_bag(Path("in"), records), "out", "--report", "report", *options
    )
    found = json.loads(Path("report/report.json").read_text())["verdict"]
    assert found["headline"] in printed
    return found


def test_a_coarse_camera_gains(edgesr):
    found = replayed(edgesr, noisy_recording())
    assert found["gain"] == "clear" and found["output"][EDGE] < found["input"][EDGE]


def test_a_lidar_is_judged_at_returns_that_it_did_not_see(edgesr):
    wall = Panel(2.0, tilt=0.8)
    color, _ = photograph([wall], RIG)
    points = sweep([wall], RIG.depth_to_color, 0.5)
    records = [
        ("/tf_static", START, tf(("color", "lidar", RIG.depth_to_color @ LIDAR_AXES))),
        ("/cam/image_raw", START, image(color, "rgb8", START, "color")),
        ("/cam/camera_info", START, info(RIG.color, START, "color")),
        (
            "/points",
            START,
            cloud(np.random.default_rng(0).permutation(points.reshape(-1, 3)), START, "lidar"),
        ),
    ]
    found = replayed(edgesr, records)
    assert found["output"][HELD_OUT] < found["input"][HELD_OUT] / 2


def test_the_stairs_of_a_slanted_walls_registration_are_no_waves(edgesr):
    shot = photograph([Panel(2.0, tilt=1)], RIG)
    found = replayed(edgesr, recording(shot=shot))
    assert found["input"][WAVINESS] < 0.5 and found["gain"] != "clear"


@pytest.mark.parametrize("limit", [("--min-depth", 1.5), ("--max-depth", 1.5)])
def test_what_the_user_leaves_out_is_no_loss(edgesr, limit):
    assert replayed(edgesr, noisy_recording(), *limit)["gain"] not in ("mixed", "none")


def test_empty_depth_is_not_blamed_on_the_calibration(edgesr):
    color, depth = photograph(SCENE, RIG)
    found = replayed(edgesr, recording(shot=(color, 0 * depth)))
    assert "no depth" in found["headline"] and "calibrate" not in " ".join(found["next_steps"])


def test_depth_that_is_sharp_already_does_not(edgesr):
    camera = RIG.color.rectified()
    depth = ground_truth(SCENE, RIG, camera)[0].astype(np.float32)
    color = np.where(depth < 1.5, 200, 60).astype(np.uint8)
    records = []
    for t in range(START, START + 3 * PERIOD, PERIOD):
        for name, pixels, encoding in ("color", color, "mono8"), ("depth", depth, "32FC1"):
            records.append((f"/{name}/image_raw", t, image(pixels, encoding, t, "camera")))
            records.append((f"/{name}/camera_info", t, info(camera, t, "camera")))
    found = replayed(edgesr, records)
    assert found["gain"] == "small" and "gain is small" in found["headline"]
    assert "not worth it" in found["next_steps"][-1]
