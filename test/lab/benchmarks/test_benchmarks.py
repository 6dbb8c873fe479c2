import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from analytic import ground_truth, photograph
from photographs import motorcycle
from recordings import PERIOD, RIG, SCENE, START, file_of, image, millimetres, recording, write_bag

from edgesr_ros import Rig
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.lab.benchmarks import peers, strain
from edgesr_ros.lab.benchmarks.suites import Run, speed
from edgesr_ros.lab.benchmarks.timing import timed
from edgesr_ros.report.document import Report
from edgesr_ros.report.scores import (
    edge_scores,
    level_error,
    rig_scores,
    true_edges,
)
from edgesr_ros.settings import Settings


def tables():
    return [table["rows"] for table in json.loads(Path("report/report.json").read_text())["tables"]]


def test_rig_scores_by_hand():
    truth = np.where(np.arange(40) < 20, 1, 2).astype(np.float32) * np.ones((10, 1), np.float32)
    depth = truth.copy()
    depth[0, 19], depth[1, 19], depth[2, 0], depth[3, 0] = 2, 1.5, 2, np.nan
    scores = rig_scores(depth, truth)
    assert scores["coverage %"] == 99.75
    depth[3, 0] = 1
    assert rig_scores(depth, truth) == pytest.approx(
        {"coverage %": 100, "error mm": 2500 / 400, "bad %": 0.75, "flying %": 0.5}
    )


def test_level_and_edge_scores_by_hand():
    truth = np.uint8([[10, 10, 10, 20, 20, 20, 20, 0]] * 3)
    assert level_error(np.where(truth == 10, np.nan, 20.4), truth) == pytest.approx(30 / 7)
    assert np.array_equal(np.nonzero(true_edges(truth))[1], [2, 2, 2])
    found = np.isin(np.arange(8), [1, 5]) * np.ones((3, 1))
    assert edge_scores(found, truth) == pytest.approx({"precision": 0.5, "recall": 1, "F1": 2 / 3})


def test_demo(edgesr):
    printed = edgesr("demo")
    given, median, ours = (
        np.array(printed.split(row)[1].split()[:3], float)[[0, 2]]
        for row in ("matcher's depth", "weighted median", "edgesr fast")
    )
    assert (ours < (0.5, 0.9) * np.minimum(given, median)).all()  # waviness and error
    assert cv2.imread("edgesr_demo.png").shape[1] > 1400


@pytest.mark.parametrize("suite", ["point", "area"])
def test_both_methods_beat_bicubic_on_a_folder_of_scenes(edgesr, suite):
    shot, view = motorcycle(), np.s_[100:300, 250:500]
    Path("scenes/bike").mkdir(parents=True)
    cv2.imwrite("scenes/bike/color.png", shot.color[view][..., ::-1])
    cv2.imwrite(
        "scenes/bike/disparity.png", (9000 / fill_from_nearest(shot.truth)[view]).astype(np.uint16)
    )
    assert "published" not in edgesr("benchmark", suite, "scenes", "--report", "report")
    errors = tables()[0]
    assert errors["fast"]["x4"] < 0.85 * errors["bicubic"]["x4"]
    if suite == "point":
        assert errors["paper"]["x4"] < 0.85 * errors["bicubic"]["x4"]
        steps = [row["error"] for row in tables()[2].values()]
        assert steps == sorted(steps, reverse=True)


def test_rig_suite_on_any_bag_with_truth(edgesr):
    truth = ground_truth(SCENE, RIG, RIG.color.rectified())[0].astype(np.float32)
    records = recording(2) + [
        ("/truth", t, image(truth, "32FC1", t)) for t in (START, START + PERIOD)
    ]
    edgesr(
        "benchmark",
        "rig",
        write_bag(Path("in"), records),
        "--ground-truth",
        "/truth",
        "--report",
        "report",
    )
    scores = tables()[0]
    assert scores["fast"]["flying %"] == 0 < scores["guided filter"]["flying %"]


def test_peers_agree_with_their_reference_figures(edgesr, data):
    edgesr("benchmark", "rig", data / "bags/tof_vga", "--method", "fast", "--report", "report")
    errors = {name: row["error mm"] for name, row in tables()[0].items() if name != "fast"}
    reference = {
        "splat": 17.2,
        "guided filter": 15.6,
        "fast global smoother": 16.2,
        "weighted median": 11.1,
    }
    assert errors == pytest.approx(reference, rel=0.03)


def test_speed_suite_times_methods_and_stages(edgesr, monkeypatch):
    monkeypatch.setattr(speed, "ROUNDS", 1)
    monkeypatch.setattr(strain, "CALLS", 4)
    monkeypatch.setattr(speed, "timed", lambda work, repeats=1: timed(work))
    bag = write_bag(Path("in"), recording(2))
    edgesr("benchmark", "speed", bag, "--method", "fast", "--report", "report")
    methods, stages, strained, scaling = tables()
    assert {"fast", "weighted median"} <= methods.keys()
    assert list(stages) == list(speed.STAGES.values())
    assert len(strained) == 5 and all(row["value"] > 0 for row in strained.values())
    assert all(row["median ms"] > 0 for row in [*methods.values(), *scaling.values()])


def test_speed_suite_times_a_frame_alone_beside_a_median_of_radius_seven(tmp_path, monkeypatch):
    radii, (color, depth) = [], photograph(SCENE, Rig(RIG.color, RIG.color, np.eye(4)))
    monkeypatch.setattr(speed, "ROUNDS", 1)
    monkeypatch.setattr(strain, "under_strain", lambda *_: {})
    monkeypatch.setattr(peers, "weighted_median", lambda color, z, radius: radii.append(radius))
    (tmp_path / "color.jpg").write_bytes(file_of(color, ".jpg"))
    (tmp_path / "depth.png").write_bytes(file_of(millimetres(depth)))
    speed.run_speed(run := Run(Settings(device="cpu"), ("fast",), Report("", {})), tmp_path)
    assert radii == [7] and run.report.tables[0].rows["fast"]["x weighted median"] > 0
