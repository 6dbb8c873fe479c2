import json
from pathlib import Path

import cv2
import numpy as np
from photographs import motorcycle

from edgesr_ros.lab.benchmarks.suites import alignment


def tables():
    return [table["rows"] for table in json.loads(Path("report/report.json").read_text())["tables"]]


def test_scenes_show_what_a_fault_costs_with_and_without_align(edgesr, monkeypatch):
    fault = "1 degree and 5 mm off"
    monkeypatch.setattr(alignment, "FAULTS", {k: alignment.FAULTS[k] for k in ("no fault", fault)})
    shot = motorcycle()
    Path("scenes/one").mkdir(parents=True)
    cv2.imwrite("scenes/one/color.png", shot.color[..., ::-1])
    cv2.imwrite("scenes/one/disparity.png", np.nan_to_num(2e4 / shot.truth).astype(np.uint16))
    edgesr("benchmark", "alignment", "scenes", "--report", "report")
    aligned, plain = tables()
    assert plain["no fault"]["x error"] == 1
    assert aligned[fault]["x error"] < 1.4 and plain[fault]["x error"] > 2


def test_a_real_sequence_comes_out_alike_when_its_depth_is_moved(edgesr, data):
    source, folder = data / "sequences/tum_fr1_xyz", Path("fr1")
    folder.mkdir()
    for name in "rgb", "depth", "groundtruth.txt", "depth.txt":
        (folder / name).symlink_to(source / name)
    (folder / "rgb.txt").write_text("\n".join((source / "rgb.txt").read_text().split("\n")[:18]))
    edgesr("benchmark", "alignment", folder, "--report", "report")
    (rows,) = tables()
    assert (
        rows["with align"]["pixels that differ %"] < 1.2 < rows["without"]["pixels that differ %"]
    )
