import json

import cv2
import numpy as np
import pytest

from edgesr_ros import Upsampler
from edgesr_ros.lab.benchmarks.suites.flat import read_flat_frame, region_scores, summary, tile_kept


@pytest.fixture
def place(tmp_path):
    place = tmp_path / "frames" / "wall"
    place.mkdir(parents=True)
    regions = np.zeros((120, 160), np.uint8)
    regions[20:100, 20:140] = 1
    depth = np.random.default_rng(0).normal(2000, 20, regions.shape)
    cv2.imwrite(str(place / "color.jpg"), np.full((120, 160, 3), 128, np.uint8))
    cv2.imwrite(str(place / "depth.png"), depth.astype(np.uint16))
    cv2.imwrite(str(place / "regions.png"), regions)
    (place / "calibration.yaml").write_text("fx: 200\nfy: 200\ncx: 79.5\ncy: 59.5\n")
    return place


def test_the_scores_of_a_filter_that_halves_and_shifts(place):
    frame = read_flat_frame(place)

    def halved(depth):
        return 1004 + depth / 2

    (scores,) = region_scores(frame, halved(frame.depth))
    assert scores["waviness"] == pytest.approx(0.5, abs=0.01)
    assert scores["drift ‰"] == pytest.approx(2, abs=0.3)
    assert 0.5 < scores["normals"] < 0.8
    assert tile_kept(frame, halved(frame.depth), lambda z: (halved(z), 0)) == pytest.approx(0.5)


def test_a_frame_without_its_focal_length_is_refused(edgesr, place):
    (place / "calibration.yaml").write_text("fx: wide\n")
    assert "needs the numbers fx" in edgesr(
        "benchmark", "flat", place.parent, "--method", "fast", fails=True
    )


def test_the_command_sets_the_product_beside_its_peers(edgesr, place, tmp_path):
    edgesr("benchmark", "flat", place.parent, "--method", "fast", "--report", "report")
    rows = json.loads((tmp_path / "report/report.json").read_text())["tables"][0]["rows"]
    assert rows["fast"]["waviness"] < 0.2 and rows["bilateral filter"]["waviness"] < 1
    assert all(row["time ms"] > 0 for row in rows.values())


def test_real_walls_become_flat_and_low_tiles_stay(data):
    upsample, regions, tiles = Upsampler(device="cpu", align=False), [], []
    for frame in map(read_flat_frame, sorted((data / "real/flat").iterdir())):

        def apply(depth, color=frame.color):
            return upsample(color, depth).depth, 0

        regions += region_scores(frame, output := apply(frame.depth)[0])
        tiles.append(tile_kept(frame, output, apply))
    scores = summary(regions, tiles)
    assert scores["waviness"] <= 0.30 and scores["normals"] <= 0.08
    assert scores["drift ‰"] <= 2 and scores["tile"] >= 0.85
