"""Upsamples image files and TUM-layout folders."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from threading import Event

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.geometry.cloud import colored_points
from edgesr_ros.core.inputs import depth_in_metres, metres_per_unit
from edgesr_ros.core.methods.align.status import Alignment
from edgesr_ros.core.result import Result
from edgesr_ros.errors import InputError
from edgesr_ros.files.images import encode_file, to_counts
from edgesr_ros.files.output import keep_unfinished, staged
from edgesr_ros.files.ply import encode_ply
from edgesr_ros.messages.encoding import MILLIMETRE
from edgesr_ros.messages.header import SECOND
from edgesr_ros.messages.losses import Losses, Overflow, count_empty, count_overflow
from edgesr_ros.offline import tum
from edgesr_ros.offline.loading import ImageFileReader, LoadedImages
from edgesr_ros.settings import AlgorithmSettings, Settings
from edgesr_ros.upsampler import Upsampler

DEPTH_SUFFIXES = (".png", ".tif", ".tiff", ".npy", ".ply")
_UNIT_CURE = "or correct --depth-unit or --float-unit"


def upsample_images(
    color: Path, depth: Path, suffix: str, settings: Settings
) -> tuple[Result, bytes, list[str]]:
    """The result, the content of a file with the given suffix, and cautions for the user."""
    if suffix not in DEPTH_SUFFIXES:
        raise InputError(f"A {suffix!r} file cannot hold depth; use {', '.join(DEPTH_SUFFIXES)}.")
    reader = ImageFileReader(settings)
    if suffix == ".ply" and not reader.is_calibrated:
        raise InputError("Points need a calibration; give --color-info, --depth-info, --extrinsic.")
    if settings.output_encoding == "32FC1" and suffix == ".png":
        raise InputError("A PNG cannot hold 32FC1; name the output .tiff or .npy.")
    is_counted = suffix == ".png" or settings.output_encoding == "16UC1"
    images = reader.read(color, depth)
    if images.rig:
        _refuse_eight_bits(images.depth, depth)
    elif is_counted and images.depth.dtype.kind == "f":
        depth_in_metres(images.depth, settings)  # the unit matters here, so millimetres are refused
    upsampler = Upsampler(**settings.part(AlgorithmSettings))
    result = upsampler(images.color, images.depth, images.rig)
    cautions = [*images.cautions, *upsampler.cautions, (result.alignment or Alignment()).warning]
    cautions += count_empty(images.depth, result).warnings()
    if result.camera and suffix == ".ply":
        points = colored_points(result.depth, result.color, result.camera)
        return result, encode_ply(points), cautions
    if not is_counted:
        return result, encode_file(result.depth, suffix), cautions
    counts, loss = _sixteen_bits(result, images, settings)
    return result, encode_file(counts, suffix), [*cautions, loss]


def _sixteen_bits(result: Result, images: LoadedImages, settings: Settings) -> tuple[Array, str]:
    """Millimetres, or uncalibrated integers in their own unit; and a warning of what is lost."""
    given_unit = 1 if images.rig else metres_per_unit(images.depth, settings)
    keeps_unit = images.rig is None and images.depth.dtype.kind != "f"
    unit = given_unit if keeps_unit else MILLIMETRE
    counts = to_counts(result.depth, unit / given_unit)
    cure = f"write floats to a .tiff or .npy file, {_UNIT_CURE}"
    loss = count_overflow(result.depth, unit / given_unit).warning(unit, cure)
    if loss and not counts.any():
        raise InputError(loss)
    if keeps_unit and images.depth.dtype == np.uint8:
        counts = counts.clip(max=255).astype(np.uint8)
    return counts, loss


def upsample_sequence(
    folder: Path,
    pairs: list[tuple[tum.ListEntry, tum.ListEntry]],
    out: Path,
    settings: Settings,
    stop: Event,
) -> Iterator[list[str]]:
    """Writes another TUM-layout folder. After each frame, it yields the cautions so far.

    Once `stop` is set, the finished frames go to a folder that the error names.
    """
    if settings.output_encoding == "32FC1":
        raise InputError("A TUM-layout folder cannot hold 32FC1; set output_encoding to auto.")
    reader, written, overflow, empty = ImageFileReader(settings), [], Overflow(), Losses()
    cautions: dict[str, None] = {}
    lost = 0
    # It is given metres, which must not be scaled again.
    upsampler = Upsampler(**settings.part(AlgorithmSettings) | {"float_unit": 1.0})
    cure = f"upsample such frames one by one to .tiff, {_UNIT_CURE}"
    with staged(out) as draft:
        for name in ("rgb", "depth"):
            (draft / name).mkdir(parents=True)
        for color, depth in pairs:
            images = reader.read(color.path, depth.path)
            _refuse_eight_bits(images.depth, depth.path)
            metres = depth_in_metres(images.depth, settings)
            result = upsampler(images.color, metres, images.rig, color.stamp / SECOND)
            depth_path = Path("depth", f"{depth.label}.png")
            (draft / depth_path).write_bytes(encode_file(to_counts(result.depth, tum.UNIT), ".png"))
            if np.array_equal(result.color, images.color) and not images.is_tagged:
                color_path = Path("rgb", color.label + color.path.suffix)
                shutil.copyfile(color.path, draft / color_path)
            else:
                color_path = Path("rgb", f"{color.label}.png")
                (draft / color_path).write_bytes(encode_file(result.color, ".png"))
            written.append((color._replace(path=color_path), depth._replace(path=depth_path)))
            overflow += count_overflow(result.depth, tum.UNIT)
            empty += count_empty(images.depth, result)
            cautions |= dict.fromkeys((*images.cautions, *upsampler.cautions))
            alignment = result.alignment or Alignment()
            lost += alignment.is_lost
            cautions |= {alignment.warning: None} if alignment.is_color_stuck else {}
            share = _lost_frames(lost, len(written))
            losses = *empty.warnings(), overflow.warning(tum.UNIT, cure)
            yield [*cautions, alignment.warning, share, *losses]
            if stop.is_set():
                break
        tum.write_lists(draft, written)
        for name in ("groundtruth.txt", "accelerometer.txt"):
            if (folder / name).is_file():
                shutil.copyfile(folder / name, draft / name)
        if len(written) < len(pairs):
            raise keep_unfinished(draft, out, len(written), "Interrupted.")


def _lost_frames(lost: int, frames: int) -> str:
    if not lost:
        return ""
    return f"In {lost} of {frames} frames, depth and colour were too far apart to align."


def _refuse_eight_bits(values: Array, path: Path) -> None:
    if values.dtype.itemsize == 1:
        raise InputError(f"{path} is 8-bit, so no camera's depth; give the 16-bit or float image.")
