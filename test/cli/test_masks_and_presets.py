"""The files that settings name, in each command that takes them."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from recordings import RIG, pixels_of, read_bag, recording, write_bag, write_calibration

from edgesr_ros import InputError
from edgesr_ros.files.presets import read_preset


@pytest.fixture
def bag(edgesr):
    """With a mask over the box's lower half, and a preset that names it."""
    marks = np.zeros(RIG.color.shape, np.uint8)
    marks[62:, 60:110] = 255
    cv2.imwrite("body.png", marks)
    Path("robot.yaml").write_text("mask: body.png")
    return write_bag(Path("in"), recording())


@pytest.mark.parametrize(
    "command",
    [
        "stages in body.png --camera robot.yaml",
        "stages in body.png --mask body.png",
        "calibrate in body.yaml --camera robot.yaml",
        "calibrate in chain.yaml --color-info chain.yaml#cam0",
        "calibrate in chain.yaml --depth-info ~/chain.yaml",
        "replay in chain.yaml --color-info chain.yaml#cam0",
    ],
)
def test_no_output_replaces_one(edgesr, bag, monkeypatch, command):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    write_calibration(Path("chain.yaml"), RIG.color)
    assert "would destroy" in edgesr(*command.split(), "--overwrite", fails=True)


def test_a_preset_finds_those_beside_it(edgesr, bag):
    Path("robot").mkdir()
    Path("body.png").rename("robot/body.png")
    write_calibration(Path("robot/color.yaml"), RIG.color)
    Path("robot/head.yaml").write_text("mask: body.png\ncolor_info: color.yaml")
    edgesr("replay", bag, "beside", "--camera", "robot/head.yaml")
    cv2.imwrite("body.png", np.zeros(RIG.color.shape, np.uint8))
    edgesr("replay", bag, "here", "--camera", "robot/head.yaml")
    outputs = (read_bag(Path(out))["/edgesr/depth/image_rect"][0][1] for out in ("beside", "here"))
    assert [pixels_of(output)[110, 80] for output in outputs] == [0, 2000]


def test_the_report_does_not_hold_the_mask_against_the_output(edgesr, bag):
    edgesr("replay", bag, "out", "--camera", "robot.yaml", "--report", "report")
    verdict = json.loads(Path("report/report.json").read_text())["verdict"]
    given, output = verdict["input"], verdict["output"]
    assert output["edge offset px"] < 0.2 < given["edge offset px"]
    assert given["coverage %"] < output["coverage %"] < 86


def test_the_stages_end_with_the_body_empty(edgesr, bag):
    edgesr("stages", bag, "plain.png", "--centre", 80, 60)
    edgesr("stages", bag, "masked.png", "--centre", 80, 60, "--camera", "robot.yaml")
    plain, masked = (cv2.imread(name)[-30, -220] for name in ("plain.png", "masked.png"))
    assert masked.max() < 60 < plain.max()


@pytest.mark.parametrize("name", ["align", "history", "max_depth", "method"])
def test_a_setting_without_a_value_is_refused(tmp_path, name):
    (tmp_path / "mine.yaml").write_text(f"mask:\nextrinsic:\n{name}:\n")
    with pytest.raises(InputError, match=f"{name} has no value"):
        read_preset(str(tmp_path / "mine.yaml"))
