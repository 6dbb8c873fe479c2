"""Turns the network's outputs into a depth or none for each sample, and a trust in that."""

import math
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.methods.attention import dot, likeliest, pooled, softmax
from edgesr_ros.core.methods.repair.candidates import (
    CANDIDATES,
    KEEP,
    KEYS,
    LEAST_DOUBT,
    NONE,
    OUTPUTS,
    VALUE,
    WRONG,
    describe_candidates,
    new_candidates,
)
from edgesr_ros.core.methods.repair.grid import CELL_SAMPLES, DOUBT, MARGIN, SampleGrid, W
from edgesr_ros.core.runtime.jit import inlined, single, unsigned
from edgesr_ros.core.runtime.lanes import (
    LANES,
    Lanes,
    any_lane,
    load,
    stack_allocator,
    store,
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


def decide_samples(grid: SampleGrid, outputs: Floats, share: float) -> Decisions:
    """`outputs` is (cells, 4, OUTPUTS). `share` is a `tolerance`. Fills in the grid's DOUBT."""
    decisions = Decisions(grid.channels[W].copy(), np.ones_like(grid.channels[W]))
    rows = CELL_SAMPLES * len(grid.slots)
    _note_doubts(rows, grid, outputs)
    _decide_row(rows, grid, outputs, share, decisions)
    return decisions


@inlined
def _output(grid: SampleGrid, outputs: Floats, row: int, column: int, n: int) -> float:
    slot = max(grid.slots[unsigned(row) // CELL_SAMPLES, unsigned(column) // CELL_SAMPLES], 0)
    return outputs[unsigned(slot), unsigned(row & 1) * CELL_SAMPLES + unsigned(column & 1), n]


@parallel
def _note_doubts(row: int, grid: SampleGrid, outputs: Floats) -> None:
    for column in range(CELL_SAMPLES * grid.slots.shape[1]):
        i, j = unsigned(MARGIN + row), unsigned(MARGIN + column)
        if (
            grid.slots[row // CELL_SAMPLES, unsigned(column) // CELL_SAMPLES] >= 0
            and grid.channels[W, i, j] > 0
        ):
            odds = math.exp(-_output(grid, outputs, row, column, WRONG))
            grid.channels[DOUBT, i, j] = single(1) / (single(1) + odds)


@parallel
def _decide_row(
    row: int, grid: SampleGrid, outputs: Floats, share: float, decisions: Decisions
) -> None:
    found, own_outputs = new_candidates(), _new_outputs()
    for first in range(0, CELL_SAMPLES * grid.slots.shape[1], LANES):
        i, j = MARGIN + row, MARGIN + first
        own, doubt = load(grid.channels, (W, i, j)), load(grid.channels, (DOUBT, i, j))
        is_doubted = doubt > CONTESTED_DOUBT
        trust = where(doubt > LEAST_DOUBT, 1 - doubt, 1)
        if any_lane(is_doubted):
            for lane in range(LANES):
                for n in range(OUTPUTS):
                    own_outputs[n, lane] = _output(grid, outputs, row, first + lane, n)
            describe_candidates(grid.channels, i, j, found)
            w, chance = _choose(own, own_outputs, found, share)
            store(decisions.w, (i, j), where(is_doubted, w, own))
            trust = where(is_doubted, chance, trust)
        store(decisions.trust, (i, j), trust)


@inlined
def _choose(own: Lanes, outputs: Floats, found: Floats, share: float) -> tuple[Lanes, Lanes]:
    """One surface wins outright, since a mean of two would be a flying pixel."""
    weights, values = _per_option(), _per_option()
    for k in range(CANDIDATES):
        value = load(found, (k, VALUE, 0))
        store(weights, (k, 0), where(value > 0, dot(outputs, found, k, KEYS), -math.inf))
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
