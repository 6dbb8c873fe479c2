"""Decodes Image and CompressedImage messages."""

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.geometry.camera import check_size
from edgesr_ros.errors import InputError
from edgesr_ros.files.images import as_guide, decode_file, to_color
from edgesr_ros.messages.clouds import decode_cloud, is_cloud
from edgesr_ros.messages.compressed_depth import decode_compressed_depth
from edgesr_ros.messages.header import Message
from edgesr_ros.messages.zstd_transport import decompress_image, is_zstd, read_fields

# Encoding: channel type, channels, and OpenCV's conversion to RGB or grey if one is needed.
_COLOR: dict[str, tuple[str, int, int | None]] = {
    "8uc1": ("u1", 1, None),
    "16uc1": ("u2", 1, None),
    "8uc3": ("u1", 3, cv2.COLOR_BGR2RGB),
    "8uc4": ("u1", 4, cv2.COLOR_BGRA2RGB),
    "uyvy": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuyv": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "yuv422_yuy2": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "nv12": ("u1", 1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": ("u1", 1, cv2.COLOR_YUV2RGB_NV21),
} | {
    f"{name}{bits}": (f"u{bits // 8}", channels, conversion)
    for bits in (8, 16)
    for name, channels, conversion in (
        ("mono", 1, None),
        ("rgb", 3, None),
        ("bgr", 3, cv2.COLOR_BGR2RGB),
        ("rgba", 4, cv2.COLOR_RGBA2RGB),
        ("bgra", 4, cv2.COLOR_BGRA2RGB),
        # OpenCV names a pattern by its second row, ROS by its first.
        ("bayer_rggb", 1, cv2.COLOR_BayerBG2RGB),
        ("bayer_bggr", 1, cv2.COLOR_BayerRG2RGB),
        ("bayer_gbrg", 1, cv2.COLOR_BayerGR2RGB),
        ("bayer_grbg", 1, cv2.COLOR_BayerGB2RGB),
    )
}
_DEPTH = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4", "64fc1": "f8"}


class UnknownEncodingError(InputError):
    pass


def encoding_of(message: Message) -> str:
    """The encoding before any compression, in lower case."""
    message = read_fields(message) if is_zstd(message) else message
    text = message.format if hasattr(message, "format") else message.encoding
    return text.split(";")[0].strip().lower()


def holds_depth(message: Message) -> bool:
    """False for a damaged image too, which must not keep a bag's other topics from being used."""
    try:
        return encoding_of(message) in _DEPTH
    except InputError:
        return False


def decode_color(message: Message) -> Array:
    """RGB, or grey of 8 or 16 bits."""
    message = decompress_image(message) if is_zstd(message) else message
    encoding = encoding_of(message)
    if hasattr(message, "format"):
        if "compresseddepth" in message.format.lower():
            raise InputError("The colour topic carries compressedDepth; swap the two topics.")
        image = decode_file(message.data, "colour image")
        if not (encoding.startswith("bayer") and encoding in _COLOR and image.ndim == 2):
            return to_color(image, "colour image")
    elif encoding in _COLOR:
        rows = message.height * 3 // 2 if encoding.startswith("nv") else message.height
        image = _pixels(message, "colour", rows, *_COLOR[encoding][:2])
    else:
        raise UnknownEncodingError(
            f"The colour encoding {message.encoding!r} is not supported; have the driver send "
            "rgb8, bgr8, mono8, YUV or Bayer, or check that this is the colour topic."
        )
    conversion = _COLOR[encoding][2]
    # Older OpenCV writes past its buffer when given an odd YUV image.
    is_odd = image.shape[1] % 2 or (encoding.startswith("nv") and message.height % 2)
    if is_odd and encoding.startswith(("yu", "uy", "nv")):
        raise InputError(
            f"A colour image of {message.width}x{message.height} cannot be {encoding}; "
            "have the driver send an even size, or rgb8."
        )
    try:
        image = image if conversion is None else cv2.cvtColor(image, conversion)
    except cv2.error as error:
        raise InputError(f"The colour image is too small for {encoding}; send rgb8.") from error
    return as_guide(image)


def decode_depth(message: Message) -> Array:
    """uint16 counts, float metres, or a cloud's points."""
    if is_cloud(message):
        return decode_cloud(message)
    if is_disparity(message):
        return _triangulated(message)
    message = decompress_image(message) if is_zstd(message) else message
    if not hasattr(message, "format"):
        if not holds_depth(message):
            raise _not_depth(message.encoding)
        return _pixels(message, "depth", message.height, _DEPTH[encoding_of(message)], 1)
    if "compresseddepth" in message.format.lower():
        return decode_compressed_depth(message.format.lower(), message.data)
    depth = decode_file(message.data, "depth image")
    if depth.ndim != 2 or depth.dtype not in (np.uint16, np.float32):
        raise _not_depth(message.format)
    return depth


def is_disparity(message: Message) -> bool:
    return hasattr(message, "min_disparity")


def _triangulated(message: Message) -> Floats:
    product = message.f * message.t
    if encoding_of(message.image) != "32fc1" or not 0 < abs(product) < np.inf:
        raise InputError(
            f"The disparity image is {message.image.encoding!r}, and its f times t is {product:g}; "
            "have the driver send 32FC1, with f in pixels and t in metres."
        )
    disparity, window = decode_depth(message.image), message.valid_window
    # Before its version 5.4, ZED's driver negates the values, and not always t and the range too.
    # Others mark their holes with one negative number.
    least = message.min_disparity
    negative = disparity[(disparity < 0) & np.isfinite(disparity)]
    if not ((disparity > 0) & (disparity < np.inf)).any() and negative.size and np.ptp(negative):
        disparity, least = -disparity, 0
    with np.errstate(all="ignore"):
        depth = np.float32(abs(product)) / disparity
    is_valid = (depth > 0) & (depth < np.inf) & (disparity >= least)
    if window.width and window.height:
        inside = np.s_[window.y_offset :, window.x_offset :]
        is_inside = np.zeros_like(is_valid)
        is_inside[inside][: window.height, : window.width] = True
        is_valid &= is_inside
    return np.where(is_valid, depth, np.float32(np.nan))


def _not_depth(encoding: str) -> InputError:
    return InputError(
        f"The depth image is {encoding!r}, which is no depth encoding; give the camera's 16UC1, "
        "mono16 or 32FC1 topic, not an 8-bit or coloured view of it."
    )


def _pixels(message: Message, name: str, rows: int, kind: str, channels: int) -> Array:
    check_size(f"The {name} image", message.width, message.height)
    dtype = np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<")
    row_bytes = message.width * channels * dtype.itemsize
    data = np.frombuffer(message.data, np.uint8)
    if message.step < row_bytes or data.size != message.step * rows:
        raise InputError(
            f"The {name} image has {data.size} bytes in rows of {message.step}, but "
            f"{message.width}x{message.height} {message.encoding} needs {rows} rows of at least "
            f"{row_bytes}; check the driver's encoding and step."
        )
    packed = np.ascontiguousarray(data.reshape(rows, message.step)[:, :row_bytes])
    image = np.require(packed.view(dtype), kind, "A")
    return image if channels == 1 else image.reshape(rows, message.width, channels)
