"""Upsamples a colour file and a depth file."""

from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.geometry.cloud import colored_points
from edgesr_ros.core.inputs import depth_in_metres, metres_per_unit
from edgesr_ros.core.methods.align.status import Alignment
from edgesr_ros.core.result import Result
from edgesr_ros.errors import InputError
from edgesr_ros.files.images import encode_file, to_counts
from edgesr_ros.files.ply import encode_ply
from edgesr_ros.messages.encoding import MILLIMETRE
from edgesr_ros.messages.losses import count_empty, count_overflow
from edgesr_ros.offline.loading import ImageFileReader, LoadedImages, refuse_eight_bits
from edgesr_ros.settings import AlgorithmSettings, Settings
from edgesr_ros.upsampler import Upsampler

DEPTH_SUFFIXES = (".png", ".tif", ".tiff", ".npy", ".ply")
UNIT_CURE = "or correct --depth-unit or --float-unit"


class FileUpsampler:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._reader = settings, ImageFileReader(settings)

    @cached_property
    def _upsampler(self) -> Upsampler:
        return Upsampler(**self._settings.part(AlgorithmSettings))

    def upsample(self, color: Path, depth: Path, suffix: str) -> tuple[Result, bytes, list[str]]:
        """The result, the content of a file with the given suffix, and cautions for the user."""
        settings = self._settings
        if suffix not in DEPTH_SUFFIXES:
            raise InputError(
                f"A {suffix!r} file cannot hold depth; use {', '.join(DEPTH_SUFFIXES)}."
            )
        if suffix == ".ply" and not self._reader.is_calibrated:
            raise InputError(
                "Points need a calibration; give --color-info, --depth-info, --extrinsic."
            )
        if settings.output_encoding == "32FC1" and suffix == ".png":
            raise InputError("A PNG cannot hold 32FC1; name the output .tiff or .npy.")
        is_counted = suffix == ".png" or settings.output_encoding == "16UC1"
        images = self._reader.read(color, depth)
        if images.rig:
            refuse_eight_bits(images.depth, depth)
        elif is_counted and images.depth.dtype.kind == "f":
            depth_in_metres(images.depth, settings)  # the unit matters here, so mm are refused
        result = self._upsampler(images.color, images.depth, images.rig)
        alignment, empty = result.alignment or Alignment(), count_empty(images.depth, result)
        cautions = [
            *images.cautions,
            *self._upsampler.cautions,
            alignment.warning,
            *empty.warnings(),
        ]
        if result.camera and suffix == ".ply":
            points = colored_points(result.depth, result.color, result.camera)
            return result, encode_ply(points), cautions
        if not is_counted:
            return result, encode_file(result.depth, suffix), cautions
        counts, loss = _sixteen_bits(result, images, settings)
        return result, encode_file(counts, suffix), [*cautions, loss]


def extra_image(name: str, result: Result) -> bytes:
    """The PNG for the option `edges`, `confidence` or `color_out`."""
    if name == "confidence":
        return encode_file(cv2.convertScaleAbs(result.confidence, alpha=255), ".png")
    return encode_file({"edges": result.edges, "color_out": result.color}[name], ".png")


def _sixteen_bits(result: Result, images: LoadedImages, settings: Settings) -> tuple[Array, str]:
    """Millimetres, or uncalibrated integers in their own unit; and a warning of what is lost."""
    given_unit = 1 if images.rig else metres_per_unit(images.depth, settings)
    keeps_unit = images.rig is None and images.depth.dtype.kind != "f"
    unit = given_unit if keeps_unit else MILLIMETRE
    counts = to_counts(result.depth, unit / given_unit)
    cure = f"write floats to a .tiff or .npy file, {UNIT_CURE}"
    loss = count_overflow(result.depth, unit / given_unit).warning(unit, cure)
    if loss and not counts.any():
        raise InputError(loss)
    if keeps_unit and images.depth.dtype == np.uint8:
        counts = counts.clip(max=255).astype(np.uint8)
    return counts, loss
