"""The node when colour fails, beside a costmap, and within a budget."""

import struct
from functools import partial

import cv2
import numpy as np
import pytest
from photographs import motorcycle
from PIL import Image
from recordings import PERIOD, RIG, START, assert_shows_scene, pixels_of, pose, stamp_of

from edgesr_ros.lab.simulation.tof import rigid_transform

sensor_msgs = pytest.importorskip("sensor_msgs.msg", reason="needs ROS 2, or its wheels")
EXTRINSIC = "--extrinsic", *pose(RIG.depth_to_color)
DEPTH, COLOR = "edgesr/depth/image_rect", "edgesr/color/image_rect"


def watch_diagnostics(bench):
    from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus

    def shows(level, text):
        status = reports and reports[-1].status[0]
        return (
            status and status.level == getattr(DiagnosticStatus, level) and text in status.message
        )

    reports = bench.listen("/diagnostics", DiagnosticArray)
    return shows


def hear_more(bench, heard, send, more=3):
    enough = len(heard) + more
    bench.until(lambda: len(heard) >= enough, send)


def test_depth_goes_on_without_colour_and_returns_to_it(bench):
    def is_alone(message):
        return (stamp_of(message) - START) % PERIOD == 2_000_000

    node, shows = bench.start("node", *EXTRINSIC), watch_diagnostics(bench)
    depths, colors = (bench.listen(topic, sensor_msgs.Image) for topic in (DEPTH, COLOR))
    infos = bench.listen("edgesr/depth/camera_info", sensor_msgs.CameraInfo)
    points = bench.listen("edgesr/points", sensor_msgs.PointCloud2)
    # At first its info comes, though no image ever has; later neither does.
    for lacking in 1, 2:
        silent = bench.camera(lambda records, lacking=lacking: records[lacking:])
        bench.until(
            lambda: (
                all(heard and is_alone(heard[-1]) for heard in (depths, infos, points))
                and shows("WARN", "depth alone")
            ),
            silent,
        )
        assert_shows_scene(pixels_of(depths[-1]) / 1000)
        bench.until(lambda: shows("OK", "Publishing") and not is_alone(depths[-1]), bench.camera())
    assert (np.diff([stamp_of(message) for message in depths]) > 0).all()
    assert {message.header.frame_id for message in depths + points} == {"color"}
    assert colors and not any(map(is_alone, colors))
    assert any("[WARN]" in line and "depth alone" in line for line in node.log.splitlines())


def test_obstacles_and_a_mask(bench, tmp_path):
    def cloud():
        return np.frombuffer(clouds[-1].data, "<f4").reshape(-1, 3)

    marks = np.zeros(RIG.color.shape, bool)
    marks[35:85, 45:115] = True
    Image.fromarray(marks).save(tmp_path / "mask.png")
    Image.fromarray(marks[:100]).save(tmp_path / "other.png")
    bench.start("node", *EXTRINSIC, "--edge-margin", 32)
    clouds, send = bench.listen("edgesr/obstacles", sensor_msgs.PointCloud2), bench.camera()
    hear_more(bench, clouds, send)
    first = clouds[-1]
    assert [(f.name, f.offset) for f in first.fields] == [("x", 0), ("y", 4), ("z", 8)]
    assert (first.height, first.width, first.row_step) == (1, len(cloud()), cloud().nbytes)
    assert first.point_step == 12 and first.is_dense and first.header.frame_id == "color"
    assert cloud()[cloud()[:, 2] < 1.5].max(axis=0) == pytest.approx([0.15, 0.1, 1], abs=0.03)
    assert (cloud()[:, 0] / cloud()[:, 2]).max() > 0.6  # the colour's view ends at 0.56

    masks = [("mask", str(tmp_path / name)) for name in ("other.png", "mask.png")]
    refused, *taken = bench.change(*masks, ("voxel_size", 0.1), meanwhile=send)
    assert "must be 160x120" in refused.reason and all(result.successful for result in taken)
    bench.until(lambda: clouds[-1].width < first.width / 10, send)
    assert cloud()[:, 2].min() > 1.9
    assert bench.change(("max_depth", 0.5), meanwhile=send)[0].successful
    bench.until(lambda: clouds[-1].width == 0, send)


def test_images_are_read_only_for_a_listener_and_while_enabled(bench):
    def readers():
        topics = "color/image_raw", "depth/image_raw", "color/camera_info"
        return [bench.publishers[topic].get_subscription_count() for topic in topics]

    node = bench.start("node", *EXTRINSIC, "--output-scale", 0.5)
    shows, send = watch_diagnostics(bench), bench.camera()
    bench.until(lambda: shows("ERROR", "Nothing publishes"))
    bench.until(lambda: shows("OK", "Waiting"), send)
    infos = bench.listen("edgesr/depth/camera_info", sensor_msgs.CameraInfo)
    hear_more(bench, infos, send)
    hear_more(bench, infos, lambda: None, 2)  # as with an info that comes only once
    assert readers() == [0, 0, 1]
    announced = infos[-1]

    heard = []
    listener = bench.node.create_subscription(sensor_msgs.Image, DEPTH, heard.append, 10)
    hear_more(bench, heard, send)
    assert (announced.width, announced.header.frame_id) == (heard[-1].width, "color")
    assert np.array_equal(announced.p, infos[-1].p)

    assert bench.change(("enabled", False), meanwhile=send)[0].successful
    bench.until(lambda: readers() == [0, 0, 1] and shows("OK", "Paused"), send)
    counts, faults = (len(heard), len(infos)), node.log.count("[ERROR]")
    hear_more(bench, bench.heard["/diagnostics"], send)
    assert counts == (len(heard), len(infos)) and shows("OK", "Paused")

    assert bench.change(("max_rate", 2.5), ("enabled", True), meanwhile=send)[1].successful
    hear_more(bench, heard, send, 5)
    assert np.diff([stamp_of(message) for message in heard[-4:]]).min() == 4 * PERIOD
    bench.node.destroy_subscription(listener)
    bench.until(lambda: readers() == [0, 0, 1], send)
    assert node.log.count("[ERROR]") == faults


def test_compressed_outputs_decode_as_image_transport_does(bench):
    def newest(topic, transport):
        """A compressed message and the raw pixels of the same frame."""
        raw = {stamp_of(message): message for message in bench.heard[topic]}
        both = [m for m in bench.heard[f"{topic}/{transport}"] if stamp_of(m) in raw]
        return both and (both[-1], pixels_of(raw[stamp_of(both[-1])]))

    def decoded(message, skipped=0):
        return cv2.imdecode(np.frombuffer(message.data, np.uint8)[skipped:], cv2.IMREAD_UNCHANGED)

    masks = [(f"edgesr/depth/{name}", "compressed") for name in ("edges", "confidence")]
    depth, color = (DEPTH, "compressedDepth"), (COLOR, "compressed")
    for topic, transport in depth, color, *masks:
        bench.listen(topic, sensor_msgs.Image)
        bench.listen(f"{topic}/{transport}", sensor_msgs.CompressedImage)
    bench.start("node", *EXTRINSIC)
    send = bench.camera()
    bench.until(lambda: all(newest(*each) for each in (depth, color, *masks)), send)
    for message, pixels in (newest(*each) for each in masks):
        assert message.format == "mono8; png compressed " and (decoded(message) == pixels).all()
    message, pixels = newest(*color)
    assert message.format == "rgb8; jpeg compressed bgr8"
    assert np.abs(decoded(message)[..., ::-1] - np.int16(pixels)).mean() < 3
    message, pixels = newest(*depth)
    assert message.format == "16UC1; compressedDepth png" and (decoded(message, 12) == pixels).all()

    bench.change(("output_encoding", "32FC1"), meanwhile=send)
    bench.until(lambda: newest(*depth)[0].format == "32FC1; compressedDepth png", send)
    message, pixels = newest(*depth)
    coding, a, b = struct.unpack("<iff", message.data[:12])
    counts = decoded(message, 12)
    assert coding == 0 and np.array_equal(counts == 0, np.isnan(pixels))
    assert np.abs(a / (counts[counts > 0] - b) - pixels[counts > 0]).max() < 1e-4


def test_a_latched_frame_waits_for_the_first_listener(bench):
    from rclpy.qos import DurabilityPolicy, QoSProfile

    node = bench.start("node", *EXTRINSIC)
    bench.until(lambda: "Ready" in node.log)
    bench.camera(qos=QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL))()
    heard = bench.listen(DEPTH, sensor_msgs.Image)
    bench.until(lambda: heard)
    assert_shows_scene(pixels_of(heard[0]) / 1000)


def test_a_listener_is_noticed_without_looking(bench):
    pytest.importorskip("rclpy.event_handler", reason="Humble has no such event")
    from edgesr_ros.node.publisher import publisher_with_match_event

    counts = []
    publisher = publisher_with_match_event(
        bench.node,
        sensor_msgs.Image,
        "a",
        lambda: counts.append(publisher.get_subscription_count()),
    )
    bench.listen("a", sensor_msgs.Image)
    bench.until(lambda: counts)
    assert counts == [1]


def test_a_lazy_driver_and_a_client_that_waits_for_the_info_both_get_going(bench):
    def lazily(records):
        image = bench.publishers.get("color/image_raw")
        return records if image and image.get_subscription_count() else records[::2]

    bench.start("node", *EXTRINSIC)
    infos = bench.listen("edgesr/depth/camera_info", sensor_msgs.CameraInfo)
    bench.until(lambda: infos, bench.camera(lazily))
    assert infos[0].width == RIG.color.width


def test_the_clouds_outlast_bad_colour_and_the_alignment_outlasts_a_change(bench):
    def truncated(records):
        records[0][2].data = records[0][2].data[:1000]
        return records

    def late(records):
        records[0][2].header.stamp.sec += 500
        return records

    def degrees():
        values = {v.key: v.value for v in reports[-1].status[0].values} if reports else {}
        return float(values.get("alignment (degrees)", 0))

    color, depth, rig, _ = motorcycle()
    wrong = pose(rigid_transform((0, 1, 0), (0, 0, 0)) @ rig.depth_to_color)
    bench.start("node", "--extrinsic", *wrong, "--output-scale", 0.5)
    shows, reports = watch_diagnostics(bench), bench.heard["/diagnostics"]
    clouds = [
        bench.listen(f"edgesr/{n}", sensor_msgs.PointCloud2) for n in ("obstacles", "clearing")
    ]
    camera = partial(bench.camera, rig=rig, shot=(color, np.nan_to_num(depth)))
    bench.until(lambda: degrees() > 0.8, camera())
    bench.until(lambda: shows("WARN", "1000 bytes"), camera(truncated))
    assert bench.change(("voxel_size", 0.1), meanwhile=camera(truncated))[0].successful
    bench.until(lambda: shows("WARN", "stamp_offset"), camera(late))
    for heard in clouds:
        hear_more(bench, heard, camera(late))
    assert degrees() > 0.8 and all(heard[-1].width for heard in clouds)
