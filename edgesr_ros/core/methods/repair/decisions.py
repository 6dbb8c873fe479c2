"""Turns the network's outputs into a depth or none for each sample, and a trust in that."""

import math
from typing import NamedTuple

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.methods.attention import dot, likeliest, pooled, sigmoid, softmax
from edgesr_ros.core.methods.repair.candidates import (
    BARRIER,
    CANDIDATES,
    KEEP,
    LEAST_DOUBT,
    NONE,
    OUTPUTS,
    RAY_COUNT,
    STOP_COUNT,
    WRONG,
    describe_candidate,
)
from edgesr_ros.core.methods.repair.grid import (
    CELL_SAMPLES,
    DOUBT,
    MARGIN,
    SampleGrid,
    W,
    has_cells,
)
from edgesr_ros.core.runtime.jit import inlined, unsigned
from edgesr_ros.core.runtime.lanes import (
    LANES,
    Lanes,
    any_lane,
    columns_from,
    load,
    rimmed,
    spread,
    stack_allocator,
    store,
    transpose,
    where,
)
from edgesr_ros.core.runtime.parallel import parallel

CONTESTED_DOUBT = 0.4  # a sample less likely to be wrong is kept without a look at its candidates
POOLED = 0.8  # tolerances to either side of a surface, within which candidates are pooled
REPLACE_ODDS = 1.5  # by which another surface must be likelier than the sample's own
DROP_ODDS = 4.0  # a sample is dropped if "no surface" is this much likelier than the best one

_OWN, _NO_SURFACE, _OPTIONS = range(CANDIDATES, CANDIDATES + 3)  # after the candidates
_per_option = stack_allocator(_OPTIONS)
_new_outputs = stack_allocator(OUTPUTS)


class Decisions(NamedTuple):
    """Of the shape of a grid's channel."""

    w: Floats  # 0 for a hole and for a dropped sample
    trust: Floats  # the chance that `w` is right; for a dropped sample, that anything near is


def decide_samples(grid: SampleGrid, outputs: Array, share: float) -> Decisions:
    """`outputs` is (cells, 4, OUTPUTS). `share` is a `tolerance`. Fills in the grid's DOUBT."""
    rows = CELL_SAMPLES * len(grid.slots)
    decisions = Decisions(*rimmed(2, rows, CELL_SAMPLES * grid.slots.shape[1], MARGIN))
    _note_doubts(rows, grid, outputs)
    _decide_row(rows, grid, outputs, share, decisions)
    return decisions


@inlined
def _read_outputs(grid: SampleGrid, outputs: Array, row: int, first: int, own: Floats) -> Lanes:
    """Fills `own` with the outputs of sixteen samples. Returns which of them the network saw."""
    seen = spread(0)
    for n in range(LANES):
        slot = grid.slots[unsigned(row >> 1), unsigned(first + n >> 1)]
        store(own, (n, 0), load(outputs, (max(slot, 0), (row & 1) * CELL_SAMPLES + (n & 1), 0)))
        seen = where(columns_from(0) == n, slot + 1, seen)
    transpose(own)
    return seen > 0


@parallel
def _note_doubts(row: int, grid: SampleGrid, outputs: Array) -> None:
    own = _new_outputs()
    for first in range(0, CELL_SAMPLES * grid.slots.shape[1], LANES):
        if has_cells(grid, row >> 1, first >> 1):
            i, j, is_seen = (
                MARGIN + row,
                MARGIN + first,
                _read_outputs(grid, outputs, row, first, own),
            )
            is_seen = is_seen & (load(grid.channels, (W, i, j)) > 0)
            store(grid.channels, (DOUBT, i, j), where(is_seen, sigmoid(load(own, (WRONG, 0))), 0))


@parallel
def _decide_row(
    row: int, grid: SampleGrid, outputs: Array, share: float, decisions: Decisions
) -> None:
    own_outputs = _new_outputs()
    for first in range(0, CELL_SAMPLES * grid.slots.shape[1], LANES):
        i, j = MARGIN + row, MARGIN + first
        w, doubt = load(grid.channels, (W, i, j)), load(grid.channels, (DOUBT, i, j))
        is_doubted = doubt > CONTESTED_DOUBT
        trust = where(doubt > LEAST_DOUBT, 1 - doubt, 1)
        if any_lane(is_doubted):
            _read_outputs(grid, outputs, row, first, own_outputs)
            chosen, chance = _choose(grid.channels, i, j, own_outputs, share)
            w, trust = where(is_doubted, chosen, w), where(is_doubted, chance, trust)
        store(decisions.w, (i, j), w)
        store(decisions.trust, (i, j), trust)


@inlined
def _choose(channels: Floats, i: int, j: int, outputs: Floats, share: float) -> tuple[Lanes, Lanes]:
    """One surface wins outright, since a mean of two would be a flying pixel."""
    weights, values, own = _per_option(), _per_option(), load(channels, (W, i, j))
    for ray in range(RAY_COUNT):
        barrier = spread(0)
        for n in range(STOP_COUNT):
            keys, value = describe_candidate(channels, i, j, ray, n, barrier)
            k, barrier = ray * STOP_COUNT + n, keys[BARRIER]
            store(weights, (k, 0), where(value > 0, dot(outputs, keys), -math.inf))
            store(values, (k, 0), value)
    store(weights, (_OWN, 0), load(outputs, (KEEP, 0)))
    store(values, (_OWN, 0), own)
    store(weights, (_NO_SURFACE, 0), load(outputs, (NONE, 0)))
    _, total = softmax(weights, _OPTIONS)

    weight, value = pooled(weights, values, _NO_SURFACE, own, POOLED * share)
    centre = likeliest(weights, values, CANDIDATES, own, POOLED * share)
    rival_weight, rival = pooled(weights, values, _NO_SURFACE, centre, POOLED * share)
    wins = rival_weight > REPLACE_ODDS * weight
    weight, value = where(wins, rival_weight, weight), where(wins, rival, value)
    return where(load(weights, (_NO_SURFACE, 0)) > DROP_ODDS * weight, 0, value), weight / total
