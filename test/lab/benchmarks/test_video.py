import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from recordings import recording, write_bag

from edgesr_ros.lab.benchmarks.suites.video import ALONE, STREAM, steadiness


def tables():
    return [table["rows"] for table in json.loads(Path("report/report.json").read_text())["tables"]]


def test_steadiness_by_hand():
    depths = [np.float32(row) for row in ([9, 9, 9, 9], [1, 1.1, 2, np.nan], [1, 1, 2.02, 1])]
    expected = {"flicker ‰": (100 + 20 / 2.02) / 3, "jumps %": 100 / 3, "blinks %": 25}
    assert steadiness(depths) == pytest.approx(expected, rel=1e-4)


def test_a_stream_is_steadier_and_never_worse_on_a_folder_of_scenes(edgesr):
    disparity = np.tile(np.linspace(60, 80, 240), (180, 1)).astype(np.uint8)
    disparity[30:100, 40:90], disparity[110:160, 130:200] = 120, 150
    Path("scenes/boxes").mkdir(parents=True)
    cv2.imwrite("scenes/boxes/color.png", cv2.applyColorMap(disparity, cv2.COLORMAP_TURBO))
    cv2.imwrite("scenes/boxes/disparity.png", disparity)
    edgesr("benchmark", "video", "scenes", "--report", "report")
    still, changes = tables()
    for camera in "time of flight", "smooth noise":
        alone, stream = still[f"{camera}, {ALONE}"], still[f"{camera}, {STREAM}"]
        assert stream["flicker ‰"] < 0.4 * alone["flicker ‰"]
        assert stream["error mm"] < 0.84 * alone["error mm"]
    assert changes["the last frame of a pan"]["error"] < 0.95  # edges weigh more at this size
    assert len(changes) == 8 and max(row["error"] for row in changes.values()) < 1.1


def test_a_real_stereo_cameras_second_frame_is_steadier(edgesr, data):
    edgesr("benchmark", "video", data / "bags/ros1/realsense_d435.bag", "--report", "report")
    rows = tables()[0]
    assert rows[STREAM]["flicker ‰"] < 0.56 * rows["the input"]["flicker ‰"]


def test_one_frame_is_no_video(edgesr):
    bag = write_bag(Path("in"), recording(1))
    assert "one depth image" in edgesr("benchmark", "video", bag, fails=True)


def test_the_animation_is_small(edgesr):
    edgesr("demo", "--out", "video.webp")
    with Image.open("video.webp") as animation:
        assert animation.n_frames > 30
    assert Path("video.webp").stat().st_size < 600_000
