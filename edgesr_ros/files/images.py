"""Image files, on disk or inside messages."""

import io
import struct
import warnings
import zipfile
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image, TiffImagePlugin

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.geometry.camera import MAX_SIDE, check_size
from edgesr_ros.core.runtime.jit import kernel
from edgesr_ros.errors import InputError

_TO_RGB = {3: cv2.COLOR_BGR2RGB, 4: cv2.COLOR_BGRA2RGB}
_WIDTH, _HEIGHT, _ORIENTATION = 256, 257, 274  # TIFF's tags, which EXIF shares
# What Pillow raises for a header that it cannot read.
_HEADER_ERRORS = OSError, ValueError, TypeError, KeyError, SyntaxError, struct.error


class Picture(NamedTuple):
    """A file's pixels, and its EXIF orientation: 1 if they are to be shown as stored."""

    stored: Array
    orientation: int = 1

    @property
    def upright(self) -> Array:
        return _turned(self.stored, self.orientation)


def decode_file(data: Array | bytes, name: str) -> Array:
    """The pixels as stored, in OpenCV's channel order. The size is checked before decoding."""
    cure = "give a whole PNG, JPEG or TIFF image."
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tags = _tiff_tags(content := bytes(data))
            size = (tags[_WIDTH], tags[_HEIGHT]) if tags else Image.open(io.BytesIO(content)).size
            check_size(f"The {name}", *size)
    except Image.DecompressionBombError as error:
        raise InputError(
            f"The {name} is over {MAX_SIDE} pixels a side; make it smaller."
        ) from error
    except InputError:
        raise
    except _HEADER_ERRORS as error:
        raise InputError(f"The {name} is not in a known format; {cure}") from error
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if image is None:
        raise InputError(f"The {name} is damaged or cut short; {cure}")
    if tags and (turn := tags.get(_ORIENTATION, 1)) != 1:  # OpenCV auto-rotates only TIFFs
        return _turned(image, {6: 8, 8: 6}.get(turn, turn))
    return image


def _tiff_tags(content: bytes) -> Any:
    """None for another format. Also works for TIFFs that Pillow cannot open, such as float64."""
    if not content.startswith(tuple(TiffImagePlugin.PREFIXES)):
        return None
    is_big = content[2] == ord("+")
    tags = TiffImagePlugin.ImageFileDirectory_v2(content[: 16 if is_big else 8])
    (file := io.BytesIO(content)).seek(min(tags.next, len(content)))
    tags.load(file)
    return tags


def read_picture(path: Path) -> Picture:
    pixels = decode_file(content := path.read_bytes(), f"file {path}")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tags = _tiff_tags(content) or Image.open(io.BytesIO(content)).getexif()
            orientation = tags.get(_ORIENTATION, 1)
    except _HEADER_ERRORS:  # viewers, too, show an image with damaged EXIF as it is stored
        return Picture(pixels)
    return Picture(pixels, int(orientation) if orientation in range(1, 9) else 1)


def _turned(pixels: Array, orientation: int) -> Array:
    pixels = pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
    pixels = pixels[::-1] if orientation in (3, 4, 7, 8) else pixels
    return np.ascontiguousarray(pixels[:, ::-1] if orientation in (2, 3, 6, 7) else pixels)


def to_color(image: Array, name: str) -> Array:
    """RGB or grey, from what `decode_file` gave."""
    if image.dtype not in (np.uint8, np.uint16) or image.shape[2:] not in ((), (3,), (4,)):
        raise InputError(f"The {name} holds {image.dtype} values; give an 8- or 16-bit picture.")
    image = image if image.ndim == 2 else cv2.cvtColor(image, _TO_RGB[image.shape[2]])
    return as_guide(image)


def as_guide(image: Array) -> Array:
    """Grey keeps its 16 bits, since a thermal or amplitude image uses only a sliver of them."""
    return image if image.dtype == np.uint8 or image.ndim == 2 else (image >> 8).astype(np.uint8)


def read_color(path: Path) -> Array:
    return read_color_picture(path).stored


def read_depth(path: Path) -> Array:
    return read_depth_picture(path).stored


def read_color_picture(path: Path) -> Picture:
    pixels, orientation = read_picture(path)
    return Picture(to_color(pixels, f"file {path}"), orientation)


def read_depth_picture(path: Path) -> Picture:
    """One channel, from an image file or a NumPy .npy file."""
    is_array = path.suffix.lower() == ".npy"
    depth, orientation = Picture(_read_array(path)) if is_array else read_picture(path)
    if depth.ndim == 3 and len(depth) == 1 and depth.shape[2] > 4:  # channel first, as from torch
        depth = depth[0]
    # Image editors often save a grey picture as three equal channels.
    if depth.shape[2:] in ((1,), (3,), (4,)):
        first, *others = np.moveaxis(depth[..., :3], 2, 0)
        if all(np.array_equal(first, other, equal_nan=True) for other in others):
            depth = first
    if depth.ndim != 2:
        raise InputError(f"{path} has several channels; give the depth itself, not a view of it.")
    return Picture(depth, orientation)


def _read_array(path: Path) -> Array:
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # never unpickles
    except (ValueError, EOFError, OverflowError, SyntaxError, TokenError) as error:
        fault = "an .npz archive" if zipfile.is_zipfile(path) else "no array of numbers"
        raise InputError(f"{path} is {fault}; save the depth with numpy.save.") from error
    if array.dtype.kind not in "uif" or array.ndim < 2:
        raise InputError(
            f"{path} holds {array.dtype} of shape {array.shape}; give numbers of shape "
            "(height, width)."
        )
    check_size(f"The file {path}", array.shape[1], array.shape[0])
    return array


def encode_file(image: Array, suffix: str) -> bytes:
    """Encodes an RGB or single-channel image as a file's content."""
    if suffix.lower() == ".npy":
        np.save(buffer := io.BytesIO(), image)
        return buffer.getvalue()
    return cv2.imencode(suffix, image[..., ::-1] if image.ndim == 3 else image)[1].tobytes()


def to_counts(depth: Floats, unit: float) -> Array:
    """uint16 with 0 for holes. A depth of 65535 counts or more becomes a hole."""
    return _round_counts(depth, np.float32(1 / unit))


@kernel
def _round_counts(depth: Floats, scale: float) -> Array:
    counts = np.empty(depth.shape, np.uint16)
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            value = depth[y, x] * scale + np.float32(0.5)
            counts[y, x] = np.int32(value if 0 < value < 65535 else np.float32(0))
    return counts
