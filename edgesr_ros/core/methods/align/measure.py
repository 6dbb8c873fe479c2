"""Decides what one frame shows of the misalignment, if it shows anything."""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Bytes
from edgesr_ros.core.geometry.rigid import ROLL
from edgesr_ros.core.geometry.samples import Pinhole
from edgesr_ros.core.methods.align.color_edges import LONGEST, find_color_edges
from edgesr_ros.core.methods.align.corroboration import is_corroborated
from edgesr_ros.core.methods.align.fit import Matches
from edgesr_ros.core.methods.align.hough import Guesses, HoughPeak, hough_peak
from edgesr_ros.core.methods.align.motion import (
    FATTENING,
    UNKNOWNS,
    jacobian,
    moved_silhouettes,
    rigid_part,
)
from edgesr_ros.core.methods.align.silhouettes import Silhouettes

TICK = math.radians(0.1)  # the step along a normal: about a pixel at 640x480
FINEST_TICK = 0.7  # pixels
FARTHEST = math.radians(3.5)  # a larger correction means a calibration too wrong to build on
WIDE = 3  # times the usual search range, to tell such a calibration from too little evidence
VOTERS, LEAST_POINTS = 400, 20
FIT_SCATTERS = 10  # how far to look to either side of a point, after the vote

# In votes, as `HoughPeak` counts them. Unrelated images get 1.5, and a sharp match 5 to 10.
CHANCE, DECISIVE, SURE = 2.4, 3.2, 6.0
OVERRULE = 1.3  # times the votes of a nearer match, for a far one to be preferred
HYSTERESIS = 0.5  # a line inside an object may outvote its silhouette; a fair match at rest stays
CLEAR_SPREAD = 1.5  # steps of the vote's grid: the width of a single peak
SPREAD_SHARE = 0.6  # a wider peak must spread by less than this share of its distance from rest

_ROLLS = np.radians([-1.8, -1.2, -0.6, 0, 0.6, 1.2, 1.8])
_FATTENINGS = np.array([0, 2.5, 5])  # ticks
ROLL_PENALTY, FATTENING_PENALTY = 0.8, 1.2  # votes lost at the ends of those ranges


class Outcome(Enum):
    MATCHED = auto()
    UNDECIDED = auto()  # too few silhouettes, no colour edges, or several ways to match them
    FAR_OFF = auto()  # they match, but only beyond FARTHEST


class View(NamedTuple):
    """What alignment uses of a frame."""

    color: Bytes
    silhouettes: Silhouettes
    lens: Pinhole
    spacing: float

    @property
    def tick(self) -> float:
        return max(TICK, FINEST_TICK / self.lens.fx)

    @property
    def sigma(self) -> float:
        """A point's deviation from its colour edge, by that edge's blur and the samples' pitch."""
        return math.hypot(0.8 * self.tick, self.spacing / self.lens.fx / math.sqrt(12))


def search(view: View, start: Array, *, is_settled: bool, may_jump: bool) -> tuple[Outcome, Array]:
    """The outcome, and the unknowns to within a few ticks if it is MATCHED."""
    if len(view.silhouettes.x) < LEAST_POINTS:
        return Outcome.UNDECIDED, start
    near = _vote(view, start, 1, 0 if may_jump else HYSTERESIS)
    # From far off, one long edge may match by luck, so a weak match is checked against wider ones.
    is_weak = not is_decisive(near) or (near.votes < SURE and not is_settled)
    wide = _vote(view, start, WIDE) if is_weak and near.at_rest < CHANCE else None
    if wide and is_decisive(wide):
        other = _vote(view, rigid_part(wide.unknowns), 1)
        near = other if is_decisive(other) and other.votes > OVERRULE * near.votes else near
    if is_decisive(near):
        is_far = np.linalg.norm(near.unknowns[: ROLL + 1]) > FARTHEST
        return Outcome.FAR_OFF if is_far else Outcome.MATCHED, near.unknowns
    return Outcome.UNDECIDED, start


def is_decisive(peak: HoughPeak) -> bool:
    """One straight edge or a striped wall leaves rivals all over the grid."""
    allowed = max(CLEAR_SPREAD, SPREAD_SHARE * peak.distance)
    return peak.votes > DECISIVE and peak.spread < min(allowed, 2 * CLEAR_SPREAD)


def match(view: View, start: Array) -> Matches:
    """The colour edges close to where `start` puts the silhouettes."""
    moved = moved_silhouettes(view.silhouettes, start, view.lens)
    reach = round((FIT_SCATTERS * view.sigma + abs(start[FATTENING])) / view.tick)
    edges = find_color_edges(view.color, moved, view.lens, view.tick, min(reach, LONGEST // 2 - 1))
    weight = view.silhouettes.independent / len(moved.x)
    return Matches(edges, jacobian(moved, view.lens), rigid_part(start), view.sigma, weight)


def _vote(view: View, start: Array, scale: int, hysteresis: float = HYSTERESIS) -> HoughPeak:
    """The peak's unknowns include `start`."""
    tick = scale * view.tick
    voters = moved_silhouettes(view.silhouettes.thinned(VOTERS), start, view.lens)
    edges = find_color_edges(view.color, voters, view.lens, tick, LONGEST // 2 - 1)
    rolls, fattenings = (grid.ravel() for grid in np.meshgrid(_ROLLS, _FATTENINGS))
    guesses = np.zeros((len(rolls), UNKNOWNS))
    guesses[:, ROLL] = scale * rolls
    least = max(start[FATTENING] - _FATTENINGS[1] * view.tick, 0)
    guesses[:, FATTENING] = least + fattenings * view.tick
    changes = np.abs(guesses[:, FATTENING] - start[FATTENING]) / (_FATTENINGS[-1] * view.tick)
    penalties = ROLL_PENALTY * np.abs(rolls / _ROLLS[-1]) + FATTENING_PENALTY * changes
    peak = hough_peak(
        edges, jacobian(voters, view.lens), Guesses(guesses, penalties), 2 * tick, hysteresis
    )
    if peak.distance > CLEAR_SPREAD and not is_corroborated(voters, peak.is_inlier):
        peak = peak._replace(spread=math.inf)
    return peak._replace(unknowns=peak.unknowns + rigid_part(start))
