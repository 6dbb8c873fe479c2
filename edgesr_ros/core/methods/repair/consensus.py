"""A weighted mode filter over the decisions, which are made one by one and so leave speckles."""

import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.noise import same_surface
from edgesr_ros.core.methods.attention import pooled
from edgesr_ros.core.methods.repair.candidates import contrast
from edgesr_ros.core.methods.repair.decisions import Decisions
from edgesr_ros.core.methods.repair.grid import DOUBT, MARGIN
from edgesr_ros.core.runtime.lanes import (
    LANES,
    any_lane,
    load,
    spread,
    stack_allocator,
    store,
    where,
)
from edgesr_ros.core.runtime.parallel import parallel

OPEN_DOUBT = 0.2  # a sample less likely to be wrong votes, but cannot be outvoted
HALF_VOTE_CONTRAST = 40  # levels

_per_voter = stack_allocator(9)


def despeckled(channels: Floats, decisions: Decisions, share: float) -> Decisions:
    """A doubted sample takes the surface with most trust among its 3x3, of like colour first.

    The result has no margin.
    """
    rows, columns = (n - 2 * MARGIN for n in decisions.w.shape)
    result = Decisions(*np.empty((2, rows, columns), np.float32))
    _filter_row(rows, channels, decisions, share, result)
    return result


@parallel
def _filter_row(row: int, channels: Floats, given: Decisions, share: float, out: Decisions) -> None:
    i, weights, values = MARGIN + row, _per_voter(), _per_voter()
    for j in range(MARGIN, channels.shape[2] - MARGIN, LANES):
        own, trust = load(given.w, (i, j)), load(given.trust, (i, j))
        is_open = (load(channels, (DOUBT, i, j)) > OPEN_DOUBT) & (own > 0)
        at = row, j - MARGIN
        if not any_lane(is_open):
            store(out.w, at, own)
            store(out.trust, at, trust)
            continue
        for k in range(9):
            di, dj = k // 3 - 1, k % 3 - 1
            unlike = contrast(channels, i, j, di, dj) * (1 / HALF_VOTE_CONTRAST)
            store(weights, (k, 0), load(given.trust, (i + di, j + dj)) / (1 + unlike * unlike))
            store(values, (k, 0), load(given.w, (i + di, j + dj)))
        most, w = spread(0), own
        for k in range(9):
            weight, mean = pooled(weights, values, 9, load(values, (k, 0)), share)
            w, most = where(is_open & (weight > most), mean, w), max(weight, most)
        store(out.w, at, w)
        is_kept = same_surface(w, own, share) | ~is_open
        store(out.trust, at, where(is_kept, trust, min(trust, 1 - trust)))
