"""Lets neighbours settle the verdicts, which are made one by one and so leave speckles."""

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.methods.repair.candidates import contrast
from edgesr_ros.core.methods.repair.grid import DOUBT, MARGIN
from edgesr_ros.core.methods.repair.verdicts import Verdicts
from edgesr_ros.core.runtime.jit import inlined
from edgesr_ros.core.runtime.lanes import (
    LANES,
    Lanes,
    any_lane,
    fma,
    load,
    spread,
    stack_allocator,
    store,
    where,
)
from edgesr_ros.core.runtime.parallel import parallel

OPEN_DOUBT = 0.2  # a sample less likely to be wrong votes, but cannot be outvoted
AGREEMENT = 0.04  # share of w at which a vote no longer counts for another's surface
HALF_VOTE_CONTRAST = 40  # levels

_VOTERS, _SAY, _VALUE = 9, 0, 1
_new_votes = stack_allocator(_VOTERS, 2)


def settle_verdicts(channels: Floats, verdicts: Verdicts) -> Verdicts:
    """A doubted sample takes the surface with most trust among its 3x3, of like colour first."""
    settled = Verdicts(verdicts.w.copy(), verdicts.trust.copy())
    _settle_row(len(verdicts.w) - 2 * MARGIN, channels, verdicts, settled)
    return settled


@parallel
def _settle_row(row: int, channels: Floats, verdicts: Verdicts, settled: Verdicts) -> None:
    i, votes = MARGIN + row, _new_votes()
    for j in range(MARGIN, channels.shape[2] - MARGIN, LANES):
        own, trust = load(verdicts.w, (i, j)), load(verdicts.trust, (i, j))
        is_open = (load(channels, (DOUBT, i, j)) > OPEN_DOUBT) & (own > 0)
        if any_lane(is_open):
            _collect(channels, verdicts, i, j, votes)
            w = where(is_open, _winner(votes, own), own)
            is_outvoted = abs(w - own) > AGREEMENT * own
            store(settled.w, (i, j), w)
            store(settled.trust, (i, j), where(is_outvoted, min(trust, 1 - trust), trust))


@inlined
def _collect(channels: Floats, verdicts: Verdicts, i: int, j: int, votes: Floats) -> None:
    for k in range(_VOTERS):
        di, dj = k // 3 - 1, k % 3 - 1
        w, trust = load(verdicts.w, (i + di, j + dj)), load(verdicts.trust, (i + di, j + dj))
        unlike = contrast(channels, i, j, di, dj) * (1 / HALF_VOTE_CONTRAST)
        store(votes, (k, _SAY, 0), where(w > 0, trust / fma(unlike, unlike, 1), 0))
        store(votes, (k, _VALUE, 0), w)


@inlined
def _winner(votes: Floats, own: Lanes) -> Lanes:
    """The mean of the votes around the one that has most support."""
    most, winner = spread(0), own
    for k in range(_VOTERS):
        centre = load(votes, (k, _VALUE, 0))
        scale, support, total = 1 / max(AGREEMENT * centre, 1e-15), spread(0), spread(0)
        for other in range(_VOTERS):
            w = load(votes, (other, _VALUE, 0))
            apart = (w - centre) * scale
            say = load(votes, (other, _SAY, 0)) * max(1 - apart * apart, 0)
            support, total = support + say, fma(say, w, total)
        winner, most = where(support > most, total / support, winner), max(support, most)
    return winner
