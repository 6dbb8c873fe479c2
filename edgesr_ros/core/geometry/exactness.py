"""Tells a simulator's depth, which has detail in every sample and no noise, from a camera's."""

import numpy as np

from edgesr_ros.core.arrays import Floats

STRIDE, LINES = 4, 24  # samples that far apart are compared, as a matcher's noise is smooth
JUMP = 0.1  # a share of w; larger bends are outlines
KEPT = 0.9  # of the others; the largest are creases
LEAST_BENDS = 10
# The mean bend below which depth is exact, and that to which it then stays so. The quietest
# recording that we have, a RealSense above a table, has 0.0015.
EXACT, STILL_EXACT = 0.0005, 0.0008


def is_exact(z: Floats, was_exact: bool = False) -> bool:
    """In both directions, as a floor's terraces bend in only one."""
    bends = mean_bend(z), mean_bend(z.T)
    if np.isnan(bends).any():
        return was_exact
    return max(bends) < (STILL_EXACT if was_exact else EXACT)


def mean_bend(z: Floats) -> float:
    w = 1 / z[:: max(len(z) // LINES, 1), :: min(z.shape[1] // 16 + 1, STRIDE)]
    bends = np.abs((w[:, :-2] + w[:, 2:]) / w[:, 1:-1] - 2)
    bends = np.sort(bends[bends < JUMP])
    return float(bends[: int(KEPT * len(bends))].mean()) if len(bends) >= LEAST_BENDS else np.nan
