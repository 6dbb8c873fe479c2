"""Cameras that triangulate: OpenCV's own matchers, run on a pair of views or on projected dots."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.lab.simulation.holes import fill_with_background

_SUBPIXELS = 16  # OpenCV's steps per pixel of disparity


class Pair(NamedTuple):
    """Rectified views, and the true disparity of each in pixels, without holes."""

    left: Bytes
    right: Bytes
    disparity: Floats
    right_disparity: Floats

    def resized(self, width: int, height: int) -> "Pair":
        scale = np.float32(width / self.left.shape[1])
        views = (cv2.resize(x, (width, height), interpolation=cv2.INTER_AREA) for x in self[:2])
        maps = (
            cv2.resize(x, (width, height), interpolation=cv2.INTER_NEAREST_EXACT) for x in self[2:]
        )
        return Pair(next(views), next(views), scale * next(maps), scale * next(maps))


@dataclass(frozen=True)
class Matcher:
    block: int = 5  # pixels a side
    smoothness: float = 1.0  # of the penalties that OpenCV recommends; 0 matches blocks alone
    uniqueness: int = 10  # per cent
    speckle: int = 100  # smaller islands are removed
    cross_check: int = 1  # pixels by which the two views may disagree
    gradient_cap: int = 15
    mode: int = cv2.STEREO_SGBM_MODE_SGBM

    def match(self, left: Bytes, right: Bytes, disparities: int) -> Floats:
        """NaN where it fails, as in the first `disparities` columns: a multiple of 16."""
        matcher: cv2.StereoMatcher
        if self.smoothness:
            penalty = self.smoothness * left[0, 0].size * self.block**2
            matcher = cv2.StereoSGBM.create(
                0, disparities, self.block, int(8 * penalty), int(32 * penalty),
                preFilterCap=self.gradient_cap, uniquenessRatio=self.uniqueness, mode=self.mode,
            )  # fmt: skip
        else:
            left, right = grey(left), grey(right)
            matcher = blocks = cv2.StereoBM.create(disparities, max(self.block, 5))
            blocks.setUniquenessRatio(self.uniqueness)
        matcher.setDisp12MaxDiff(self.cross_check)
        matcher.setSpeckleWindowSize(self.speckle)
        matcher.setSpeckleRange(2 if self.smoothness else 2 * _SUBPIXELS)
        steps = matcher.compute(left, right)
        return np.where(steps > 0, steps / np.float32(_SUBPIXELS), np.float32(np.nan))


def grey(image: Bytes) -> Bytes:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image


def seen_from_right(disparity: Floats) -> Floats:
    """The right view's disparity. What only that view sees is taken to be background."""
    rows, columns = np.indices(disparity.shape)
    width = disparity.shape[1]
    targets = rows * (width + 1) + np.rint(columns - disparity).clip(-1).astype(int) + 1
    right = np.zeros(len(disparity) * (width + 1), np.float32)
    np.maximum.at(right, targets.ravel(), disparity.ravel())
    return fill_with_background(right.reshape(-1, width + 1)[:, 1:])


def random_dots(shape: tuple[int, ...], density: float, rng: np.random.Generator) -> Floats:
    """A projector's pattern, from 0 to about 1."""
    dots = (rng.random(shape[:2]) < density).astype(np.float32)
    return 3 * cv2.GaussianBlur(dots, (0, 0), rng.uniform(0.6, 0.9))


def with_dots(pair: Pair, dots: Floats, strength: float) -> Pair:
    """The infrared views of a scene that a projector midway between the cameras lights."""
    left = _lit(grey(pair.left), dots, pair.disparity / 2, strength)
    mirrored = grey(pair.right)[:, ::-1], dots[:, ::-1], pair.right_disparity[:, ::-1] / 2
    return pair._replace(left=left, right=_lit(*mirrored, strength)[:, ::-1].copy())


def structured_light(pair: Pair, dots: Floats) -> Pair:
    """As in the first Kinect, the projector is the right camera, and its dots are its view."""
    left = _lit(grey(pair.left), dots, pair.disparity, 0.95)
    return pair._replace(left=left, right=(130 * dots).clip(0, 255).astype(np.uint8))


def _lit(shade: Array, dots: Array, disparity: Array, strength: float) -> Bytes:
    """With the projector to the right, so that near things cast their shadows to the left."""
    rows, columns = np.indices(shade.shape, np.float32)
    sources = columns - disparity
    is_lit = sources < np.minimum.accumulate(sources[:, ::-1], axis=1)[:, ::-1] + 0.5
    light = is_lit * cv2.remap(np.ascontiguousarray(dots), sources, rows, cv2.INTER_LINEAR)
    # Most dyes are pale in the infrared.
    return (
        ((1 - strength) * shade + strength * (50 + 0.6 * shade) * light)
        .clip(0, 255)
        .astype(np.uint8)
    )
