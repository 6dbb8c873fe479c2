"""Each preset, on messages shaped as its driver sends them."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from analytic import LIDAR_AXES, directions, photograph, sweep
from recordings import (
    PERIOD,
    RIG,
    SCENE,
    START,
    assert_shows_scene,
    cloud,
    compressed,
    file_of,
    image,
    info,
    millimetres,
    pixels_of,
    read_bag,
    stamp_of,
    tf,
    write_bag,
)

from edgesr_ros import Camera, InputError, Rig
from edgesr_ros.files.presets import Preset, config_folder, read_preset

EIGHT_TERMS = Camera(
    160, 120, RIG.color.k, [0.4, -0.1, 0.001, 0, 0.02, 0.35, -0.05, 0.01], "rational_polynomial"
)
REGISTERED = Rig(RIG.color, RIG.color, np.eye(4))


def stream(topic, content, camera_info):
    return [(topic, content), (f"{topic.rpartition('/')[0]}/camera_info", camera_info)]


def kinect_v1(t):
    rig = Rig(RIG.color, RIG.depth, np.eye(4) - 0.025 * np.eye(4, k=3))
    color, depth = photograph(SCENE, rig)
    return [
        *stream(
            "/image_raw",
            image(color, "rgb8", 0),
            info(rig.color, 0, "kinect_rgb", distortion_model=""),
        ),
        *stream(
            "/depth/image_raw",
            image(millimetres(depth), "16UC1", t, "kinect_depth"),
            info(rig.depth, t),
        ),
    ]


def kinect_v2(t):
    color, depth = photograph(SCENE, RIG)
    jpeg = compressed(file_of(color[..., ::-1], ".jpg"), "bgr8; jpeg compressed bgr8", t, "rgb")
    tiff = compressed(file_of(millimetres(depth), ".tiff"), "16UC1; tiff compressed", t, "ir")
    return [
        ("/tf_static", tf(("link", "rgb", np.eye(4)), ("rgb", "ir", RIG.depth_to_color))),
        ("/kinect2/hd/image_color/compressed", jpeg),
        ("/kinect2/sd/image_depth/compressed", tiff),
        ("/kinect2/hd/camera_info", info(RIG.color, t)),
        ("/kinect2/sd/camera_info", info(RIG.depth, t)),
    ]


def kinect_v1_launched(t):
    return [(f"/kinect{topic}", content) for topic, content in kinect_v1(t)]


def kinect_v2_shifted(t):
    """Only the rectified depth is corrected by the calibration's depthShift."""
    rig = Rig(RIG.color, RIG.depth.rectified(), RIG.depth_to_color)
    right = millimetres(photograph(SCENE, rig)[1])
    return [
        *(record for record in kinect_v2(t) if "image_depth" not in record[0]),
        ("/kinect2/sd/image_depth", image(right + 200, "16UC1", t, "ir")),
        ("/kinect2/sd/image_depth_rect", image(right, "16UC1", t, "ir")),
    ]


def kinect_v2_uncalibrated(t):
    """The bridge publishes the identity. Its calibrations give a translation of -52 mm in x."""
    rig = Rig(RIG.color, RIG.depth, np.eye(4) - 0.052 * np.eye(4, k=3))
    depth = millimetres(photograph(SCENE, rig)[1])
    return [
        ("/tf_static", tf(("rgb", "ir", np.eye(4)))),
        *(record for record in kinect_v2(t)[1:] if "image_depth" not in record[0]),
        ("/kinect2/sd/image_depth", image(depth, "16UC1", t, "ir")),
    ]


def azure_kinect(t):
    color, depth = photograph(SCENE, Rig(EIGHT_TERMS, RIG.depth, RIG.depth_to_color))
    depth[:3] = 0
    return [
        (
            "/tf_static",
            tf(("depth_camera_link", "rgb_camera_link", np.linalg.inv(RIG.depth_to_color))),
        ),
        *stream(
            "/rgb/image_raw",
            image(cv2.cvtColor(color, cv2.COLOR_RGB2BGRA), "bgra8", t, "rgb_camera_link"),
            info(EIGHT_TERMS, t),
        ),
        *stream(
            "/depth/image_raw",
            image(depth, "32FC1", t + 300_000, "depth_camera_link"),
            info(RIG.depth, t),
        ),
    ]


def orbbec(t):
    color, depth = photograph(SCENE, Rig(EIGHT_TERMS, RIG.depth, RIG.depth_to_color))
    return [
        ("/tf", tf(("color", "depth", RIG.depth_to_color), stamp=t)),
        *stream(
            "/camera/color/image_raw",
            image(color, "rgb8", t, "color"),
            info(EIGHT_TERMS, t, distortion_model="plumb_bob"),
        ),
        *stream(
            "/camera/depth/image_raw",
            image(millimetres(depth), "16UC1", t, "depth"),
            info(RIG.depth, t),
        ),
    ]


def realsense(t):
    rig = Rig(RIG.color, RIG.color.rectified().resized(140, 105), RIG.depth_to_color)
    color, depth = photograph(SCENE, rig)
    return [
        ("/tf_static", tf(("link", "color", np.eye(4)), ("link", "depth", rig.depth_to_color))),
        *stream(
            "/camera/camera/color/image_raw", image(color, "rgb8", t, "color"), info(rig.color, t)
        ),
        *stream(
            "/camera/camera/depth/image_rect_raw",
            image(millimetres(depth), "16UC1", t + 9_000_000, "depth"),
            info(rig.depth, t),
        ),
    ]


def oak(t):
    color, depth = photograph(SCENE, REGISTERED)
    return [
        *stream(
            "/oak/rgb/image_raw", image(color[..., ::-1], "bgr8", t, "rgb"), info(RIG.color, t)
        ),
        *stream(
            "/oak/stereo/image_raw",
            image(millimetres(depth), "16UC1", t, "rgb"),
            info(RIG.color, t),
        ),
    ]


def ifm(t):
    color, depth = photograph(SCENE, RIG)
    distance = (depth * np.linalg.norm(directions(RIG.depth), axis=2)).astype(np.float32)
    return [
        ("/tf_static", tf(("base", "2d", np.eye(4)), ("base", "3d", RIG.depth_to_color))),
        *stream(
            "/ifm3d/camera_2d/rgb",
            compressed(file_of(color[..., ::-1], ".jpg"), "jpeg", t, "2d"),
            info(RIG.color, t),
        ),
        *stream("/ifm3d/camera_3d/distance", image(distance, "32FC1", t, "3d"), info(RIG.depth, t)),
    ]


def gazebo(t):
    color, depth = photograph(SCENE, REGISTERED)
    depth[:3], depth[-3:] = np.inf, -np.inf
    return [
        *stream(
            "/rgbd_camera/image",
            image(color, "rgb8", t - START, "sensor"),
            info(RIG.color, t - START),
        ),
        ("/rgbd_camera/depth_image", image(depth, "32FC1", t - START, "sensor")),
    ]


def zed(t, color_topic="rgb/color/rect/image"):
    """Its images are rectified, whatever lens their info may name."""
    pinhole, frame = RIG.color.rectified(), "zed_left_camera_frame_optical"
    color, depth = photograph(SCENE, Rig(pinhole, pinhole, np.eye(4)))
    bgra, calibration = cv2.cvtColor(color, cv2.COLOR_RGB2BGRA), info(RIG.color, t, frame)
    return [
        *stream(f"/zed/zed_node/{color_topic}", image(bgra, "bgra8", t, frame), calibration),
        *stream(
            "/zed/zed_node/depth/depth_registered", image(depth, "32FC1", t, frame), calibration
        ),
    ]


def zed_before_5_1(t):
    return zed(t, "rgb/image_rect_color")


def zivid(t):
    (color, depth), frame = photograph(SCENE, REGISTERED), "zivid_optical_frame"
    rgba, calibration = cv2.cvtColor(color, cv2.COLOR_RGB2RGBA), info(RIG.color, t, frame)
    return [
        *stream("/color/image_color", image(rgba, "rgba8", t, frame), calibration),
        *stream("/depth/image", image(depth, "32FC1", t, frame), calibration),
        *stream("/snr/image", image(40 + 0 * depth, "32FC1", t, frame), calibration),
    ]


def blaze(t):
    pinhole, node = RIG.color.rectified(), "/my_blaze/pylon_ros2_camera_node/blaze"
    color, depth = photograph(SCENE, Rig(pinhole, pinhole, np.eye(4)))
    points = directions(pinhole) * depth[..., None]
    return [
        (f"{node}_intensity", image(color[..., 0] * np.uint16(257), "mono16", t, "pylon_camera")),
        (f"{node}_depth_map", image(millimetres(depth) * 6, "16UC1", t, "pylon_camera")),
        (f"{node}_cloud", cloud(points, t, "pylon_camera", step=32)),
        (f"{node}_camera_info", info(pinhole, t, "pylon_camera")),
    ]


def lidar(topic, t, arrange):
    color, points = (
        photograph(SCENE, RIG)[0],
        sweep(SCENE, RIG.depth_to_color, apart=0.5, along=0.25),
    )
    return [
        ("/tf_static", tf(("color", "lidar", RIG.depth_to_color @ LIDAR_AXES))),
        *stream(
            "/cam/image_raw",
            image(color, "rgb8", t, "color"),
            info(RIG.color, t),
        ),
        (topic, cloud(arrange(points), t, "lidar")),
    ]


def ouster(t):
    panorama = image(np.full((64, 1024), 500, np.uint16), "mono16", t, "lidar")
    images = [(f"/ouster/{name}_image", panorama) for name in ("range", "signal", "nearir")]
    return lidar("/ouster/points", t, lambda points: points) + images


def velodyne(t):
    return lidar("/velodyne_points", t, lambda points: points.swapaxes(0, 1))


def livox(t):
    return lidar("/livox/lidar", t, lambda points: np.nan_to_num(points).reshape(1, -1, 3))


DRIVERS = [kinect_v1, kinect_v2, azure_kinect, orbbec, realsense, oak, ifm, gazebo, zed, zivid]
DRIVERS += [blaze, ouster, velodyne, livox]


def test_every_shipped_preset_is_tested():
    shipped = {path.stem for path in config_folder().glob("cameras/*.yaml")}
    assert shipped == {driver.__name__ for driver in DRIVERS} | {"sim"}


@pytest.mark.parametrize(
    ("camera", "driver"),
    [
        *((driver.__name__, driver) for driver in DRIVERS),
        ("kinect_v1", kinect_v1_launched),
        ("kinect_v2", kinect_v2_shifted),
        ("kinect_v2", kinect_v2_uncalibrated),
        ("zed", zed_before_5_1),
        *(("", driver) for driver in (zed, zivid, blaze, ouster)),
    ],
)
def test_preset(edgesr, camera, driver):
    times = range(START, START + 3 * PERIOD, PERIOD)
    bag = write_bag(
        Path("in"), [(topic, t, content) for t in times for topic, content in driver(t)]
    )
    edgesr("replay", bag, "out", "--camera", camera)
    out = read_bag(Path("out"))
    depths = [content for _, content in out["/edgesr/depth/image_rect"]]
    assert np.diff([stamp_of(depth) for depth in depths]).tolist() == [PERIOD, PERIOD]
    assert depths[0].header.frame_id
    assert_shows_scene(pixels_of(depths[0]) / (1000 if depths[0].encoding == "16UC1" else 1))
    assert pixels_of(out["/edgesr/color/image_rect"][0][1])[60, 80] == pytest.approx(
        235 if driver is blaze else [210, 70, 40], abs=4
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_skw: 1", "did you mean max_skew"),
        ("version: 2", "upgrade"),
        ("version: one", "write `version: 1`"),
        ("version: true", "write `version: 1`"),
        ("depth_topic: {a: b}", "give a topic"),
        ("a: [", "not valid YAML"),
    ],
)
def test_a_bad_preset_is_refused(edgesr, text, cause):
    Path("mine.yaml").write_text(text)
    assert cause in edgesr("replay", ".", "../out", "--camera", "mine.yaml", fails=True)


@pytest.mark.parametrize("version", ["version: 1", "version: 1.0", "version: '1.0'", ""])
@pytest.mark.parametrize("yes", ["true", "True", "yes", "on", "\xa0true"])
def test_a_preset_as_people_type_it(tmp_path, version, yes):
    text = f"{version}\ndepth_topic: /d\nradial: {yes}\ncolor_rectified: {yes}\nfloat_unit: 1e-3"
    (tmp_path / "mine.yaml").write_text(text)
    settings = {"radial": True, "color_rectified": True, "float_unit": 0.001}
    assert read_preset(str(tmp_path / "mine.yaml")) == Preset({"depth_topic": ("/d",)}, settings)


@pytest.mark.parametrize("camera", ["~nobody_here/mine.yaml", "a\0b", "x" * 5000], ids=len)
def test_a_path_that_cannot_be_is_no_camera(camera):
    with pytest.raises(InputError, match="There is no camera"):
        read_preset(camera)
