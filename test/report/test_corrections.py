import json
import re
from pathlib import Path

import numpy as np
import pytest
from photographs import motorcycle
from recordings import PERIOD, START, image, info, millimetres, read_bag, tf, write_bag

from edgesr_ros.lab.simulation.tof import rigid_transform

FRAMES = 8


@pytest.fixture(scope="module")
def shot():
    return motorcycle()


def bag_turned_by(degrees, shot):
    color, depth, rig, _ = shot
    pose = rigid_transform((0, degrees, 0), (0, 0, 0)) @ rig.depth_to_color
    records = [("/tf_static", START, tf(("color", "depth", pose)))]
    values = millimetres(np.nan_to_num(depth))
    for t in range(START, START + FRAMES * PERIOD, PERIOD):
        records += [
            ("/cam/color/image_raw", t, image(color, "rgb8", t, "color")),
            ("/cam/color/camera_info", t, info(rig.color, t, "color")),
            ("/cam/depth/image_raw", t, image(values, "16UC1", t, "depth")),
            ("/cam/depth/camera_info", t, info(rig.depth, t, "depth")),
        ]
    return write_bag(Path("in"), records)


def test_a_true_calibration_draws_no_complaint(edgesr, shot):
    printed = edgesr("replay", bag_turned_by(0, shot), "out")
    assert float(re.search(r"moved the depth by ([\d.]+) px", printed)[1]) < 1
    assert "calibrate" not in printed


def test_a_lasting_correction_is_given_and_names_the_cure(edgesr, shot):
    printed = edgesr("replay", bag_turned_by(0.5, shot), "out", "--report", "report")
    assert re.search("Warning: The calibration is off.*edgesr calibrate", printed)
    assert "edgesr calibrate" in Path("report/report.html").read_text()
    last = json.loads(Path("report/report.json").read_text())["frames"][-1]
    assert last["correction deg"] == pytest.approx(0.5, abs=0.15)
    assert last["correction px"] == pytest.approx(9, abs=1.5)


@pytest.mark.parametrize("degrees", [0.5, 5])
def test_a_calibrated_preset_gets_another_cure(edgesr, shot, degrees):
    Path("mine.yaml").write_text("calibrated: true")
    bag = bag_turned_by(degrees, shot)
    printed = edgesr("replay", bag, "out", "--camera", "mine.yaml", "--report", "report")
    for text in printed, Path("report/report.html").read_text():
        assert "edgesr calibrate" not in text and "whether the mount has moved" in text


def test_frames_beyond_reach_are_counted_and_still_written(edgesr, shot):
    printed = edgesr("replay", bag_turned_by(5, shot), "out")
    assert re.search(rf"Error in [1-9] of {FRAMES} frames.*edgesr calibrate", printed)
    assert len(read_bag(Path("out"))["/edgesr/depth/image_rect"]) == FRAMES


def test_without_alignment_nothing_is_claimed(edgesr, shot):
    assert "Alignment is off" in edgesr("replay", bag_turned_by(0.5, shot), "out", "--no-align")
