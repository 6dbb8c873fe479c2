from pathlib import Path

import cv2
import numpy as np
import pytest
from analytic import LIDAR_AXES, photograph, sweep
from recordings import RIG, SCENE, recording, write_bag

from edgesr_ros import CloudRig
from edgesr_ros.core.pipeline import Shot
from edgesr_ros.report.stages import PANEL, stages_picture, trace_last
from edgesr_ros.settings import Settings

SETTINGS = Settings(device="cpu")


def test_the_trace_is_of_the_products_own_result(upsample):
    color, depth = photograph(SCENE, RIG)
    trace = trace_last([Shot(color, depth, RIG, None)], SETTINGS)
    assert np.array_equal(trace.result.depth, upsample(color, depth, RIG).depth, equal_nan=True)
    assert len(trace.sides.w) == len(trace.contested.cells.places) > 0


@pytest.mark.parametrize("value", [np.nan, 2])
def test_a_frame_without_edges_has_a_picture_too(value):
    color, depth = photograph(SCENE, RIG)
    trace = trace_last([Shot(color, np.full_like(depth, value), RIG, None)], SETTINGS)
    assert stages_picture(trace).shape == (3 * PANEL[1] + 6, 4 * PANEL[0] + 9, 3)


def test_every_panel_shows_the_same_outline(edgesr):
    edgesr("stages", write_bag(Path("in"), recording()), "s.png", "--frame", 1, "--centre", 80, 60)
    picture, (width, height) = cv2.imread("s.png").astype(int), PANEL

    def middle_row(panel):
        row, column = divmod(panel - 1, 4)
        return picture[row * (height + 3) + height // 2, column * (width + 3) :][:width].T

    blue, _, red = middle_row(1)
    right_side = np.flatnonzero(red > blue + 50)[-1]
    assert abs(np.flatnonzero(middle_row(10).min(0) == 255)[-1] - right_side) <= 6
    for panel in *range(2, 9), 10, 12:
        blue, _, red = middle_row(panel)
        assert abs(np.flatnonzero(red > blue + 20)[-1] - right_side) <= 10, panel


def test_a_lidars_sweep_has_a_picture_too():
    color, points = photograph(SCENE, RIG)[0], sweep(SCENE, RIG.depth_to_color, 1)
    rig = CloudRig(RIG.color, RIG.depth_to_color @ LIDAR_AXES)
    picture = stages_picture(trace_last([Shot(color, points, rig, None)], SETTINGS))
    assert picture[-PANEL[1] :, -PANEL[0] :].std() > 20


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        ("s.jpg --frame 3", "from 0 to 2"),
        ("s.jpg --centre 160 0", "outside the 160x120"),
        ("s.txt", ".png or .jpg"),
    ],
)
def test_refusals(edgesr, arguments, cure):
    bag = write_bag(Path("in"), recording())
    assert cure in edgesr("stages", bag, *arguments.split(), fails=True)
    assert not list(Path().glob("s.*"))
