"""Reads the calibration from RealSense SDK recordings, which ignore ROS's conventions.

A `.bag` holds it in ROS's messages. A `.db3`, from SDK 2.58 on, holds it as text: `name=value;…`.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np

from edgesr_ros.bags.reader import Bag
from edgesr_ros.core.arrays import Array
from edgesr_ros.errors import InputError
from edgesr_ros.files.calibration import Roi
from edgesr_ros.messages.header import Message, placeholder_image
from edgesr_ros.messages.transforms import pose_matrix, pose_of

TEXT = "std_msgs/msg/String"
_STREAM = r"(?P<stream>(?P<sensor>/device_\d+/sensor_\d+)/\w+)"
_IMAGE_TOPIC = re.compile(rf"{_STREAM}/image/data(/compressed\w*)?")


def info_topic(bag: Bag, image_topic: str) -> str | None:
    if not (match := _IMAGE_TOPIC.fullmatch(image_topic)):
        return None
    as_text = f"{match['stream']}/camera_info"
    return as_text if as_text in bag.topics else f"{match['stream']}/info/camera_info"


def is_text_info(bag: Bag, topic: str) -> bool:
    return bool(re.fullmatch(f"{_STREAM}/camera_info", topic)) and bag.topics[topic].type == TEXT


def as_info(message: Message) -> Message:
    """Text gets the fields of a CameraInfo."""
    if hasattr(message, "header"):
        return message
    with _fields(message) as fields:
        fx, fy, cx, cy = (float(fields[name]) for name in ("fx", "fy", "ppx", "ppy"))
        return SimpleNamespace(
            header=placeholder_image(0, None).header,
            width=int(fields["width"]),
            height=int(fields["height"]),
            distortion_model=fields["model"],
            k=[fx, 0, cx, 0, fy, cy, 0, 0, 1],
            d=_numbers(fields["coeffs"]),
            r=[],
            p=[],
            binning_x=0,
            binning_y=0,
            roi=Roi(),
        )


def depth_unit(bag: Bag, depth_topic: str) -> float | None:
    if not (match := _IMAGE_TOPIC.fullmatch(depth_topic)):
        return None
    for name in "Depth Units", "Depth_Units":
        if option := bag.first(f"{match['sensor']}/option/{name}/value"):
            with _fields(option):
                return float(f"{float(option.data):.6g}")
    return None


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
                return _matrix(to_color) @ np.linalg.inv(_matrix(to_depth))
    return None


def _matrix(message: Message) -> Array:
    if hasattr(message, "rotation"):
        return pose_matrix(pose_of(message))
    matrix = np.eye(4)
    with _fields(message) as fields:
        matrix[:3, :3] = _numbers(fields["rotation"]).reshape(3, 3).T  # written column by column
        matrix[:3, 3] = _numbers(fields["translation"])
    return matrix


def _numbers(text: str) -> Array:
    return np.array(text.split(","), float)


@contextmanager
def _fields(message: Message) -> Iterator[dict[str, str]]:
    try:
        yield dict(re.findall("([^;=]+)=([^;]*)", str(message.data)))
    except (KeyError, ValueError) as error:
        raise InputError(
            f"The RealSense recording's calibration cannot be read ({message.data!r:.200}); record "
            "it again."
        ) from error
