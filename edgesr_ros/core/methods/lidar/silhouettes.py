"""Keeps the silhouettes that a LiDAR has really measured."""

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.align.silhouettes import Silhouettes, find_silhouettes

BESIDE, INSIDE = 1.0, 4.0  # nodes from a silhouette to its points, and to its object's body
JUMP, SAME = 1.15, 1.05  # ratios of depth


def measured_silhouettes(dense: Samples, nodes: Samples, most: int) -> Silhouettes:
    """Those with a point close by on each side. Between two rings, their place is only a guess.

    Foliage is left out too, whose silhouettes have no body and show in no colour.
    """
    found, lens = find_silhouettes(dense, 4 * most), nodes.lens
    corner = [(place[0, 0] + 0.5) // nodes.spacing for place in (nodes.u, nodes.v)]

    def read(image: Floats, along: float) -> Array:
        columns = (found.x * lens.fx + lens.cx + 0.5) / nodes.spacing + along * found.normal_x
        rows = (found.y * lens.fy + lens.cy + 0.5) / nodes.spacing + along * found.normal_y
        rows = (rows - corner[1]).astype(int).clip(0, image.shape[0] - 1)
        return image[rows, (columns - corner[0]).astype(int).clip(0, image.shape[1] - 1)]

    around = np.ones((3, 3), np.uint8)
    nearest, farthest = (cv2.dilate(np.nan_to_num(x), around) for x in (1 / nodes.z, nodes.z))
    is_kept = (SAME * read(nearest, -BESIDE) > found.w) & (read(farthest, BESIDE) * found.w > JUMP)
    is_kept &= np.abs(np.log(read(dense.z, -INSIDE) * found.w)) < np.log(SAME)
    is_kept &= read(dense.z, INSIDE) * found.w > JUMP
    return Silhouettes(*(values[is_kept] for values in found)).thinned(most)
