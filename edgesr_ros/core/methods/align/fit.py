"""The fine step: robust least squares that draws each point to the colour edge beside it."""

from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.geometry.rigid import Gaussian, gauss_newton
from edgesr_ros.core.methods.align.color_edges import EDGES, ColorEdges
from edgesr_ros.core.runtime.jit import kernel

UNRELATED = 0.08  # the weight of a point's having no colour edge, beside an edge's salience
NARROWING = 2.0, 1.4, 1.0, 1.0  # the width of the pull in each round, in sigmas


class Matches(NamedTuple):
    """Silhouette points and the colour edges around them."""

    edges: ColorEdges
    jacobian: Array  # (n, unknowns)
    linearised_at: Array  # the unknowns by which the points were moved before the edges were sought
    sigma: float  # how far a point typically lies from its own edge
    weight: float | Array  # of one point, in measurements: neighbours err alike


def fit(matches: Matches, start: Array, prior: Gaussian) -> Gaussian:
    """The points' own likelihood. The prior only steers which edges they are drawn to."""
    edges, jacobian, linearised_at, sigma, weight = matches
    moved = jacobian @ linearised_at

    def linearise(unknowns: Array, n: int) -> Gaussian:
        expected = jacobian @ unknowns - moved
        weights, offsets = nearby_edges(edges, expected, NARROWING[n] * sigma)
        return Gaussian.of_measurements(jacobian, offsets + moved, weights * weight / sigma**2)

    return gauss_newton(linearise, start, prior, len(NARROWING))[1]


@kernel
def nearby_edges(edges: ColorEdges, expected: Array, sigma: float) -> tuple[Array, Array]:
    """Per point: how surely an edge lies where it is expected, and that edge's offset."""
    matched, target = np.empty(len(expected)), np.empty(len(expected))
    for n in range(len(expected)):
        total = moment = 0.0
        for k in range(EDGES):
            off = (edges.offset[n, k] - expected[n]) / sigma
            closeness = max(1 - off * off / 9, 0)
            weight = edges.salience[n, k] * closeness**4  # nearly a Gaussian
            total, moment = total + weight, moment + weight * edges.offset[n, k]
        matched[n], target[n] = total / (total + UNRELATED), moment / max(total, 1e-12)
    return matched, target
