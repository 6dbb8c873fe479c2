import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from recordings import pixels_of, read_bag

from edgesr_ros import Rig, Upsampler, read_frames
from edgesr_ros.lab.simulation.tof import rigid_transform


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


def share_on_colour_edges(frame, rig, **settings):
    result = Upsampler(device="cpu", **settings)(frame.color, frame.depth, rig)
    contrast = cv2.morphologyEx(result.color, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    return np.mean(contrast.max(axis=2)[result.edges > 0] > 20)


def a_degree_off(rig):
    return Rig(rig.color, rig.depth, rigid_transform((0.7, 0.7, 0), (0, 0, 0)) @ rig.depth_to_color)


@pytest.mark.parametrize("name", ["kinect_v2", "azure_kinect"])
def test_real_depth_edges_lie_on_colour_edges(data, name):
    frame = next(read_frames(data / "bags" / name))
    assert share_on_colour_edges(frame, frame.rig) > 0.67
    assert share_on_colour_edges(frame, a_degree_off(frame.rig), align=False) < 0.62


def test_align_brings_real_depth_edges_back_onto_colour_edges(data):
    frame = next(read_frames(data / "bags/kinect_v2"))
    assert share_on_colour_edges(frame, a_degree_off(frame.rig)) > 0.67


@pytest.mark.parametrize("name", ["kinect_v2", "azure_kinect"])
def test_real_kinects_replay(edgesr, data, name):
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
        # In full, since a rounded digit tips a few of the repair's decisions.
        "0.014311313629 0.000602306449 0.000610804302 "
        "-0.000053198801 0.006463430700 0.005154853605 0.999965823775",
    )
    own, given = (
        pixels_of(read_bag(Path(n))["/edgesr/depth/image_rect"][0][1]) for n in ("out", "given")
    )
    assert (own > 0).mean() > 0.5 and np.isclose(own, given, atol=2).mean() > 0.99
