"""Builds the output messages, of rclpy's classes or of rosbags'."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.core.geometry.cloud import colored_points
from edgesr_ros.core.result import Result
from edgesr_ros.files.images import encode_file, to_counts
from edgesr_ros.messages.calibration import Frame
from edgesr_ros.messages.compressed_depth import encode_compressed_depth
from edgesr_ros.messages.header import SECOND, Message
from edgesr_ros.messages.topics import without_transport

IMAGE, CAMERA_INFO = "sensor_msgs/msg/Image", "sensor_msgs/msg/CameraInfo"
COMPRESSED_IMAGE, TF = "sensor_msgs/msg/CompressedImage", "tf2_msgs/msg/TFMessage"
POINT_CLOUD, DISPARITY = "sensor_msgs/msg/PointCloud2", "stereo_msgs/msg/DisparityImage"

# Infos come first, so that a consumer has them when their image arrives.
OUTPUTS = {
    "depth/camera_info": CAMERA_INFO,
    "color/camera_info": CAMERA_INFO,
    "depth/image_rect": IMAGE,
    "color/image_rect": IMAGE,
    "depth/edges": IMAGE,
    "depth/confidence": IMAGE,
    "obstacles": POINT_CLOUD,
    "clearing": POINT_CLOUD,
    "points": POINT_CLOUD,
    "depth/image_rect/compressedDepth": COMPRESSED_IMAGE,
    "color/image_rect/compressed": COMPRESSED_IMAGE,
    "depth/edges/compressed": COMPRESSED_IMAGE,
    "depth/confidence/compressed": COMPRESSED_IMAGE,
}
_ENCODINGS = {"uint8": "mono8", "uint16": "16UC1", "float32": "32FC1"}
_USUAL_TERMS = {"equidistant": 4, "plumb_bob": 5, "rational_polynomial": 8}
_FLOAT32 = 7  # as PointField numbers it
MILLIMETRE = 0.001  # the unit of 16UC1 output


def has_output(frame: Frame, topic: str) -> bool:
    return frame.pair.has_color or without_transport(topic) != "color/image_rect"


def is_sixteen_bit(frame: Frame, depth_encoding: str) -> bool:
    return depth_encoding == "16UC1" or (depth_encoding == "auto" and frame.depth.dtype.kind == "u")


@dataclass(frozen=True)
class Encoder:
    message_class: Callable[[str], Any]
    sequence: Callable[[Array], Any]  # a flat array, as the library wants a sequence field

    def output(self, topic: str, frame: Frame, result: Result, depth_encoding: str) -> Message:
        """The message for one of OUTPUTS."""
        header = self.header(frame.pair.stamp, frame.frame_id)
        assert result.camera is not None
        match topic:
            case "depth/camera_info" | "color/camera_info":
                return self.camera_info(header, result.camera)
            case "points":
                points = colored_points(result.depth, result.color, result.camera)
                return self._cloud(header, points, ("x", "y", "z", "rgb"), is_dense=False)
            case "obstacles" | "clearing":
                points = result.obstacles() if topic == "obstacles" else result.clearing()
                return self._cloud(header, points[None], tuple("xyz"), is_dense=True)
        image = without_transport(topic)
        pixels = _pixels(image, result, is_sixteen_bit(frame, depth_encoding))
        if image == topic:
            return self.image(header, pixels)
        form, data = _compressed(image, pixels)
        return self.message_class(COMPRESSED_IMAGE)(
            header=header,
            format=f"{_encoding(pixels)}; {form}",
            data=self.sequence(np.frombuffer(data, np.uint8)),
        )

    def header(self, stamp: int, frame_id: str) -> Message:
        time = self.message_class("builtin_interfaces/msg/Time")
        return self.message_class("std_msgs/msg/Header")(
            stamp=time(sec=stamp // SECOND, nanosec=stamp % SECOND), frame_id=frame_id
        )

    def image(self, header: Message, pixels: Array) -> Message:
        return self.message_class(IMAGE)(
            header=header,
            height=pixels.shape[0],
            width=pixels.shape[1],
            encoding=_encoding(pixels),
            is_bigendian=0,
            step=pixels[0].nbytes,
            data=self.sequence(pixels.ravel().view(np.uint8)),
        )

    def camera_info(self, header: Message, camera: Camera) -> Message:
        whole = dict.fromkeys(("x_offset", "y_offset", "height", "width"), 0)
        terms = max(camera.d.size, _USUAL_TERMS[camera.model])
        return self.message_class(CAMERA_INFO)(
            header=header,
            height=camera.height,
            width=camera.width,
            distortion_model=camera.model,
            d=self.sequence(np.pad(camera.d, (0, terms - camera.d.size))),
            k=camera.k.flatten(),
            r=np.eye(3).ravel(),
            p=np.pad(camera.k, ((0, 0), (0, 1))).ravel(),
            binning_x=0,
            binning_y=0,
            roi=self.message_class("sensor_msgs/msg/RegionOfInterest")(**whole, do_rectify=False),
        )

    def _cloud(
        self, header: Message, points: Array, names: tuple[str, ...], *, is_dense: bool
    ) -> Message:
        field = self.message_class("sensor_msgs/msg/PointField")
        return self.message_class(POINT_CLOUD)(
            header=header,
            height=points.shape[0],
            width=points.shape[1],
            fields=[
                field(name=name, offset=4 * place, datatype=_FLOAT32, count=1)
                for place, name in enumerate(names)
            ],
            is_bigendian=False,
            point_step=4 * len(names),
            row_step=points[0].nbytes,
            data=self.sequence(points.ravel().view(np.uint8)),
            is_dense=is_dense,
        )


def _encoding(pixels: Array) -> str:
    return "rgb8" if pixels.ndim == 3 else _ENCODINGS[pixels.dtype.name]


def _pixels(topic: str, result: Result, in_millimetres: bool) -> Array:
    match topic:
        case "depth/image_rect":
            return to_counts(result.depth, MILLIMETRE) if in_millimetres else result.depth
        case "color/image_rect":
            return result.color
        case "depth/edges":
            return result.edges
    return cv2.convertScaleAbs(result.confidence, alpha=255)


def _compressed(topic: str, pixels: Array) -> tuple[str, bytes]:
    """How image_transport's plugins name the format, and the data."""
    match topic:
        case "depth/image_rect":
            return "compressedDepth png", encode_compressed_depth(pixels)
        case "color/image_rect":
            stored = "bgr8" if pixels.ndim == 3 else "mono8"
            return f"jpeg compressed {stored}", encode_file(pixels, ".jpg")
    return "png compressed ", encode_file(pixels, ".png")
