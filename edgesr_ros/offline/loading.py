"""Reads a colour file and a depth file so that they fit each other, or their calibration."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from edgesr_ros.core.arrays import Array, Bytes
from edgesr_ros.core.geometry.camera import AnyRig
from edgesr_ros.errors import InputError
from edgesr_ros.files.images import Picture, read_color_picture, read_depth_picture
from edgesr_ros.messages.overrides import CalibrationFile, RigOverrides
from edgesr_ros.settings import RigSettings

ASPECT_TOLERANCE = 0.01  # relative, on top of one pixel of rounding


@dataclass(frozen=True)
class LoadedImages:
    color: Bytes
    depth: Array
    rig: AnyRig | None
    cautions: list[str]
    is_tagged: bool  # whether the colour file has an EXIF orientation


class ImageFileReader:
    def __init__(self, settings: RigSettings) -> None:
        self._overrides = RigOverrides(settings)
        missing = [f"--{name.replace('_', '-')}" for name in self._overrides.missing]
        self.is_calibrated = not missing
        if missing and (any(self._overrides.files) or settings.extrinsic):
            raise InputError(f"The calibration is incomplete; give {' and '.join(missing)} too.")

    def read(self, color_path: Path, depth_path: Path) -> LoadedImages:
        pictures = read_color_picture(color_path), read_depth_picture(depth_path)
        is_tagged = pictures[0].orientation != 1
        if not self.is_calibrated:
            cautions = _compare_views(*pictures, f"{color_path} and {depth_path}")
            return LoadedImages(pictures[0].upright, pictures[1].upright, None, cautions, is_tagged)
        color, depth = map(_as_calibrated, pictures, filter(None, self._overrides.files))
        placement = self._overrides.place(None, color.shape, depth.shape)
        assert placement is not None
        cautions = [
            f"The {name} has an EXIF orientation, which is ignored, as a calibration describes the "
            "sensor's own pixels; if yours was made from turned images, save this one turned too."
            for name, picture in zip(("colour", "depth"), pictures, strict=True)
            if picture.orientation != 1 and _keeps_shape(picture)
        ]
        return LoadedImages(
            color, depth, placement.rig, [*cautions, *placement.cautions], is_tagged
        )


def refuse_eight_bits(values: Array, path: Path) -> None:
    if values.dtype.itemsize == 1:
        raise InputError(f"{path} is 8-bit, so no camera's depth; give the 16-bit or float image.")


def _as_calibrated(picture: Picture, file: CalibrationFile) -> Array:
    """The stored pixels, unless only the rotated ones have the calibration's size."""
    if not _keeps_shape(picture):
        with suppress(InputError):  # the stored pixels are checked later
            info = file.info((upright := picture.upright).shape)
            if (info.height, info.width) == upright.shape[:2]:
                return upright
    return picture.stored


def _keeps_shape(picture: Picture) -> bool:
    """Whether applying the EXIF orientation leaves the width and height unchanged."""
    return picture.orientation < 5 or picture.stored.shape[0] == picture.stored.shape[1]


def _compare_views(color: Picture, depth: Picture, names: str) -> list[str]:
    """Cautions about two images that are to show one view, or an InputError."""
    (height, width), (rows, columns) = color.upright.shape[:2], depth.upright.shape
    sizes = f"The colour is {width}x{height} and the depth {columns}x{rows}"
    cautions, is_one_turned = [], color.orientation != depth.orientation
    if is_one_turned and all(map(_keeps_shape, (color, depth))):
        cautions.append(
            "The colour and the depth differ in EXIF orientation, and each was turned by its own; "
            "if they fit as stored, remove the tag."
        )
    across, down = columns / width, rows / height
    if abs(across - down) <= ASPECT_TOLERANCE * across + 1 / min(width, height):
        return cautions
    if (width - height) * (columns - rows) < 0:
        turned = ", after their EXIF orientation" if is_one_turned else ""
        raise InputError(
            f"{sizes}{turned}: one is portrait and the other landscape, so {names} do not show the "
            "same view; turn one of them, or give a calibration."
        )
    return [
        *cautions,
        f"{sizes}, which is another shape, so the depth is stretched; unless both show the same "
        "view, crop them to it or give a calibration.",
    ]
