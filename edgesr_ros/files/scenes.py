"""Folders of scenes with known depth, for training and benchmarks.

Each scene is a folder with `color.png` and either `disparity.png` or `depth.png` (8 or 16 bits, 0
for no value). It may add `right.jpg` or `right.png`, the rectified second view of a stereo pair.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes
from edgesr_ros.errors import InputError

_FILES = ("color.png", "disparity.png", "depth.png")
_RIGHT_VIEWS = ("right.png", "right.jpg")


@dataclass(frozen=True)
class Scene:
    name: str
    color: Bytes  # RGB
    disparity: Array  # uint8 or uint16, at any scale
    right: Bytes | None = None


def read_scenes(folder: Path) -> list[Scene]:
    """Every scene in `folder`, in order of name."""
    places = sorted({path.parent for name in _FILES for path in folder.glob(f"*/{name}")})
    if not places:
        raise InputError(
            f"{folder} holds no scenes; give a folder with one subfolder per scene, "
            "each with color.png and either disparity.png or depth.png."
        )
    return [_read_scene(place) for place in places]


def read_textures(folder: Path) -> list[Bytes]:
    """Every image in `folder`, in order of name."""
    images = (_read_color(path) for path in sorted(folder.iterdir()) if path.is_file())
    textures = [image for image in images if image is not None]
    if not textures:
        raise InputError(f"{folder} holds no images; give a folder of photographed materials.")
    return textures


def eight_bit_levels(disparity: Array) -> Bytes:
    """A 16-bit map is scaled so that its largest value is 255; valid values stay above 0."""
    if disparity.dtype == np.uint8:
        return disparity
    levels = np.rint(disparity * (255 / disparity.max()))
    return np.maximum(levels, disparity > 0).astype(np.uint8)


def _read_scene(place: Path) -> Scene:
    # If a folder has both maps, the disparity is used.
    is_depth = (place / "depth.png").exists() and not (place / "disparity.png").exists()
    name = "depth.png" if is_depth else "disparity.png"
    color, values = (
        _read_color(place / "color.png"),
        cv2.imread(str(place / name), cv2.IMREAD_ANYDEPTH),
    )
    if color is None or values is None or color.shape[:2] != values.shape:
        raise InputError(f"{place} needs a readable color.png and {name} of one size.")
    if not values.any():
        raise InputError(f"{place / name} is 0 everywhere; remove this scene.")
    return Scene(
        place.name, color, _inverted(values) if is_depth else values, _right_view(place, color)
    )


def _read_color(path: Path) -> Bytes | None:
    image = cv2.imread(str(path), cv2.IMREAD_COLOR)
    return None if image is None else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def _right_view(place: Path, left: Bytes) -> Bytes | None:
    for path in filter(Path.exists, (place / name for name in _RIGHT_VIEWS)):
        right = _read_color(path)
        if right is None or right.shape != left.shape:
            raise InputError(f"{path} must be readable and of color.png's size; mend or remove it.")
        return right
    return None


def _inverted(depth: Array) -> Array:
    """16-bit disparity. A few stray near values saturate, or they would flatten all the rest."""
    known = depth > 0
    nearest = max(depth[known].min(), np.quantile(depth[known], 0.001) / 1.2)
    return (known * np.rint(65535.0 * nearest / depth.clip(1)).clip(1, 65535)).astype(np.uint16)
