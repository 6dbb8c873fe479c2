"""Other depth sources than an image beside a colour camera, over real DDS."""

from itertools import count

import numpy as np
import pytest
from analytic import LIDAR_AXES, photograph, sweep
from recordings import (
    PERIOD,
    RIG,
    SCENE,
    START,
    assert_shows_scene,
    cloud,
    disparity,
    pixels_of,
    pose,
    recording,
    tf,
)

from edgesr_ros import Rig

sensor_msgs = pytest.importorskip("sensor_msgs.msg", reason="needs ROS 2, or its wheels")


def statuses(bench):
    from diagnostic_msgs.msg import DiagnosticArray

    heard = bench.listen("/diagnostics", DiagnosticArray)
    return lambda: [s for each in heard for s in each.status if s.name.startswith(bench.namespace)]


def with_depth(make):
    def change(records):
        colour = [record for record in records if "/color/" in record[0]]
        return [*colour, ("/cam/depth/image_raw", 0, make(colour[0][1]))]

    return change


def test_a_best_effort_lidar(bench, tf2):
    from rclpy.qos import qos_profile_sensor_data

    bench.start("node")
    depths = bench.listen("edgesr/depth/image_rect", sensor_msgs.Image)
    obstacles, said = bench.listen("edgesr/obstacles", sensor_msgs.PointCloud2), statuses(bench)
    points = sweep(SCENE, RIG.depth_to_color, 0.8, 0.5)[:, 280:440]
    bench.send([("/tf_static", 0, tf(("color", "lidar", RIG.depth_to_color @ LIDAR_AXES)))])
    camera = bench.camera(with_depth(lambda t: cloud(points, t, "lidar")), qos_profile_sensor_data)
    bench.until(
        lambda: depths and obstacles and said() and said()[-1].message == "Publishing", camera
    )
    assert pixels_of(depths[-1])[[60, 15], 80] == pytest.approx([1, 2], abs=0.01)
    assert obstacles[-1].width > 1000 and obstacles[-1].header.frame_id == "color"


def test_disparity_takes_the_left_cameras_info_and_another_type_is_named(bench):
    from std_msgs.msg import String

    pytest.importorskip("stereo_msgs")
    node = bench.start("node")
    depths = bench.listen("edgesr/depth/image_rect", sensor_msgs.Image)
    wrong = bench.node.create_publisher(String, "depth/image_raw", 1)
    bench.until(lambda: "carries std_msgs/msg/String" in node.log)
    bench.node.destroy_publisher(wrong)
    left = RIG.color.rectified()
    values = 14.4 / photograph(SCENE, Rig(left, left, np.eye(4)))[1]
    camera = bench.camera(with_depth(lambda t: disparity(values, 144, 0.1, t, "color")))
    bench.until(lambda: depths, camera)
    assert_shows_scene(pixels_of(depths[-1]))


def test_without_a_colour_camera_all_is_well_until_one_appears(bench):
    bench.start("node", "--extrinsic", *pose(RIG.depth_to_color))
    depths, said = bench.listen("edgesr/depth/image_rect", sensor_msgs.Image), statuses(bench)
    starts = count(START, PERIOD)

    def send(word):
        bench.send([r for r in recording(1, start=next(starts)) if word in r[0]])

    bench.until(lambda: said() and "own view" in said()[-1].message, lambda: send("/depth/"))
    assert said()[-1].level == b"\0" and depths[-1].header.frame_id == "depth"
    assert pixels_of(depths[-1]).shape == RIG.depth.shape
    bench.until(lambda: depths[-1].header.frame_id == "color", lambda: send("/cam/"))
    assert_shows_scene(pixels_of(depths[-1]) / 1000)
