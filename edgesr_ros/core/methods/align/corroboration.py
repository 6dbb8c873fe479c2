"""Some shift puts any two straight silhouettes on two colour edges. Only a third proves it."""

import math

import numpy as np

from edgesr_ros.core.arrays import Mask
from edgesr_ros.core.methods.align.silhouettes import Silhouettes
from edgesr_ros.core.runtime.jit import inlined, kernel

# Without the two straight silhouettes with the most inliers, either this share of all inliers must
# be left, or this share of the points left must be inliers, and at least so many.
LEFT_SHARE, LEFT_AGREEMENT, LEAST_LEFT = 0.3, 0.55, 8
# Two points lie on one straight silhouette if their normals' cosine is this large, and they are out
# of line by no more than a width on the plane z = 1, plus a share of their distance.
PARALLEL, LINE_WIDTH, LINE_SLACK = 0.85, 0.008, 0.12
TRIES = 24  # points whose line is tried


def is_corroborated(points: Silhouettes, is_inlier: Mask) -> bool:
    """`is_inlier` marks the points that a motion puts on a colour edge."""
    is_left = np.ones(len(is_inlier), bool)
    for _ in range(2):
        _remove_best_line(points, is_inlier, is_left)
    left = np.count_nonzero(is_inlier & is_left)
    agrees = left >= max(LEFT_AGREEMENT * np.count_nonzero(is_left), LEAST_LEFT)
    return bool(agrees or left >= LEFT_SHARE * np.count_nonzero(is_inlier))


@kernel
def _remove_best_line(points: Silhouettes, is_inlier: Mask, is_left: Mask) -> None:
    best, most, count = 0, -1, len(is_inlier)
    for tried in range(0, count, max(count // TRIES, 1)):
        inliers = 0
        for n in range(count):
            inliers += is_inlier[n] and is_left[n] and _in_line(points, tried, n)
        best, most = (tried, inliers) if inliers > most else (best, most)
    for n in range(count):
        is_left[n] &= not _in_line(points, best, n)


@inlined
def _in_line(points: Silhouettes, a: int, b: int) -> bool:
    normal_x, normal_y = points.normal_x, points.normal_y
    if normal_x[a] * normal_x[b] + normal_y[a] * normal_y[b] < PARALLEL:
        return False
    dx, dy = points.x[b] - points.x[a], points.y[b] - points.y[a]
    aside = (dx * (normal_x[a] + normal_x[b]) + dy * (normal_y[a] + normal_y[b])) / 2
    return abs(aside) < LINE_WIDTH + LINE_SLACK * math.sqrt(dx * dx + dy * dy)
