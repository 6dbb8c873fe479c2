"""The compressedDepth format of image_transport: a 12-byte header, then a PNG or an RVL stream."""

import struct

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.geometry.camera import check_size
from edgesr_ros.core.runtime.jit import inlined, kernel, signed
from edgesr_ros.errors import InputError
from edgesr_ros.files.images import decode_file, encode_file

_HEADER = 12
_INVERSE_DEPTH = 0  # the header's code for the only format that exists
NEAREST = 0.02  # metres; else one stray pixel could use up a frame's whole range of counts
_DAMAGED = "The compressedDepth image is damaged; check its publisher, or use the raw topic."


def encode_compressed_depth(depth: Array) -> bytes:
    """Counts as they are; float metres as inverse depth, scaled so that the whole frame fits."""
    scale = np.float32(0)
    if depth.dtype.kind == "f":
        scale = np.float32(65535 * max(np.nanmin(depth, initial=1000), NEAREST))
        depth = np.nan_to_num(np.rint(scale / depth).clip(1, 65535)).astype(np.uint16)
    return struct.pack("<iff", _INVERSE_DEPTH, scale, 0) + encode_file(depth, ".png")


def decode_compressed_depth(form: str, data: Array) -> Array:
    """`form` is the message's format in lower case."""
    data = np.frombuffer(data, np.uint8)
    if data.size < _HEADER + 8 or not form.startswith(("16uc1", "mono16", "32fc1")):
        raise InputError(_DAMAGED)
    body = data[_HEADER:]
    counts = _decode_rvl(body) if "rvl" in form else decode_file(body, "depth image")
    if counts.ndim != 2 or counts.dtype != np.uint16:
        raise InputError(_DAMAGED)
    if not form.startswith("32fc1"):
        return counts
    scale, offset = data[4:_HEADER].view("<f4")
    with np.errstate(all="ignore"):
        return np.where(counts > 0, scale / (counts.astype(np.float32) - offset), np.float32("nan"))


def _decode_rvl(data: Array) -> Array:
    words = data[: data.size // 4 * 4].view("<u4").astype(np.uint32)
    width, height = words[:2].tolist()
    check_size("The depth image", width, height)
    depth = np.zeros(height * width, np.uint16)
    if not _unpack_runs(words[2:], depth):
        raise InputError(_DAMAGED)
    return depth.reshape(height, width)


@inlined
def _read_number(words: Array, nibble: int) -> tuple[int, int]:
    """A number in groups of three bits, or -1 past the end, and the next nibble's place."""
    number = 0
    for shift in range(0, 33, 3):
        if nibble >= 8 * len(words):
            break
        bits = (signed(words[nibble // 8]) >> (28 - 4 * (nibble % 8))) & 15
        number, nibble = number | (bits & 7) << shift, nibble + 1
        if bits < 8:
            return number, nibble
    return -1, nibble


@kernel
def _unpack_runs(words: Array, depth: Array) -> bool:
    """Runs of holes alternate with runs of zigzag-coded differences. False if they do not fit."""
    nibble = pixel = value = 0
    while pixel < len(depth):
        holes, nibble = _read_number(words, nibble)
        count, nibble = _read_number(words, nibble)
        pixel += holes
        if min(holes, count) < 0 or pixel + count > len(depth):
            return False
        for _ in range(count):
            zigzag, nibble = _read_number(words, nibble)
            if zigzag < 0:
                return False
            value += (zigzag >> 1) ^ -(zigzag & 1)
            depth[pixel] = value & 0xFFFF
            pixel += 1
    return True
