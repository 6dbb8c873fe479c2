"""Samples that no other bears out."""

import cv2
import numpy as np

from edgesr_ros.core.arrays import Floats, Mask
from edgesr_ros.core.runtime.jit import inlined, single, unsigned
from edgesr_ros.core.runtime.parallel import parallel

REACH = 2  # samples, so that a cable with dropouts is no row of strays
ALIKE = 0.06  # a share of the depth
# A sensor is sparse, and has no strays, if this share of it and of its samples lie in holes.
SPARSE_SHARE, LONE_SHARE = 0.004, 0.25


def find_strays(z: Floats) -> Mask:
    """Those with no sample of about their depth nearby."""
    is_lone = np.zeros(z.shape, bool)
    if not is_sparse(z):
        _find_lone(len(z), z, is_lone)
    return is_lone


def is_sparse(z: Floats) -> bool:
    known = z > 0
    scattered = np.count_nonzero(known & is_in_hole(z))
    return bool(scattered > max(SPARSE_SHARE * z.size, LONE_SHARE * np.count_nonzero(known)))


def is_in_hole(z: Floats) -> Mask:
    """Where at most one of the eight neighbours is there."""
    known = (z > 0).view(np.uint8)
    return cv2.boxFilter(known, -1, (3, 3), normalize=False, borderType=cv2.BORDER_REPLICATE) <= 2


@inlined
def _has_company(z: Floats, i: int, j: int) -> bool:
    for y in range(max(i - REACH, 0), min(i + REACH + 1, z.shape[0])):
        for x in range(max(j - REACH, 0), min(j + REACH + 1, z.shape[1])):
            is_alike = abs(z[unsigned(y), unsigned(x)] - z[i, j]) < single(ALIKE) * z[i, j]
            if is_alike and (y != i or x != j):
                return True
    return False


@parallel
def _find_lone(i: int, z: Floats, is_lone: Mask) -> None:
    for j in range(z.shape[1]):
        is_lone[i, j] = z[i, j] > 0 and not _has_company(z, i, j)
