"""The zstd format of image_transport: an Image's fields, then its compressed bytes."""

import re
import struct
import zlib
from dataclasses import dataclass, replace

from edgesr_ros.core.geometry.camera import check_size
from edgesr_ros.errors import InputError
from edgesr_ros.files import zstd
from edgesr_ros.messages.header import Message

_FIELDS = struct.Struct("<IIBII")  # height, width, is_bigendian, step, the encoding's length
_LONGEST_ENCODING = 64
_WIDEST_PIXEL = 8  # bytes, as in rgba16 and 64FC1
_MAX_PADDING = 4096  # bytes after a row
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
# The RealSense SDK records YUV so, with the fields in the format.
_REALSENSE = re.compile(r"(\w+); zstd; (\d{1,9})x(\d{1,9}) step=(\d{1,9})")
_DAMAGED = "The zstd image is damaged; check its publisher, or use the raw topic."


@dataclass(frozen=True)
class PlainImage:
    """The fields of a sensor_msgs/Image that describe its pixels."""

    height: int
    width: int
    is_bigendian: int
    step: int
    encoding: str
    data: bytes | memoryview


def is_zstd(message: Message) -> bool:
    form = getattr(message, "format", "")
    return form == "zstd" or bool(_REALSENSE.fullmatch(form))


def read_fields(message: Message) -> PlainImage:
    """`data` is still compressed."""
    data = memoryview(message.data)
    if match := _REALSENSE.fullmatch(message.format):
        return PlainImage(int(match[3]), int(match[2]), 0, int(match[4]), match[1], data)
    if len(data) < _FIELDS.size:
        raise InputError(_DAMAGED)
    height, width, is_bigendian, step, length = _FIELDS.unpack_from(data)
    if length > _LONGEST_ENCODING:
        raise InputError(_DAMAGED)
    end = _FIELDS.size + length
    encoding = str(data[_FIELDS.size : end], "ascii", "replace")
    return PlainImage(height, width, is_bigendian, step, encoding, data[end:])


def decompress_image(message: Message) -> PlainImage:
    """It never unpacks more bytes than an image of the declared size can have."""
    image = read_fields(message)
    check_size("The zstd image", image.width, image.height)
    if image.step > image.width * _WIDEST_PIXEL + _MAX_PADDING:
        raise InputError(_DAMAGED)
    rows = image.height * 3 // 2 if image.encoding.lower().startswith("nv") else image.height
    # Despite its name, Jazzy's plugin writes gzip; its successor is to write zstd.
    is_gzip = not zstd.is_compressed(image.data)
    stream = zlib.decompressobj(_GZIP_OR_ZLIB) if is_gzip else zstd.ZstdDecompressor()
    try:
        data = stream.decompress(image.data, image.step * rows + 1)
    except (zlib.error, zstd.ZstdError) as error:
        raise InputError(_DAMAGED) from error
    if not stream.eof:
        raise InputError(_DAMAGED)
    return replace(image, data=data)
