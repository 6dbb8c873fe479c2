"""Random strips of stereo pairs with known disparity, from the scenes that have a second view."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats, Mask
from edgesr_ros.files.scenes import Scene
from edgesr_ros.lab.simulation.holes import fill_with_background
from edgesr_ros.lab.simulation.shapes import random_outline, random_texture
from edgesr_ros.lab.simulation.stereo import Matcher, Pair, seen_from_right


class PairSource:
    def __init__(self, scenes: list[Scene]) -> None:
        self._photographs = [scene.color for scene in scenes]
        self._pairs = [pair for scene in scenes if (pair := _measured_pair(scene))]
        self._edges = [_edge_pixels(*pair) for pair in self._pairs]
        # Scenes with more edges teach more.
        self._chances = np.array([len(edges) for edges in self._edges]) ** 0.7

    def __bool__(self) -> bool:
        return bool(self._pairs)

    def draw(
        self, side: int, lead: int, zoom: float, rng: np.random.Generator
    ) -> tuple[Pair, Mask]:
        """A square, after `lead` columns for the matcher's search; and where truth is known."""
        pair, known = self._cut(side, lead, zoom, rng)
        if rng.random() < 0.4:
            # There are few real outlines, so they are shown against other backgrounds too.
            other, other_known = self._cut(side, lead, zoom, rng)
            level = np.quantile(other.disparity[::4, lead::4], rng.uniform(0.5, 0.85))
            raised = np.median(pair.disparity[::4, lead::4]) - level
            pair, is_shown = _merged(pair, _nearer(other, round(raised)))
            known = np.where(is_shown, other_known, known)
        for _ in range(rng.choice([0, 0, 0, 1, 2, 4])):
            pair, is_shown = _merged(pair, _cutout(pair, lead, self._photographs, rng))
            known = known | is_shown
        # The matcher must be able to find the nearest thing.
        excess = int(pair.disparity[:, lead:].max() - 0.93 * lead) + 1
        pair = _nearer(pair, -excess) if excess > 0 else pair
        return pair, known & (pair.disparity > 1)

    def _cut(
        self, side: int, lead: int, zoom: float, rng: np.random.Generator
    ) -> tuple[Pair, Mask]:
        index = rng.choice(len(self._pairs), p=self._chances / self._chances.sum())
        pair, known = self._pairs[index]
        centre = self._edges[index][rng.integers(len(self._edges[index]))] * zoom
        corner = centre + side * rng.uniform(-0.9, -0.1, 2)
        top, left = np.minimum(corner, zoom * np.array(known.shape) - side).clip(0)
        placing = np.array([[zoom, 0, lead - left], [0, zoom, -top]])

        def cut(image: Array, flags: int, border: int = cv2.BORDER_REPLICATE) -> Array:
            return cv2.warpAffine(
                image, placing, (lead + side, side), flags=flags, borderMode=border
            )

        views = [cut(view, cv2.INTER_LINEAR) for view in pair[:2]]
        maps = [cut(values, cv2.INTER_NEAREST) * np.float32(zoom) for values in pair[2:]]
        is_known = cut(known.view(np.uint8), cv2.INTER_NEAREST, cv2.BORDER_CONSTANT) > 0
        return Pair(*views, *maps), is_known


def _measured_pair(scene: Scene) -> tuple[Pair, Mask] | None:
    """A scene's disparity is stored at any scale, which a first match of its views reveals."""
    if scene.right is None:
        return None
    search = 16 * (scene.color.shape[1] // 64 + 1)
    matched = Matcher().match(scene.color, scene.right, search)
    known = scene.disparity > 0
    both = known & (matched > 0)
    if not both.any():
        return None
    scale = np.median(matched[both] / scene.disparity[both])
    disparity = fill_with_background(scene.disparity) * np.float32(scale)
    return Pair(scene.color, scene.right, disparity, seen_from_right(disparity)), known


def _edge_pixels(pair: Pair, known: Mask) -> Floats:
    jumps = known & (cv2.morphologyEx(pair.disparity, cv2.MORPH_GRADIENT, np.ones((2, 2))) > 2)
    return np.argwhere(jumps if jumps.any() else known).astype(np.float32)


def _nearer(pair: Pair, pixels: int) -> Pair:
    """With so many more pixels of disparity."""
    columns = np.arange(pair.left.shape[1]) + pixels
    right = pair.right.take(columns, 1, mode="clip")
    right_disparity = pair.right_disparity.take(columns, 1, mode="clip")
    return Pair(pair.left, right, pair.disparity + pixels, right_disparity + pixels)


def _merged(first: Pair, second: Pair) -> tuple[Pair, Mask]:
    """Both in one space, and where the left view shows the second."""

    def view(n: int) -> Bytes:
        cover = cv2.GaussianBlur((second[n + 2] > first[n + 2]).astype(np.float32), (3, 3), 0.6)
        return cv2.blendLinear(second[n], first[n], cover, 1 - cover)

    maps = np.maximum(first.disparity, second.disparity), np.maximum(first[3], second[3])
    return Pair(view(0), view(1), *maps), second.disparity > first.disparity


def _cutout(pair: Pair, lead: int, photographs: Sequence[Bytes], rng: np.random.Generator) -> Pair:
    """A flat, textured shape before the pair's square; all else has no disparity."""
    side = len(pair.left)
    inside = np.pad(random_outline(side, rng, side / 130), ((0, 0), (lead, 0))) > 0.5
    paint = random_texture(side, photographs, rng, is_plain=False) * np.float32(rng.uniform(0.5, 1))
    left = np.pad(paint.astype(np.uint8), ((0, 0), (lead, 0), (0, 0)), "edge")
    across, down = rng.normal(0, 0.03, 2)
    level = np.median(pair.disparity[::4, lead::4]) + lead * rng.uniform(0.03, 0.35)
    level -= across * (lead + side / 2) + down * side / 2
    rows, columns = np.indices(inside.shape, np.float32)
    disparity = inside * (level + across * columns + down * rows).astype(np.float32)
    to_right, size = np.array([[1 - across, -down, -level], [0, 1, 0]]), inside.shape[::-1]
    right = cv2.warpAffine(left, to_right, size, borderMode=cv2.BORDER_REPLICATE)
    return Pair(
        left, right, disparity, cv2.warpAffine(disparity, to_right, size, flags=cv2.INTER_NEAREST)
    )
