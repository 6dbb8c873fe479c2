import json
from pathlib import Path

import pytest


def rows(edgesr, suite, folder):
    edgesr("benchmark", suite, folder, "--report", "report")
    return json.loads(Path("report/report.json").read_text())["tables"][0]["rows"]


def test_real_sweeps_keep_their_figures(edgesr, data):
    found = rows(edgesr, "lidar", data / "lidar/kitti_completion")
    nearest, ours = found["nearest return"], found["fast"]
    assert (nearest["mean mm"], nearest["RMS mm"]) == pytest.approx((326, 1178), abs=1)
    assert ours["coverage %"] > 97
    assert ours["mean over nearest"] < 0.75 and ours["RMS over nearest"] < 0.85


def test_every_second_ring_is_held_out_where_there_is_no_truth(edgesr, data):
    found = rows(edgesr, "lidar", data / "lidar/kitti_object")
    assert found["fast"]["coverage %"] > 97 and found["fast"]["mean over nearest"] < 0.6


def test_a_sweep_without_its_files_is_named(edgesr):
    Path("sweeps/a").mkdir(parents=True)
    Path("sweeps/a/points.npy").touch()
    assert "sweeps/a cannot be read" in edgesr("benchmark", "lidar", "sweeps", fails=True)


def test_a_multizone_sensor_beats_plain_enlargement(edgesr, data):
    found = rows(edgesr, "multizone", data / "middlebury/test")
    for name in "error mm", "bad %":
        assert found["fast"][name] < 0.95 * min(
            found[peer][name] for peer in ("nearest", "bilinear")
        )
