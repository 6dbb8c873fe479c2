"""The fine step: robust least squares that draws each point to the colour edge beside it."""

from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.methods.align.belief import Belief
from edgesr_ros.core.methods.align.contrast import EDGES, ColorEdges
from edgesr_ros.core.runtime.jit import kernel

UNRELATED = 0.08  # the weight of a point's having no colour edge, beside an edge's clarity
NARROWING = 2.0, 1.4, 1.0, 1.0  # the width of the pull in each round, in scatters


class Matches(NamedTuple):
    """Outline points and the colour edges around them."""

    edges: ColorEdges
    leverage: Array  # (n, unknowns)
    taken_at: Array  # the unknowns by which the points were moved before the edges were sought
    scatter: float  # how far a point typically lies from its own edge
    worth: float | Array  # of one point, in measurements: neighbours err alike


def fit(matches: Matches, start: Array, prior: Belief) -> Belief:
    """The points' own evidence. The prior only steers which edges they are drawn to."""
    edges, leverage, taken_at, scatter, worth = matches
    unknowns, moved = start, leverage @ taken_at
    for width in NARROWING:
        sureness, target = nearby_edges(edges, leverage @ unknowns - moved, width * scatter)
        weighted = leverage.T * (sureness * worth / scatter**2)
        evidence = Belief(weighted @ leverage, weighted @ (target + moved))
        unknowns = (prior + evidence).mean
    return evidence


@kernel
def nearby_edges(edges: ColorEdges, expected: Array, scatter: float) -> tuple[Array, Array]:
    """Per point: how surely an edge lies where it is expected, and that edge's offset."""
    matched, target = np.empty(len(expected)), np.empty(len(expected))
    for n in range(len(expected)):
        total = moment = 0.0
        for k in range(EDGES):
            off = (edges.offset[n, k] - expected[n]) / scatter
            closeness = max(1 - off * off / 9, 0)
            weight = edges.clarity[n, k] * closeness**4  # nearly a Gaussian
            total, moment = total + weight, moment + weight * edges.offset[n, k]
        matched[n], target[n] = total / (total + UNRELATED), moment / max(total, 1e-12)
    return matched, target
