"""Replay of clouds, disparity, rigs without a colour camera, and the RealSense SDK's .db3."""

import json
from pathlib import Path

import numpy as np
import pytest
from analytic import LIDAR_AXES, Panel, beams, directions, make_rig, photograph, returns, sweep
from recordings import (
    PERIOD,
    RIG,
    SCENE,
    START,
    STORE,
    assert_shows_scene,
    cloud,
    compressed,
    disparity,
    file_of,
    header,
    image,
    info,
    message,
    millimetres,
    pixels_of,
    pose,
    read_bag,
    recording,
    tf,
    write_bag,
)
from rosbags import rosbag2
from rosbags.typesys import get_types_from_msg

from edgesr_ros import Rig, read_frames
from edgesr_ros.lab.simulation.tof import rigid_transform

COLOR, DEPTH = photograph(SCENE, RIG)
POINTS = directions(RIG.depth) * DEPTH[..., None]
COLOUR_ONLY = [record for record in recording(1) if "/depth/" not in record[0]]
OUTPUT = "/edgesr/depth/image_rect"


def replayed(edgesr, records, *options):
    printed = edgesr("replay", write_bag(Path("in"), records), "out", *options)
    return {topic: found[0][1] for topic, found in read_bag(Path("out")).items()}, printed


def points_in(content):
    return np.frombuffer(content.data, np.float32).reshape(-1, 3)


@pytest.mark.parametrize("is_lidar", [False, True])
def test_a_cloud_is_found_by_itself_and_gives_obstacles_and_a_report(edgesr, is_lidar):
    points = sweep(SCENE, RIG.depth_to_color, 0.5) @ LIDAR_AXES[:3, :3].T if is_lidar else POINTS
    records = [*COLOUR_ONLY, ("/cam/points", START, cloud(points, START, "depth"))]
    out, printed = replayed(edgesr, records, "--obstacles", "--report", "report")
    assert "on /cam/points" in printed and out[OUTPUT].encoding == "32FC1"
    assert np.nanmedian(pixels_of(out[OUTPUT])[50:70, 70:90]) == pytest.approx(1, abs=0.005)
    assert np.sum(np.abs(points_in(out["/edgesr/obstacles"])[:, 2] - 1) < 0.01) > 100
    assert out["/edgesr/clearing"].width > 100
    verdict = json.loads(Path("report/report.json").read_text())["verdict"]
    assert verdict["input"]["coverage %"] > 50 and verdict["output"]["coverage %"] > 90


def test_a_cloud_is_placed_by_extrinsic_and_read_from_python(edgesr, upsample):
    records = [*COLOUR_ONLY[1:], ("/points", START, cloud(POINTS, START, "elsewhere"))]
    (frame,) = read_frames(write_bag(Path("in"), records), extrinsic=pose(RIG.depth_to_color))
    assert_shows_scene(upsample(*frame).depth)


@pytest.mark.parametrize("options", [(), ("--camera", "livox")])
def test_livoxs_own_type_is_refused_with_the_drivers_setting(edgesr, options):
    kind = "livox_ros_driver2/msg/CustomMsg"
    STORE.register(get_types_from_msg("std_msgs/Header header\nuint64 timebase", kind))
    records = [*COLOUR_ONLY, ("/livox/lidar", START, STORE.types[kind](header(), START))]
    assert "xfer_format" in edgesr(
        "replay", write_bag(Path("in"), records), "out", *options, fails=True
    )


@pytest.mark.parametrize("knows_lidar", [True, False], ids=["by TF", "by extrinsic"])
def test_each_points_own_time_undoes_the_motion(edgesr, knows_lidar):
    """The robot turns by 60 degrees and drives 3 m a second. Its map frame jumps meanwhile."""
    scene, mount = [Panel(6.0), Panel(3.0, x=(-0.5, 0.5))], rigid_transform((0, 0, 0), (0, -0.2, 0))
    seconds, rings = np.linspace(-0.1, 0, 300), np.arange(-20, 20)[:, None]

    def place(t):
        return rigid_transform((0, 60 * t, 0), (0, 0, 3 * t))

    firings = zip(seconds, np.linspace(-40, 40, 300), strict=True)
    points = np.hstack(
        [returns(scene, place(t - 0.02) @ mount, beams(rings, a)) for t, a in firings]
    )
    fields = {axis: (4 * n, "<f4") for n, axis in enumerate(["x", "y", "z", "time"])}
    stamp = START - 20_000_000
    records = [
        *COLOUR_ONLY[1:],
        ("/points", START, cloud(points, stamp, "lidar", None, fields, time=seconds)),
    ]
    records += [("/tf_static", START, tf(("color", "lidar", mount @ LIDAR_AXES)))] * knows_lidar
    for n in range(-10, 4):
        links = ("odom", "color", place(n / 50)), ("map", "odom", place(n > -3))
        records.append(("/tf", START + n * 20_000_000, tf(*links, stamp=START + n * 20_000_000)))
    options = {} if knows_lidar else {"extrinsic": pose(mount @ LIDAR_AXES)}
    (frame,) = read_frames(write_bag(Path("in"), records), **options)
    x, _, z = (frame.depth @ frame.rig.depth_to_color[:3, :3].T).reshape(-1, 3).T
    assert np.minimum(np.abs(z - 3), np.abs(z - 6)).max() < 0.005
    assert np.abs(x[z < 4]).max() == pytest.approx(0.5, abs=0.015)


@pytest.mark.parametrize("where", ["/stereo/camera_info", "/stereo/left/camera_info"])
@pytest.mark.parametrize("has_color", [True, False])
def test_disparity(edgesr, where, has_color):
    left = RIG.color.rectified()
    color, depth = photograph(SCENE, Rig(left, left, np.eye(4)))
    focal = left.k[0, 0]
    records = [
        ("/stereo/disparity", START, disparity(focal * 0.1 / depth, focal, 0.1, START, "left")),
        (where, START, info(RIG.color, START, "left")),
        *[("/stereo/left/image_rect_color", START, image(color, "rgb8", START, "left"))]
        * has_color,
    ]
    assert_shows_scene(pixels_of(replayed(edgesr, records)[0][OUTPUT]))


def assert_is_own_view(out, frame):
    camera, depth = out["/edgesr/depth/camera_info"], pixels_of(out[OUTPUT])
    assert depth.shape == RIG.depth.shape and not camera.d.any()
    assert out[OUTPUT].header.frame_id == frame
    assert camera.k == pytest.approx(RIG.depth.k.ravel(), rel=0.02, abs=0.3)
    rectified = photograph(SCENE, Rig(RIG.color, RIG.depth.rectified(), RIG.depth_to_color))[1]
    metres = depth / (1000 if depth.dtype == np.uint16 else 1)
    assert np.mean(np.abs(metres - rectified) < 0.01) > 0.95


def test_without_a_colour_camera_the_output_is_in_the_depth_cameras_view(edgesr):
    records = [record for record in recording(2) if "/depth/" in record[0]]
    out, printed = replayed(edgesr, records, "--obstacles", "--report", "report")
    assert_is_own_view(out, "depth")
    assert "Wrote 2 frames" in printed and "own view" in printed and "silent" not in printed
    assert out["/edgesr/obstacles"].width > 1000


@pytest.mark.parametrize("source", ["image", "cloud"])
@pytest.mark.parametrize("encoding", ["mono16", "16UC1"])
def test_an_amplitude_image_without_an_info_is_the_guide(edgesr, encoding, source):
    amplitude = (900 / DEPTH**2).astype(np.uint16)
    records = [record for record in recording(1, skew=0) if "/depth/" in record[0]]
    records = records if source == "image" else [("/cloud", START, cloud(POINTS, START, "depth"))]
    for name in "amplitude", "confidence":
        records.append((f"/cam/{name}", START, image(amplitude, encoding, START, "depth")))
    out, printed = replayed(edgesr, records)
    assert "on /cam/amplitude" in printed
    assert_is_own_view(out, "depth")
    guide, depth = pixels_of(out["/edgesr/color/image_rect"]), pixels_of(out[OUTPUT])
    assert np.mean((guide > 128) == (depth < 1.5 * depth.max() / 2.02)) > 0.97


def test_a_cloud_alone_is_seen_from_the_optical_frame_that_tf_has(edgesr):
    base = np.linalg.inv(LIDAR_AXES) @ rigid_transform((-20, 0, 0), (0, -0.5, 0.3))
    records = [("/cloud", START, cloud(POINTS @ base[:3, :3].T + base[:3, 3], START, "base"))]
    bag = write_bag(Path("bare"), records)
    assert "no colour camera" in edgesr("replay", bag, "out", fails=True)
    records.append(("/tf_static", START, tf(("base", "optical", base))))
    assert_is_own_view(replayed(edgesr, records)[0], "optical")


def test_empty_clouds_do_not_end_a_replay_without_colour(edgesr):
    frames = enumerate([np.nan * POINTS, POINTS, POINTS[:0, :0], POINTS])
    records = [("/cloud", START + n, cloud(x, START + n * PERIOD, "depth")) for n, x in frames]
    assert "Wrote 3 frames" in replayed(edgesr, records)[1]


def test_a_guide_that_the_clouds_frame_shows_upside_down_is_left_out(edgesr):
    amplitude = image((900 / DEPTH**2).astype(np.uint16), "mono16", START, "sick")
    points = cloud(POINTS * (-1, -1, 1), START, "sick")
    out, printed = replayed(edgesr, [("/points", START, points), ("/intensity", START, amplitude)])
    assert "amplitude image is left out" in printed and np.nanmin(pixels_of(out[OUTPUT])) > 0.99


def realsense_db3(is_compressed):
    """As librealsense's ros2_writer.cpp writes it, with a depth unit of a tenth of a millimetre."""
    rig = make_rig(size=(160, 120))
    color, depth = photograph(SCENE, rig)
    counts, grey, records = millimetres(10 * depth), color[..., 0], []
    sensor, colour = "/device_0/sensor_0", "/device_0/sensor_1/Color_0"
    texts = {f"{sensor}/option/Depth_Units/value": "0.000100"}
    streams = (f"{sensor}/Depth_0", rig.depth, np.eye(4)), (colour, rig.color, rig.depth_to_color)
    for stream, camera, matrix in streams:
        (fx, _, cx), (_, fy, cy) = camera.k[:2]
        terms, turn, shift = (
            ",".join(f"{x:.6f}" for x in values)
            for values in (np.resize([*camera.d, 0], 5), matrix[:3, :3].T.flat, matrix[:3, 3])
        )
        texts[f"{stream}/camera_info"] = (
            f"width={camera.width};height={camera.height};fx={fx};ppx={cx};fy={fy};ppy={cy};"
            f"model=Inverse Brown Conrady;coeffs={terms}"
        )
        texts[f"{stream}/tf/ref_0"] = f"rotation={turn};translation={shift}"
    records += [(topic, 0, message("std_msgs/String", data=text)) for topic, text in texts.items()]
    if not is_compressed:
        return [
            *records,
            (f"{sensor}/Depth_0/image/data", PERIOD, image(counts, "mono16", PERIOD, "Depth")),
            (f"{colour}/image/data", PERIOD, image(color, "rgb8", PERIOD, "Color")),
        ]
    yuyv = rosbag2.writer.zstd.compress(np.dstack([grey, 128 + 0 * grey]).tobytes())
    png = compressed(bytes(12) + file_of(counts), "16UC1; compressedDepth png", PERIOD, "Depth")
    return [
        *records,
        (f"{sensor}/Depth_0/image/data/compressedDepth", PERIOD, png),
        (
            f"{colour}/image/data/compressed",
            PERIOD,
            compressed(yuyv, "YUYV; zstd; 160x120 step=320", PERIOD, "Color"),
        ),
    ]


@pytest.mark.parametrize("is_compressed", [False, True])
def test_the_realsense_sdks_db3(edgesr, is_compressed):
    file = write_bag(Path("in"), realsense_db3(is_compressed), "SQLITE3") / "in.db3"
    edgesr("replay", file.rename("recording.db3"), "out")
    assert_shows_scene(pixels_of(read_bag(Path("out"))[OUTPUT][0][1]) / 1000)


def test_a_db3_that_the_sdk_itself_converted_reads_as_its_bag(data, tmp_path):
    sdk, bag = pytest.importorskip("pyrealsense2"), data / "bags/ros1/realsense_d435.bag"
    sdk.context().convert_bag_to_db3(str(bag), str(tmp_path / "d435.db3"))
    old, new = (
        next(frame for frame in read_frames(path, max_skew=0.2) if frame.color is not None)
        for path in (bag, tmp_path / "d435.db3")
    )
    np.testing.assert_array_equal(old.depth, new.depth)
    np.testing.assert_array_equal(old.color, new.color)
    np.testing.assert_allclose(old.rig.depth_to_color, new.rig.depth_to_color, atol=1e-5)
    np.testing.assert_allclose(old.rig.color.k, new.rig.color.k, atol=1e-5)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_the_output_can_be_compressed_and_stand_alone(edgesr, storage):
    bag = write_bag(Path("in"), recording(3), storage)
    edgesr("replay", bag, "plain")
    edgesr("replay", bag, "small", "--compress", "--output-only")
    plain, small = read_bag(Path("plain")), read_bag(Path("small"))
    assert small.keys() == {topic for topic in plain if not topic.startswith("/cam/")}
    for (_, ours), (_, theirs) in zip(small[OUTPUT], plain[OUTPUT], strict=True):
        np.testing.assert_array_equal(ours.data, theirs.data)
    sizes = [sum(f.stat().st_size for f in Path(name).iterdir()) for name in ("small", "plain")]
    assert sizes[0] < sizes[1] / 4
