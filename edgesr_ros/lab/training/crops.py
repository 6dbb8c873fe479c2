"""Random square crops with known disparity: from real scenes, near their edges, and generated."""

from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats, Mask
from edgesr_ros.files.scenes import Scene, eight_bit_levels
from edgesr_ros.lab.simulation.holes import fill_with_background
from edgesr_ros.lab.simulation.shapes import generate_scene


class Crop(NamedTuple):
    color: Bytes
    disparity: Floats  # whole levels up to 255 in real scenes; never a hole
    known: Mask  # False in wide holes, where `disparity` is a guess


class CropSource:
    def __init__(self, scenes: list[Scene], generated_share: float) -> None:
        self._generated_share = generated_share
        self._scenes = [_completed(scene) for scene in scenes]
        self._edges = [_edge_pixels(scene) for scene in self._scenes]
        # Scenes with more edges teach more.
        chances = np.sqrt([len(edges) for edges in self._edges])
        self._chances = chances / chances.sum()

    def draw(self, size: int, rng: np.random.Generator, scale: float = 1.0) -> Crop:
        """`scale` enlarges what is shown, to suit sparse samples."""
        if rng.random() < self._generated_share:
            return self._generated(size, rng, scale)
        crop = self._real(size, rng, scale)
        # There are few real outlines, so they are shown against other backgrounds too.
        return _merged(crop, self._real(size, rng, scale), rng) if rng.random() < 0.4 else crop

    def _real(self, size: int, rng: np.random.Generator, scale: float) -> Crop:
        index = rng.choice(len(self._scenes), p=self._chances)
        edge = self._edges[index][rng.integers(len(self._edges[index]))]
        centre = edge + rng.uniform(-0.3, 0.3, 2) * size
        zoom = rng.uniform(1.4, 2.4) if rng.random() < min((scale - 0.8) / 2, 0.8) else 1
        crop = _cut(self._scenes[index], centre, size, zoom)
        turns, flip = int(rng.integers(4)), rng.choice([1, -1])
        color, disparity, known = (np.rot90(np.asarray(x)[::flip], turns).copy() for x in crop)
        mixing = np.eye(3)[rng.permutation(3)] * rng.uniform(0.85, 1.15, 3) * rng.uniform(0.6, 1.3)
        return Crop(cv2.transform(color, mixing), disparity, known)

    def _generated(self, size: int, rng: np.random.Generator, scale: float) -> Crop:
        color, disparity = generate_scene(size, [s.color for s in self._scenes], rng, scale)
        far = rng.uniform(40, 160)
        levels = far + disparity * np.exp(rng.uniform(np.log(15), np.log(250 - far)))
        return Crop(color, levels.astype(np.float32), np.ones((size, size), bool))


def _completed(scene: Scene) -> Crop:
    levels = eight_bit_levels(scene.disparity)
    wide_holes = cv2.morphologyEx((levels == 0).astype(np.uint8), cv2.MORPH_OPEN, np.ones((9, 9)))
    return Crop(scene.color, fill_with_background(levels), wide_holes == 0)


def _edge_pixels(scene: Crop) -> Floats:
    jumps = cv2.morphologyEx(scene.disparity, cv2.MORPH_GRADIENT, np.ones((2, 2))) > 4
    jumps &= scene.known
    return np.argwhere(jumps if jumps.any() else ~jumps).astype(np.float32)


def _take(image: Array, rows: Array, columns: Array) -> Array:
    return image.take(rows, 0, mode="clip").take(columns, 1, mode="clip")


def _cut(scene: Crop, centre: Floats, size: int, zoom: float) -> Crop:
    side = round(size / zoom)
    rows, columns = (
        np.arange(side) + int(np.clip(middle - side / 2, 0, max(length - side, 0)))
        for middle, length in zip(centre, scene.known.shape, strict=True)
    )
    color, disparity, known = (_take(image, rows, columns) for image in scene)
    if zoom > 1:
        color = cv2.resize(color, (size, size), interpolation=cv2.INTER_CUBIC)
        nearest = ((np.arange(size) + 0.5) * side / size).astype(int)
        # The median rounds the blocks off without making up values.
        disparity = cv2.medianBlur(_take(disparity, nearest, nearest), 3)
        known = _take(known, nearest, nearest)
    return Crop(color, disparity, known)


def _merged(first: Crop, second: Crop, rng: np.random.Generator) -> Crop:
    """Both in one space, the second moved so far back that only its near things show."""
    shift = np.median(first.disparity) - np.quantile(second.disparity, rng.uniform(0.4, 0.8))
    moved = second.disparity + np.float32(np.rint(shift))
    is_shown = moved > first.disparity
    cover = cv2.GaussianBlur(is_shown.astype(np.float32), (0, 0), rng.uniform(0.4, 1))
    color = cv2.blendLinear(second.color, first.color, cover, 1 - cover)
    known = np.where(is_shown, second.known, first.known)
    return Crop(color, np.maximum(moved, first.disparity), known)
