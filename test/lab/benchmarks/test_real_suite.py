import json
from pathlib import Path

import cv2
import numpy as np
import pytest


@pytest.fixture
def frames(tmp_path):
    """A wall that the camera places 10 mm too far, with a hole over a box."""
    place = tmp_path / "frames" / "wall"
    place.mkdir(parents=True)
    depth, truth = np.full((24, 32), 2010, np.uint16), np.full((48, 64), 2000, np.uint16)
    depth[8:16, 8:16], truth[16:32, 16:32] = 0, 1000
    cv2.imwrite(str(place / "color.jpg"), np.full((48, 64, 3), 99, np.uint8))
    cv2.imwrite(str(place / "depth.png"), depth)
    cv2.imwrite(str(place / "truth.png"), truth)
    return place.parent


def test_only_pixels_under_a_sample_are_scored(edgesr, frames):
    edgesr("benchmark", "real", frames, "--method", "fast", "--report", "report")
    rows = json.loads(Path("report/report.json").read_text())["tables"][0]["rows"]
    assert {"fast", "nearest", "weighted median, 6 spacings"} < rows.keys()
    for row in rows.values():
        assert (row["error mm"], row["bad %"]) == pytest.approx((10, 0), abs=0.1)


@pytest.mark.parametrize("lost", ["color.jpg", "depth.png", "truth.png"])
def test_a_missing_file_is_named(edgesr, frames, lost):
    (frames / "wall" / lost).unlink()
    assert lost in edgesr("benchmark", "real", frames, "--method", "fast", fails=True)


def test_real_stereo_pairs_keep_their_figures(edgesr, data):
    edgesr("benchmark", "real", data / "real/stereo", "--method", "fast", "--report", "report")
    tables = json.loads(Path("report/report.json").read_text())["tables"]
    plain, filled = (table["rows"]["fast"] for table in (tables[0], tables[-1]))
    assert plain["error mm"] < 14.1 and plain["bad %"] < 6.9 and plain["coverage %"] > 99.5
    assert filled["error over the input's"] < 0.57 and filled["coverage %"] > 99.5
    assert filled["right of the sure %"] > 96.5 and filled["sure %"] > 80
