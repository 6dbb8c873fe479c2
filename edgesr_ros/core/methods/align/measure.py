"""Decides what one frame shows of the misalignment, if it shows anything."""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Bytes
from edgesr_ros.core.geometry.samples import Pinhole
from edgesr_ros.core.methods.align.contrast import LONGEST, find_color_edges
from edgesr_ros.core.methods.align.corroboration import is_corroborated
from edgesr_ros.core.methods.align.fit import Matches
from edgesr_ros.core.methods.align.motion import (
    FATTENING,
    ROLL,
    UNKNOWNS,
    leverage,
    moved_outlines,
    rigid_part,
)
from edgesr_ros.core.methods.align.outlines import Outlines
from edgesr_ros.core.methods.align.vote import Election, Guesses, elect

TICK = math.radians(0.1)  # the step along a normal: about a pixel at 640x480
FINEST_TICK = 0.7  # pixels
FARTHEST = math.radians(3.5)  # a larger correction means a calibration too wrong to build on
WIDE = 3  # times as far as the usual search, to tell such a calibration from a lack of evidence
VOTERS, LEAST_POINTS = 400, 20
FIT_SCATTERS = 10  # how far to look to either side of a point, after the vote

# In votes, as `Election` counts them. Unrelated images get about 1.5, and a sharp match 5 to 10.
CHANCE, DECISIVE, SURE = 2.4, 3.2, 6.0
OVERRULE = 1.3  # times the votes of a nearer match, for a far one to be preferred
INCUMBENCY = 0.5  # how much a steady rig's present place is favoured, as a share of its votes
LEAST_BREADTH = 0.04  # outlines that all run one way show nothing of a motion along them
CLEAR_DOUBT = 1.5  # steps of the vote's grid: the width of a single peak
LEAST_GAIN = 0.6  # beyond it, the doubt must stay under this share of the way from rest

_ROLLS = np.radians([-1.8, -1.2, -0.6, 0, 0.6, 1.2, 1.8])
_FATTENINGS = np.array([0, 2.5, 5])  # ticks
ROLL_HANDICAP, FATTENING_HANDICAP = 0.8, 1.2  # votes lost at the ends of those ranges


class Verdict(Enum):
    MATCHED = auto()
    SILENT = auto()  # too few outlines, no colour edges, or several ways to match them
    FAR_OFF = auto()  # they match, but only beyond FARTHEST


class View(NamedTuple):
    """What alignment uses of a frame."""

    color: Bytes
    outlines: Outlines
    lens: Pinhole
    spacing: float

    @property
    def tick(self) -> float:
        return max(TICK, FINEST_TICK / self.lens.fx)

    @property
    def scatter(self) -> float:
        """Of a point about its colour edge: the blur of the one, and the rounding of the other."""
        return math.hypot(0.8 * self.tick, self.spacing / self.lens.fx / math.sqrt(12))


def search(view: View, start: Array, *, is_settled: bool, is_shaken: bool) -> tuple[Verdict, Array]:
    """The verdict, and the unknowns to within a few ticks if it is MATCHED."""
    if len(view.outlines.x) < LEAST_POINTS:
        return Verdict.SILENT, start
    near = _vote(view, start, 1, 0 if is_shaken else INCUMBENCY)
    # From far off, one long edge may match by luck, so a weak match is checked against wider ones.
    is_weak = not is_decisive(near) or (near.votes < SURE and not is_settled)
    wide = _vote(view, start, WIDE) if is_weak and near.at_rest < CHANCE else None
    if wide and is_decisive(wide):
        other = _vote(view, rigid_part(wide.winner), 1)
        near = other if is_decisive(other) and other.votes > OVERRULE * near.votes else near
    if is_decisive(near):
        is_far = np.linalg.norm(near.winner[: ROLL + 1]) > FARTHEST
        return Verdict.FAR_OFF if is_far else Verdict.MATCHED, near.winner
    return Verdict.SILENT, start


def is_decisive(election: Election) -> bool:
    """One straight edge or a striped wall leaves rivals all over the grid."""
    allowed = max(CLEAR_DOUBT, LEAST_GAIN * election.distance)
    is_supported = election.votes > DECISIVE and election.breadth > LEAST_BREADTH
    return is_supported and election.doubt < min(allowed, 2 * CLEAR_DOUBT)


def match(view: View, start: Array) -> Matches:
    """The colour edges close to where `start` puts the outlines."""
    moved = moved_outlines(view.outlines, start, view.lens)
    reach = round((FIT_SCATTERS * view.scatter + abs(start[FATTENING])) / view.tick)
    edges = find_color_edges(view.color, moved, view.lens, view.tick, min(reach, LONGEST // 2 - 1))
    worth = view.outlines.independent / len(moved.x)
    return Matches(edges, leverage(moved, view.lens), rigid_part(start), view.scatter, worth)


def _vote(view: View, start: Array, scale: int, incumbency: float = INCUMBENCY) -> Election:
    """The winner is in absolute terms."""
    tick, voters = (
        scale * view.tick,
        moved_outlines(view.outlines.thinned(VOTERS), start, view.lens),
    )
    edges = find_color_edges(view.color, voters, view.lens, tick, LONGEST // 2 - 1)
    rolls, fattenings = (grid.ravel() for grid in np.meshgrid(_ROLLS, _FATTENINGS))
    guesses = np.zeros((len(rolls), UNKNOWNS))
    guesses[:, ROLL] = scale * rolls
    guesses[:, FATTENING] = fattenings * view.tick + max(
        start[FATTENING] - _FATTENINGS[1] * view.tick, 0
    )
    handicaps = ROLL_HANDICAP * np.abs(rolls / _ROLLS[-1])
    handicaps += (
        FATTENING_HANDICAP
        * np.abs(guesses[:, FATTENING] - start[FATTENING])
        / (_FATTENINGS[-1] * view.tick)
    )
    election = elect(
        edges, leverage(voters, view.lens), Guesses(guesses, handicaps), 2 * tick, incumbency
    )
    if election.distance > CLEAR_DOUBT and not is_corroborated(voters, election.backs):
        election = election._replace(doubt=math.inf)
    return election._replace(winner=election.winner + rigid_part(start))
