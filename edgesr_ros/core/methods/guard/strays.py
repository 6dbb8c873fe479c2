"""Samples that no neighbour confirms."""

import numpy as np

from edgesr_ros.core.arrays import Floats, Mask
from edgesr_ros.core.geometry.holes import count_neighbours
from edgesr_ros.core.geometry.noise import same_surface, tolerance
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.runtime.jit import inlined, single, unsigned
from edgesr_ros.core.runtime.lanes import LANES, any_lane, first_lane, load_row, without_first
from edgesr_ros.core.runtime.parallel import parallel

REACH = 2  # samples, so that a cable with dropouts is no row of strays
# A sensor is sparse, and has no strays, if isolated samples exceed these shares of its pixels and
# of its samples.
SPARSE_SHARE, LONE_SHARE = 0.004, 0.25


def find_strays(samples: Samples) -> Mask:
    """Those with no sample of about their depth nearby."""
    z, is_lone = samples.z, np.zeros(samples.z.shape, bool)
    if not is_sparse(z):
        _find_lone(len(z), z, tolerance(samples.noise), is_lone)
    return is_lone


def is_sparse(z: Floats) -> bool:
    known = z > 0
    scattered = np.count_nonzero(known & is_isolated(z))
    return bool(scattered > max(SPARSE_SHARE * z.size, LONE_SHARE * np.count_nonzero(known)))


def is_isolated(z: Floats) -> Mask:
    """Where at most one of the eight neighbours is there."""
    return count_neighbours(z) <= 1


@inlined
def _has_company(z: Floats, i: int, j: int, share: float) -> bool:
    for y in range(max(i - REACH, 0), min(i + REACH + 1, z.shape[0])):
        for x in range(max(j - REACH, 0), min(j + REACH + 1, z.shape[1])):
            # A surface may slope by its tolerance from each sample to the next.
            apart = single(max(abs(y - i), abs(x - j)))
            if same_surface(z[unsigned(y), unsigned(x)], z[i, j], apart * share):
                return True
    return False


@parallel
def _find_lone(i: int, z: Floats, share: float, is_lone: Mask) -> None:
    for first in range(0, z.shape[1], LANES):
        depths = load_row(z, (i, first))
        doubted = depths > 0
        if i > 0:  # most have company right above them
            doubted = doubted & ~same_surface(load_row(z, (i - 1, first)), depths, share)
        while any_lane(doubted):
            j, doubted = first + first_lane(doubted), without_first(doubted)
            is_lone[i, j] = not _has_company(z, i, j, share)
