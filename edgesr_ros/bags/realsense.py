"""Reads the calibration from RealSense SDK recordings, which ignore ROS's conventions."""

import re

import numpy as np

from edgesr_ros.bags.reader import Bag
from edgesr_ros.core.arrays import Array
from edgesr_ros.messages.transforms import pose_matrix, pose_of

_IMAGE_TOPIC = re.compile(r"(?P<stream>(?P<sensor>/device_\d+/sensor_\d+)/\w+)/image/data")


def info_topic(image_topic: str) -> str | None:
    match = _IMAGE_TOPIC.fullmatch(image_topic)
    return f"{match['stream']}/info/camera_info" if match else None


def depth_unit(bag: Bag, depth_topic: str) -> float | None:
    match = _IMAGE_TOPIC.fullmatch(depth_topic)
    option = bag.first(f"{match['sensor']}/option/Depth Units/value") if match else None
    return float(f"{option.data:.6g}") if option else None


def extrinsic(bag: Bag, color_topic: str, depth_topic: str) -> Array | None:
    """Each stream's `tf/N` maps the points of reference stream N into that stream."""
    color, depth = _IMAGE_TOPIC.fullmatch(color_topic), _IMAGE_TOPIC.fullmatch(depth_topic)
    if not (color and depth):
        return None
    for topic in bag.topics:
        if topic.startswith(f"{color['stream']}/tf/"):
            to_color = bag.first(topic)
            to_depth = bag.first(topic.replace(color["stream"], depth["stream"]))
            if to_color and to_depth:
                from_depth = np.linalg.inv(pose_matrix(pose_of(to_depth)))
                return pose_matrix(pose_of(to_color)) @ from_depth
    return None
