import json
from pathlib import Path

import numpy as np
import pytest
from recordings import pixels_of, read_bag


def means(edgesr, bag, *options):
    edgesr("replay", bag, "out", "--report", "report", *options)
    return json.loads(Path("report/report.json").read_text())["tables"][0]["rows"]["mean"]


@pytest.mark.parametrize(
    ("name", "error", "bad", "flying"), [("tof_vga", 7.05, 1.5, 0.15), ("tof_1280", 7.9, 1.6, 0.3)]
)
def test_accuracy_on_the_tof_bags(edgesr, data, name, error, bad, flying):
    scores = means(edgesr, data / "bags" / name, "--ground-truth", "/ground_truth/depth")
    assert scores["coverage %"] >= 99 and scores["error mm"] <= error
    assert scores["bad %"] <= bad and scores["flying %"] <= flying


@pytest.mark.parametrize("name", ["kinect_v2", "azure_kinect"])
def test_real_depth_edges_lie_on_colour_edges(edgesr, data, name):
    scores = means(edgesr, data / "bags" / name)
    assert scores["correction deg"] < 1 and 40 < scores["filled %"] < 80


def test_the_realsense_sdks_own_recording(edgesr, data):
    bag = data / "bags/ros1/realsense_d435.bag"
    assert "+0.102 s" in edgesr("replay", bag, "out", fails=True)
    assert "Depth_0/tf/0" in edgesr("replay", bag, "out", "--max-skew", 0.15)
    edgesr(
        "replay",
        bag,
        "given",
        "--max-skew",
        0.15,
        "--extrinsic",
        "0.0143113 0.0006023 0.0006108 -0.0000532 0.0064634 0.0051549 0.9999658",
    )
    own, given = (
        pixels_of(read_bag(Path(n))["/edgesr/depth/image_rect"][0][1]) for n in ("out", "given")
    )
    assert (own > 0).mean() > 0.5 and np.isclose(own, given, atol=2).mean() > 0.99
