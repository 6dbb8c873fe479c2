"""A Hough transform: each colour edge votes for the pans and tilts that put a point on it."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Floats, Mask
from edgesr_ros.core.geometry.rigid import PAN, ROLL, TILT
from edgesr_ros.core.methods.align.color_edges import EDGES, ColorEdges
from edgesr_ros.core.runtime.jit import single, unsigned
from edgesr_ros.core.runtime.parallel import parallel_allocating

DIRECTIONS = 16  # points whose normals are this alike share one accumulator, which makes it quick
REACH = 15  # steps of the grid to either side
_BINS = 8 * REACH + 1  # half steps; holds the grid's corners, and a bump's width beyond
_BUMP = np.array([0.15, 0.5, 0.85, 1, 0.85, 0.5, 0.15], np.float32)  # one vote, over half steps
ODDS = 5.0  # a place with one vote fewer is e to this power less likely
RESTING = 1.0  # votes that the rim of the grid loses: of two equal places, the nearer is likelier

_angles = np.arange(DIRECTIONS) * np.pi / DIRECTIONS
_tilts, _pans = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].reshape(2, -1)
# Where each place of the grid lies in each direction's accumulator.
_PLACES = np.rint(
    2 * (_tilts * np.sin(_angles)[:, None] + _pans * np.cos(_angles)[:, None]) + _BINS // 2
).astype(np.uint8)


class Guesses(NamedTuple):
    """Hypotheses for the other unknowns. Each is tried with every pan and tilt."""

    values: Array  # (m, unknowns)
    penalties: Array  # the votes that each loses for being unlikely


class HoughPeak(NamedTuple):
    """Votes are beyond those that a place gets by chance, over the root of the number of voters."""

    unknowns: Array  # a value for each unknown
    votes: float
    at_rest: float  # the votes for neither panning nor tilting
    spread: float  # in steps: the RMS distance to its rivals, weighted by their chances
    distance: float  # in steps: from rest
    is_inlier: Mask  # per point: whether the peak puts it on a colour edge


class _Voters(NamedTuple):
    """Per silhouette point. Distances are in half steps of pan and tilt."""

    direction: Array
    offset: Floats  # (n, EDGES)
    salience: Floats


def hough_peak(
    edges: ColorEdges, jacobian: Array, guesses: Guesses, step: float, hysteresis: float = 0
) -> HoughPeak:
    """Tries a grid of pans and tilts, `step` radians apart, with each guess.

    A peak at rest gets the share `hysteresis` of its votes on top.
    """
    angles = np.arctan2(jacobian[:, TILT], jacobian[:, PAN])
    turns = np.rint(angles * DIRECTIONS / np.pi).astype(int)
    # A normal and its opposite share an accumulator.
    per_unit = np.where(turns // DIRECTIONS % 2, -2, 2) / np.hypot(*jacobian[:, :ROLL].T) / step
    offsets = (edges.offset * per_unit[:, None]).astype(np.float32)
    explained = (guesses.values @ (jacobian.T * per_unit)).astype(np.float32)
    counts = np.zeros((len(explained), _tilts.size), np.float32)
    _count(len(explained), _Voters(turns % DIRECTIONS, offsets, edges.salience), explained, counts)
    penalties = guesses.penalties[:, None].astype(np.float32)
    votes = (counts - counts.mean()) / math.sqrt(len(jacobian)) - penalties

    best = votes.max(axis=0)
    likely = best - RESTING * np.hypot(_tilts, _pans) / REACH
    grid = best.reshape(2 * REACH + 1, -1)
    is_peak = (cv2.dilate(grid, np.ones((3, 3), np.uint8)) == grid).ravel()
    place = (likely + hysteresis * best * (is_peak & (np.hypot(_tilts, _pans) < 1.5))).argmax()
    unknowns = guesses.values[votes[:, place].argmax()].copy()
    unknowns[TILT] += _tilts[place] * step
    unknowns[PAN] += _pans[place] * step
    chances = np.exp(ODDS * (likely - likely.max()))
    apart2 = (_tilts - _tilts[place]) ** 2 + (_pans - _pans[place]) ** 2
    residuals = edges.offset - (jacobian @ unknowns)[:, None]
    return HoughPeak(
        unknowns,
        votes=best[place],
        at_rest=best[best.size // 2],
        spread=math.sqrt((chances * apart2).sum() / chances.sum()),
        distance=math.hypot(_tilts[place], _pans[place]),
        is_inlier=((edges.salience > 0) & (np.abs(residuals) < 1.5 * step)).any(axis=1),
    )


@parallel_allocating
def _count(guess: int, voters: _Voters, explained: Floats, votes: Floats) -> None:
    bins, rim = np.zeros((DIRECTIONS, _BINS), np.float32), len(_BUMP) // 2
    for n in range(len(voters.direction)):
        for k in range(EDGES):
            place = voters.offset[n, k] - explained[guess, n] + single(_BINS // 2 + 0.5)
            if 0 <= place < _BINS:
                bins[unsigned(voters.direction[n]), unsigned(place)] += voters.salience[n, k]
    spread, total = np.zeros(_BINS, np.float32), votes[guess]
    for direction in range(DIRECTIONS):
        accumulator = bins[direction]
        for place in range(_BINS - 2 * rim):
            bump = single(0)
            for k in range(len(_BUMP)):
                bump += _BUMP[k] * accumulator[place + k]
            spread[place + rim] = bump
        for cell in range(len(total)):
            total[cell] += spread[_PLACES[direction, cell]]
