import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from analytic import make_rig, photograph
from recordings import (
    PERIOD,
    RIG,
    SCENE,
    START,
    assert_shows_scene,
    image,
    message,
    millimetres,
    pixels_of,
    pose,
    read_bag,
    recording,
    stamp_of,
    write_bag,
    write_calibration,
)

from edgesr_ros.bags.writer import BagWriter
from edgesr_ros.messages.calibration import CalibrationStore

DEPTH = "/edgesr/depth/image_rect"


def without(records, *topics):
    return [record for record in records if record[0] not in topics]


def test_output_holds_the_five_topics_and_all_the_others(edgesr, upsample):
    records = [*recording(), ("/note", START + 5, message("std_msgs/String", data="hello"))]
    assert "Wrote 3 frames" in edgesr(
        "replay", write_bag(Path("in"), records), "out", "--device", "cpu"
    )
    out = read_bag(Path("out"))
    assert out["/note"][0][1].data == "hello" and len(out["/cam/depth/image_raw"]) == 3
    for name in (
        "depth/image_rect",
        "depth/camera_info",
        "depth/edges",
        "color/image_rect",
        "color/camera_info",
    ):
        found = [(time, stamp_of(m), m.header.frame_id) for time, m in out[f"/edgesr/{name}"]]
        assert found == [
            (t + 2_000_000, t, "color") for t in range(START, START + 3 * PERIOD, PERIOD)
        ]

    color, depth = photograph(SCENE, RIG)
    expected = upsample(color, millimetres(depth), RIG)
    assert out[DEPTH][0][1].encoding == "16UC1"
    assert np.abs(pixels_of(out[DEPTH][0][1]) - 1000 * np.nan_to_num(expected.depth)).max() < 0.51
    assert np.array_equal(pixels_of(out["/edgesr/color/image_rect"][0][1]), expected.color)
    camera = out["/edgesr/depth/camera_info"][0][1]
    assert np.array_equal(camera.p.reshape(3, 4), np.pad(RIG.color.k, ((0, 0), (0, 1))))
    assert np.array_equal(camera.k, RIG.color.k.ravel()) and not camera.d.any()
    assert np.array_equal(camera.r, np.eye(3).ravel())


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("SQLITE3", "NONE"), ("SQLITE3", "FILE"), ("MCAP", "MESSAGE"), ("MCAP", "STORAGE")],
)
def test_any_storage_gives_a_bag_that_humble_can_play(edgesr, storage, compression):
    edgesr("replay", write_bag(Path("in"), recording(), storage, compression, version=9), "out")
    metadata = yaml.safe_load(Path("out/metadata.yaml").read_text())["rosbag2_bagfile_information"]
    topics = {
        t["topic_metadata"]["name"]: t["topic_metadata"]
        for t in metadata["topics_with_message_count"]
    }
    assert (metadata["version"], metadata["storage_identifier"]) == (8, storage.lower())
    assert yaml.safe_load(topics["/tf_static"]["offered_qos_profiles"])[0]["durability"] == 1
    assert_shows_scene(pixels_of(read_bag(Path("out"))[DEPTH][2][1]) / 1000)


def test_a_bare_file_and_a_split_bag_without_metadata(edgesr):
    Path("split").mkdir()
    for part in (2, 10):
        bag = write_bag(Path(f"part_{part}"), recording(start=START + part * 3 * PERIOD))
        (bag / f"{bag}.mcap").rename(f"split/{bag}.mcap")
    assert "Wrote 3 frames" in edgesr("replay", "split/part_2.mcap", "one")
    assert "Wrote 6 frames" in edgesr("replay", "split", "both")


def test_a_humble_bag_without_definitions_keeps_its_unknown_topics(edgesr):
    import sqlite3

    write_bag(
        Path("in"), [*recording(), ("/mine", START, message("std_msgs/Bool", data=True))], "SQLITE3"
    )
    with sqlite3.connect("in/in.db3") as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;"
            "UPDATE topics SET type = 'my_msgs/msg/Flag' WHERE name = '/mine'"
        )
    edgesr("replay", "in/in.db3", "out")
    with sqlite3.connect("out/out.db3") as database:
        query = "SELECT type, data FROM topics t, messages ON topic_id = t.id AND name = '/mine'"
        assert database.execute(query).fetchall() == [("my_msgs/msg/Flag", b"\0\1\0\0\1")]


def test_calibration_that_changes_applies_from_its_own_frame(edgesr):
    larger = make_rig(4, (200, 150))
    later = without(recording(2, larger, START + 2 * PERIOD), "/tf_static")
    edgesr("replay", write_bag(Path("in"), recording(2) + later), "out")
    depths = [pixels_of(content) / 1000 for _, content in read_bag(Path("out"))[DEPTH]]
    assert [depth.shape[1] for depth in depths] == [160, 160, 200, 200]
    for depth in depths:
        assert_shows_scene(depth)


def test_files_and_an_extrinsic_replace_the_topics(edgesr):
    bare = without(recording(), "/tf_static", "/cam/color/camera_info", "/cam/depth/camera_info")
    edgesr(
        "replay", write_bag(Path("in"), bare), "out", "--output-encoding", "32FC1", "--points",
        "--color-info", write_calibration(Path("color.yaml"), RIG.color),
        "--depth-info", write_calibration(Path("depth.yaml"), RIG.depth),
        "--extrinsic", *pose(RIG.depth_to_color),
    )  # fmt: skip
    out = read_bag(Path("out"))
    assert_shows_scene(depth := pixels_of(out[DEPTH][0][1]))
    points = out["/edgesr/points"][0][1].data.reshape(120, 160, 16)
    assert np.array_equal(points.view(np.float32)[..., 2], depth, equal_nan=True)
    assert points[60, 80, 12:15].tolist() == [40, 70, 210]


def test_two_cameras_must_be_chosen_between(edgesr):
    second = [
        (topic.replace("/cam/depth", "/other"), *rest)
        for topic, *rest in recording()
        if "depth" in topic
    ]
    bag = write_bag(Path("in"), recording() + second)
    assert "--depth-topic from /cam/depth/image_raw, /other/image_raw" in edgesr(
        "replay", bag, "out", fails=True
    )
    assert "3 depth images on /other/image_raw" in edgesr(
        "replay", bag, "out", "--depth-topic", "/other/image_raw"
    )


def test_an_output_can_be_replayed_again(edgesr):
    edgesr("replay", write_bag(Path("in"), recording()), "once")
    assert "Not carried over, as the new output replaces it: /edgesr/" in edgesr(
        "replay", "once", "twice"
    )
    assert len(read_bag(Path("twice"))[DEPTH]) == 3


def with_encoding(encoding):
    records = recording()
    for topic, _, content in records:
        if topic == "/cam/color/image_raw":
            content.encoding = encoding
    return records


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        (without(recording(), "/tf_static"), "No transform leads from 'depth' to 'color'"),
        (
            without(recording(), "/cam/depth/camera_info"),
            "no camera info beside /cam/depth/image_raw",
        ),
        (without(recording(), "/cam/depth/image_raw"), "no 16UC1"),
        (recording(1, skew=PERIOD), "+0.100 s"),
        (with_encoding("hsv8"), "'hsv8' is not supported"),
        (with_encoding("rgba8"), "bytes"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(edgesr, records, cause):
    printed = edgesr("replay", write_bag(Path("in"), records), "out", fails=True)
    assert cause in printed and len(printed.splitlines()) == 1
    assert os.listdir() == ["in"]  # noqa: PTH208


@pytest.mark.parametrize("name", ["junk.mcap", "junk.db3", "junk.bag", "junk.txt"])
def test_an_unreadable_bag_is_named(edgesr, name):
    Path(name).write_bytes(b"not a bag" * 100)
    assert f"Cannot read the bag {name}" in edgesr("replay", name, "out", fails=True)


def test_a_full_disk_is_a_clear_error(edgesr, monkeypatch):
    monkeypatch.setattr(BagWriter, "write", lambda *_: Path("/dev/full").write_bytes(b"x"))
    printed = edgesr("replay", write_bag(Path("in"), recording()), "out", fails=True)
    assert "No space left" in printed and os.listdir() == ["in"]  # noqa: PTH208


def test_report_keeps_a_bags_name_as_text(edgesr):
    truth = np.full((120, 160), 2000, np.uint16)
    records = recording(30) + [
        ("/truth", t, image(truth, "16UC1", t)) for t in range(START, START + 30 * PERIOD, PERIOD)
    ]
    printed = edgesr(
        "replay",
        write_bag(Path("<b>in"), records),
        "out",
        "--ground-truth",
        "/truth",
        "--report",
        "report",
    )
    page = Path("report/report.html").read_text()
    assert "flying %" in printed and "&lt;b&gt;in" in page and "<b>" not in page
    assert 5 < page.count("data:image/jpeg") <= 12
    assert len(json.loads(Path("report/report.json").read_text())["frames"]) == 30


def test_losses_and_cautions_are_told_once(edgesr, monkeypatch):
    locate = CalibrationStore.locate
    monkeypatch.setattr(
        CalibrationStore,
        "locate",
        lambda self, pair: replace(locate(self, pair), cautions=(f"Odd by {pair.stamp}.",)),
    )
    records = recording(10)
    depths = [content for topic, _, content in records if topic == "/cam/depth/image_raw"]
    depths[0].data[:] = 0
    colors = [record for record in records if record[0] == "/cam/color/image_raw"]
    bag = write_bag(Path("in"), without(records, "/cam/color/image_raw") + colors[::3])
    printed = edgesr("replay", bag, "out", "--depth-unit", 0.04)
    for text in ("Odd by", "1 of 4 frames are empty", "beyond 65.5 m", "60 % of the depth images"):
        assert printed.count(text) == 1


def test_a_good_bag_gets_no_warning(edgesr):
    assert edgesr("replay", write_bag(Path("in"), recording()), "out").startswith("Wrote")


def realsense_recording():
    """Its own unit is 0.1 mm, and it holds topics that ROS 2 cannot name."""
    names = {
        "/cam/color/image_raw": "/device_0/sensor_1/Color_0/image/data",
        "/cam/color/camera_info": "/device_0/sensor_1/Color_0/info/camera_info",
        "/cam/depth/image_raw": "/device_0/sensor_0/Depth_0/image/data",
        "/cam/depth/camera_info": "/device_0/sensor_0/Depth_0/info/camera_info",
    }
    unit = message("std_msgs/Float32", data=0.0001)
    return [
        ("/device_0/sensor_0/option/Depth Units/value", START, unit),
        ("/truth", START, image(np.ones((120, 160), np.uint16), "16UC1", 5)),
        *((names.get(topic, topic), *rest) for topic, *rest in recording(1)),
    ]


@pytest.mark.parametrize(
    ("options", "wall"),
    [((), 200), (("--depth-unit", 0.001), 2000), (("--camera", "mm.yaml"), 2000)],
)
def test_a_chosen_unit_beats_the_recordings(edgesr, options, wall):
    Path("mm.yaml").write_text("depth_unit: 0.001")
    edgesr("replay", write_bag(Path("in"), realsense_recording()), "out", *options)
    assert pixels_of(read_bag(Path("out"))[DEPTH][0][1]).max() == pytest.approx(wall, rel=0.01)


def test_an_error_is_not_buried_under_topic_names(edgesr):
    bag = write_bag(Path("in"), realsense_recording())
    assert "Depth Units" in edgesr("replay", bag, "out")
    printed = edgesr("replay", bag, "scored", "--ground-truth", "/truth", fails=True)
    assert "no scores" in printed and "Depth Units" not in printed
