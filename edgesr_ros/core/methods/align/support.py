"""Whether a frame shows that an alignment is wrong. That another one fits is not enough.

A print just inside a silhouette, or a shadow beside it, gives a strong edge that some shift fits.
But the silhouette has its own edge too, however faint. So a point is an inlier on any edge at all.
"""

from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.methods.align.fit import nearby_edges
from edgesr_ros.core.methods.align.measure import View, match
from edgesr_ros.core.methods.align.motion import FATTENING, rigid_part

POINTS = 400
WIDTH = 0.8  # of the fit's pull, so that an edge counts for only one of two close places
APART = 1.0  # sigmas; a point that moves less has the same edge in both
LEAST_SHARE = 0.08  # of the points must move so far; and of those, so many outwards
FATTENINGS = np.arange(6)  # ticks
LEAST_LINES = 3  # a camera may put a few silhouettes a sample off
CLEAR_GAIN, OUTWARD_GAIN = 0.1, 0.08


class Gain(NamedTuple):
    """The share of the moved points that become inliers, less the share that cease to be."""

    overall: float = 0.0
    outward: float = np.inf  # of the points that move off their object
    lines: float = 0.0  # `overall`, as a number of independent silhouettes

    @property
    def refutes_old(self) -> bool:
        """A true shift also moves some silhouettes outwards, where no print can be."""
        return (
            self.overall > CLEAR_GAIN and self.outward > OUTWARD_GAIN and self.lines > LEAST_LINES
        )


def gain_of(view: View, old: Array, new: Array) -> Gain:
    view = view._replace(silhouettes=view.silhouettes.thinned(POINTS))
    if not len(view.silhouettes.x):
        return Gain()
    after = match(view, new)
    outwards = after.jacobian @ rigid_part(new - old) / view.sigma
    is_moved, is_outward = np.abs(outwards) > APART, outwards > APART
    if is_moved.mean() < LEAST_SHARE:
        return Gain()
    fattening = np.full(len(outwards), -new[FATTENING])
    gains = nearby_edges(after.edges, fattening, WIDTH * view.sigma)[0] - support_of(view, old)
    is_two_sided = is_outward.sum() > LEAST_SHARE * is_moved.sum()
    return Gain(
        gains[is_moved].mean(),
        gains[is_outward].mean() if is_two_sided else np.inf,
        np.mean(gains * is_moved) * view.silhouettes.independent,
    )


def support_of(view: View, motion: Array) -> Array:
    """Per point, 0 to 1 that it lies on a colour edge, at the fattening that suits them best."""
    widest = rigid_part(motion)
    widest[FATTENING] = FATTENINGS[-1] * view.tick
    edges, count = match(view, widest).edges, len(view.silhouettes.x)
    each = (
        nearby_edges(edges, np.full(count, -n * view.tick), WIDTH * view.sigma) for n in FATTENINGS
    )
    return max((found for found, _ in each), key=np.sum)
