"""Conversions that are specific to rclpy's message classes."""

import array
from importlib import import_module
from typing import Any

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.messages.encoding import Encoder
from edgesr_ros.messages.header import Message
from edgesr_ros.messages.images import UnknownEncodingError, decode_color


def message_class(name: str) -> Any:
    package, _, kind = name.split("/")
    return getattr(import_module(f"{package}.msg"), kind)


def _sequence(values: Array) -> Any:
    # rclpy checks any other sequence element by element, which takes seconds for an image.
    packed = array.array(values.dtype.char)
    packed.frombytes(values.view(np.uint8).data)
    return packed


ENCODER = Encoder(message_class, _sequence)


def decode_any_color(message: Message) -> Array:
    """Falls back to cv_bridge for an unknown encoding, if cv_bridge is installed and works."""
    try:
        return decode_color(message)
    except UnknownEncodingError as unknown:
        try:
            return import_module("cv_bridge").CvBridge().imgmsg_to_cv2(message, "rgb8")
        except Exception as error:
            raise unknown from error
