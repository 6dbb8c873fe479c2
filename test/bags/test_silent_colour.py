"""Replay without colour, and within a budget."""

import json
from pathlib import Path

import numpy as np
import pytest
from recordings import (
    PERIOD,
    RIG,
    START,
    assert_shows_scene,
    header,
    pixels_of,
    read_bag,
    recording,
    stamp_of,
    write_bag,
    write_calibration,
)

from edgesr_ros import read_frames
from edgesr_ros.bags.reader import Bag

COLOR, FRAMES, SKEW = "/cam/color/image_raw", 20, 2_000_000


def lacking(frames, prefix=COLOR):
    return [
        (topic, time, content)
        for topic, time, content in recording(FRAMES)
        if not (topic.startswith(prefix) and (time - START) // PERIOD in frames)
    ]


def replayed(edgesr, records, *options):
    said = edgesr("replay", write_bag(Path("in"), records), "out", "--device", "cpu", *options)
    topics = read_bag(Path("out")).items()
    return said, {t.removeprefix("/edgesr/"): [m for _, m in found] for t, found in topics}


@pytest.mark.parametrize(
    ("silent", "prefix"),
    [
        (range(5, 15), COLOR),
        (range(5, 15), "/cam/color"),
        (range(10, 20), "/cam/color"),
        (range(10), "/cam/color"),
        (range(20), COLOR),
    ],
)
def test_depth_goes_on_under_its_own_stamps(edgesr, silent, prefix):
    said, out = replayed(edgesr, lacking(silent, prefix), "--points", "--obstacles")
    expected = [START + n * PERIOD + SKEW * (n in silent) for n in range(FRAMES)]
    for name in "depth/image_rect", "depth/camera_info", "points", "obstacles", "clearing":
        assert [(stamp_of(m), m.header.frame_id) for m in out[name]] == [
            (stamp, "color") for stamp in expected
        ]
    colored = [stamp_of(m) for m in out.get("color/image_rect", ())]
    assert colored == [stamp for n, stamp in enumerate(expected) if n not in silent]
    assert_shows_scene(pixels_of(out["depth/image_rect"][silent[-1]]) / 1000)
    assert f"{len(silent)} of 20 frames come from depth alone" in said and " -1" not in said


def test_a_bag_without_colour_is_not_read_to_its_end_before_the_first_frame(tmp_path, monkeypatch):
    def decode(bag, record, real=Bag.decode):
        times.append(record.time)
        return real(bag, record)

    times = []
    monkeypatch.setattr(Bag, "decode", decode)
    frames = read_frames(write_bag(tmp_path / "in", lacking(range(FRAMES))))
    next(frames)
    assert max(times) < START + FRAMES // 2 * PERIOD
    assert len(list(frames)) == FRAMES - 1


def test_a_calibration_file_serves_after_colour_ends(edgesr):
    records = [r for r in lacking(range(5, 20)) if r[0] != "/cam/color/camera_info"]
    file = write_calibration(Path("color.yaml"), RIG.color)
    depths = replayed(edgesr, records, "--color-info", file)[1]["depth/image_rect"]
    assert [m.header.frame_id for m in depths] == FRAMES * ["color"]


@pytest.mark.parametrize("silent", [range(3, 20), range(17)])
def test_a_report_leaves_out_the_frames_without_colour(edgesr, silent):
    replayed(edgesr, lacking(silent), "--report", "report")
    report = json.loads(Path("report/report.json").read_text())
    assert [frame["skew ms"] for frame in report["frames"]] == [2, 2, 2]
    assert report["verdict"]["output"]["flicker %"] is not None
    assert "are left out: 17" in Path("report/report.html").read_text()


def test_a_report_without_any_colour_claims_nothing(edgesr):
    replayed(edgesr, lacking(range(20)), "--report", "report")
    assert json.loads(Path("report/report.json").read_text())["verdict"]["gain"] == "unknown"


@pytest.mark.parametrize(
    "records",
    [
        lacking(range(17, 20)),
        lacking([n for n in range(20) if n % 4]),
        lacking([n for n in range(20) if n % 8]),
        [(t, time + 8 * PERIOD * (t == COLOR), m) for t, time, m in recording(FRAMES)],
    ],
    ids=["last frames", "slower", "much slower", "recorded late"],
)
def test_what_is_no_silence(edgesr, records):
    said, out = replayed(edgesr, records)
    assert len(out["depth/image_rect"]) == len(out["color/image_rect"]) == len(out[COLOR])
    assert "depth alone" not in said


def test_max_rate_thins_the_output_only(edgesr):
    said, out = replayed(edgesr, recording(FRAMES), "--max-rate", 2.5)
    assert set(np.diff([stamp_of(m) for m in out["depth/image_rect"]])) == {4 * PERIOD}
    assert len(out[COLOR]) == FRAMES and "Without a partner: 0 colour, 0 depth" in said


def changed(topic, frames, change):
    records = recording(FRAMES)
    for name, time, content in records:
        if name == topic and (time - START) // PERIOD in frames:
            change(content)
    return records


def truncate(image):
    image.data = image.data[:1000]


def jump(image):
    image.header.stamp.sec += 5


@pytest.mark.parametrize(
    ("frames", "change", "cause"),
    [
        (range(5, 15), truncate, "1000 bytes"),
        (range(3), truncate, "1000 bytes"),
        (range(8, 20), jump, "set stamp_offset to 5.0"),
        (range(10), jump, "depth alone"),
    ],
)
def test_obstacles_go_on_while_colour_is_unusable(edgesr, frames, change, cause):
    said, out = replayed(edgesr, changed(COLOR, frames, change), "--obstacles")
    assert len(out["obstacles"]) == FRAMES and all(cloud.width for cloud in out["obstacles"])
    assert len(out["color/image_rect"]) == FRAMES - len(frames) and cause in said


@pytest.mark.parametrize(("change", "cause"), [(truncate, "1000 bytes"), (jump, "stamp_offset")])
def test_colour_that_is_never_usable_is_refused_at_once(edgesr, change, cause):
    bag = write_bag(Path("in"), changed(COLOR, range(FRAMES), change))
    assert cause in edgesr("replay", bag, "out", fails=True)
    assert [path.name for path in Path().iterdir()] == ["in"]


def test_depth_that_repeats_its_stamp_is_told(edgesr):
    def freeze(image):
        image.header = header(START + 9 * PERIOD + SKEW, "depth")

    said, out = replayed(edgesr, changed("/cam/depth/image_raw", range(10, 20), freeze))
    assert len(out["depth/image_rect"]) == 10
    assert "10 of 20 depth images were dropped, as their stamps do not advance" in said
