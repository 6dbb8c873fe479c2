"""Whether depth and colour have nothing to do with each other, as when they are far apart.

It compares regions and not edges, so ragged silhouettes and a projector's dots do not mislead it.
"""

import math

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes
from edgesr_ros.core.methods.align.measure import View
from edgesr_ros.core.methods.align.motion import moved_silhouettes
from edgesr_ros.core.methods.align.support import support_of

SUPPORTED = 0.44  # of the points on colour edges; thin objects match so, but have no regions
PIXEL, WINDOW = math.radians(0.35), 5  # a pixel of the reduced image; the side of its median filter
DOT = 5  # pixels across
SIDES = np.radians([0.8, -1.0])  # from a silhouette to where its two colours are read
# Silhouettes that are moved in these ways show what contrast they would meet by chance.
ELSEWHERE = math.radians(7) * np.exp(2j * np.pi * np.arange(8) / 8)
RELATED = 1.08  # times that; both are means of the contrast's root
# Silhouettes lie in flat colour below this median contrast in levels, and this share on edges.
FLAT, BARE = 8, 0.23
# A bare image says nothing. This share of it must have this contrast.
LEAST_BORDERS, BORDER = 0.02, 60
# Independent silhouettes that are needed: in flat colour, and in texture, which may hide them.
SOME_LINES, MANY_LINES = 8, 25


def is_mismatched(view: View, motion: Array) -> bool:
    lines, lens = view.silhouettes.independent, view.lens
    if lines < SOME_LINES or (support := support_of(view, motion).mean()) > SUPPORTED:
        return False
    step = max(round(PIXEL * lens.fx), 1)
    regions = _regions(view.color, step)
    borders = cv2.morphologyEx(regions, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    if np.mean(cv2.transform(borders, np.ones((1, 3))) > BORDER) < LEAST_BORDERS:
        return False
    x, y, _, normal_x, normal_y, _ = moved_silhouettes(view.silhouettes, motion, lens)
    places = x + 1j * y + np.append(0, ELSEWHERE)[:, None]
    outer, inner = (
        cv2.remap(
            regions,
            np.float32((side.real * lens.fx + lens.cx + 0.5) / step - 0.5),
            np.float32((side.imag * lens.fy + lens.cy + 0.5) / step - 0.5),
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REFLECT,
        )
        for side in (places + way * (normal_x + 1j * normal_y) for way in SIDES)
    )
    contrasts = cv2.transform(cv2.absdiff(outer, inner).astype(np.float32), np.ones((1, 3)))
    here, *elsewhere = np.sqrt(contrasts).mean(1)
    is_by_chance = lines > MANY_LINES and here < RELATED * np.mean(elsewhere)
    return bool(is_by_chance or (np.median(contrasts[0]) < FLAT and support < BARE))


def _regions(color: Bytes, step: int) -> Bytes:
    size = max(color.shape[1] // step, 1), max(color.shape[0] // step, 1)
    # The darkest pixel around lies between a projector's dots.
    whole = cv2.erode(color[: size[1] * step, : size[0] * step], np.ones((DOT, DOT), np.uint8))
    return cv2.medianBlur(cv2.resize(whole, size, interpolation=cv2.INTER_AREA), WINDOW)
