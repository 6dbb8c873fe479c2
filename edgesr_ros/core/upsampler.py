"""The public entry: checks the images, makes samples of the depth, and runs a method on them."""

from dataclasses import dataclass
from typing import Any, Protocol

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.camera import MAX_SIDE, Camera, Rig
from edgesr_ros.core.lens import rectify
from edgesr_ros.core.samples import Samples, grid_samples, project_samples
from edgesr_ros.errors import InputError
from edgesr_ros.settings import Settings

MAX_RATIO = 16


@dataclass(frozen=True)
class Result:
    depth: Floats  # NaN where unknown; metres with a rig, else the input's unit
    edges: Bytes  # 0 or 255: the edges that the fill obeyed
    color: Bytes  # RGB or grey as given, matching `depth` pixel for pixel
    camera: Camera | None  # the pinhole that took all three; None without a rig


class Method(Protocol):
    def __call__(self, color: Bytes, samples: Samples) -> tuple[Floats, Bytes]:
        """Depth and edges, from contiguous RGB of the shape `samples.shape`."""


class Upsampler:
    """Upsamples depth to the colour image's size. The keywords are the fields of `Settings`."""

    def __init__(self, **settings: Any) -> None:
        self.settings = Settings(**settings)
        self._method = _load_method(self.settings)

    def __call__(self, color: Array, depth: Array, rig: Rig | None = None) -> Result:
        """`color` is RGB or grey uint8 as the camera took it; 0, NaN and inf in `depth` are holes.

        Without a rig both show the same view. With one, floats are metres and integers count
        `depth_unit`.
        """
        color, samples, camera = self.register(color, depth, rig)
        rgb = color if color.ndim == 3 else cv2.cvtColor(color, cv2.COLOR_GRAY2RGB)
        return Result(*self._method(rgb, samples), color, camera)

    def register(
        self, color: Array, depth: Array, rig: Rig | None = None
    ) -> tuple[Bytes, Samples, Camera | None]:
        """The first step alone: the colour and the depth's samples in the output camera."""
        color = _checked_color(color)
        depth = _checked_depth(depth, self.settings.depth_unit if rig else 1.0)
        height, width = (max(round(n * self.settings.output_scale), 1) for n in color.shape[:2])
        if rig is None:
            camera = None
            _check_ratio(max(np.divide(color.shape[:2], depth.shape)) * self.settings.output_scale)
            point = self.settings.sensor == "point"
            samples = grid_samples(depth, color.shape[:2], (height, width), point=point)
        else:
            _check_size("colour", color, rig.color)
            _check_size("depth", depth, rig.depth)
            color = rectify(color, rig.color)
            camera = rig.color.rectified().resized(width, height)
            rig = Rig(camera, rig.depth, rig.depth_to_color)
            _check_ratio(rig.spacing)
            samples = project_samples(depth, rig)
        return cv2.resize(color, (width, height), interpolation=cv2.INTER_AREA), samples, camera

    def warm_up(self) -> None:
        """Compiles and loads every kernel, so that the first real frame is not late."""
        lens = Camera(64, 64, [64, 0, 31.5, 0, 64, 31.5, 0, 0, 1], [0.01])
        depth = np.ones((16, 16), np.float32)
        depth[:, 8:] = 2
        color = cv2.resize(depth * 100, (64, 64)).astype(np.uint8)
        self(color, depth, Rig(lens, lens.resized(16, 16), np.eye(4)))


def _load_method(settings: Settings) -> Method:
    # Imported late: torch takes seconds to load, and the CLI's help does not need it.
    if settings.method == "paper":
        from edgesr_ros.core.paper.method import PaperMethod

        return PaperMethod(settings)
    from edgesr_ros.core.fast.method import FastMethod

    return FastMethod(settings)


def _checked_color(color: Array) -> Bytes:
    color = np.asarray(color)
    if color.dtype != np.uint8 or color.ndim < 2 or color.shape[2:] not in ((), (1,), (3,)):
        raise InputError(
            f"The colour image is {color.dtype} of shape {color.shape}; "
            "give uint8 of shape (height, width, 3) in RGB order, or (height, width)."
        )
    _check_sides("colour", color)
    return np.ascontiguousarray(color[..., 0] if color.shape[2:] == (1,) else color)


def _checked_depth(depth: Array, integer_unit: float) -> Floats:
    depth = np.asarray(depth)
    if depth.dtype.kind not in "uif" or depth.ndim < 2 or depth.shape[2:] not in ((), (1,)):
        raise InputError(
            f"The depth image is {depth.dtype} of shape {depth.shape}; "
            "give numbers of shape (height, width)."
        )
    _check_sides("depth", depth)
    with np.errstate(over="ignore", invalid="ignore"):
        values = depth.reshape(depth.shape[:2]).astype(np.float32, order="C")
    if depth.dtype.kind != "f":
        values *= np.float32(integer_unit)
    # Some drivers mark holes with the largest float; such values would overflow when inverted.
    values[~((values > 1e-15) & (values < 1e15))] = np.nan
    return values


def _check_sides(name: str, image: Array) -> None:
    height, width = image.shape[:2]
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise InputError(
            f"The {name} image is {width}x{height}; each side must be 1 to {MAX_SIDE} pixels."
        )


def _check_size(name: str, image: Array, camera: Camera) -> None:
    if image.shape[:2] != camera.shape:
        raise InputError(
            f"The {name} image is {image.shape[1]}x{image.shape[0]}, but its calibration is for "
            f"{camera.width}x{camera.height}; give the calibration of this resolution."
        )


def _check_ratio(spacing: float) -> None:
    # The slack admits a nominal 16 whose calibration or rounded size comes out a little over.
    if not 1 / (4 * MAX_RATIO) <= spacing <= MAX_RATIO * 1.1:
        raise InputError(
            f"The depth samples lie {spacing:.3g} output pixels apart, but 1/{4 * MAX_RATIO} to "
            f"{MAX_RATIO} is supported; check both calibrations, or change output_scale."
        )
