"""Finds the one motion and delay that put all keyframes' silhouettes on their colour edges.

It is `align`'s vote and fit, on all frames together, and from far enough off to start at the
identity. The unknowns are `align`'s, then the seconds that the depth's stamps are early by.
"""

import math
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.geometry.rigid import PAN, TILT, Gaussian
from edgesr_ros.core.methods.align.color_edges import LONGEST, ColorEdges, find_color_edges
from edgesr_ros.core.methods.align.fit import Matches, fit
from edgesr_ros.core.methods.align.hough import Guesses, HoughPeak, hough_peak
from edgesr_ros.core.methods.align.motion import (
    FATTENING,
    UNKNOWNS,
    jacobian,
    moved_silhouettes,
    rigid_part,
)
from edgesr_ros.extrinsics.keyframes import Keyframe

DELAY = UNKNOWNS
# How far each unknown is sought, in radians, metres and seconds: a little beyond what is promised.
RANGES = np.array([*np.radians([5.5, 5.5, 5.5]), 0.11, 0.11, 0.11, math.radians(0.3), 0.06])
STARTS = np.radians([-9, -4.5, 0, 4.5, 9])  # pans and tilts; parallax adds to the rotation
SEARCHED_FRAMES, VOTERS = 8, 2400
FIRST_GUESSES, GUESSES = 1200, 300
FINALISTS = 5
SCALES = 3, 3, 2, 2, 1, 1  # of the vote's ticks, round by round
GUESS_STEPS = 2.0  # of the vote's grid: how far a round's guesses may move a typical point
FITS = 4
BLOCKS = 6  # of consecutive points, for the jackknife: frames, or parts of a single one


class Solution(NamedTuple):
    unknowns: Array
    covariance: Array
    peak: HoughPeak  # at the solution
    support: float  # the share of the points that lie on a colour edge, beyond chance
    rival: float  # the most support that a clearly different solution has


def solve(
    keyframes: list[Keyframe], advance: Callable[[float], None], *, is_close: bool
) -> Solution:
    """`advance` hears each share of the work. If the start `is_close`, no others are tried."""
    rng, prior = np.random.default_rng(0), Gaussian.around_zero(RANGES)
    picks = np.linspace(0, len(keyframes) - 1, min(SEARCHED_FRAMES, len(keyframes)))
    few = [keyframes[int(n)] for n in picks]
    starts = [np.zeros(len(RANGES))]
    if not is_close:
        peaks = []
        for tilt, pan in product(STARTS, STARTS):
            start = np.zeros(len(RANGES))
            start[TILT], start[PAN] = tilt, pan
            peaks.append(_vote(few, start, SCALES[0], rng, is_first=True))
            advance(0.5 / len(STARTS) ** 2)
        starts += [e.unknowns for e in sorted(peaks, key=lambda e: -e.votes)[:FINALISTS]]
    solutions = []
    for unknowns in starts:
        for scale in SCALES[-2:] if is_close else SCALES:
            unknowns = _vote(keyframes, unknowns, scale, rng).unknowns
        for _ in range(FITS):
            belief = prior + fit(_matches(keyframes, unknowns, 1, None), unknowns, prior)
            unknowns = belief.mean
        voters = _matches(keyframes, unknowns, 1, VOTERS)
        rest = Guesses(unknowns[None] - voters.linearised_at, np.zeros(1))
        peak = hough_peak(voters.edges, voters.jacobian, rest, 2 * keyframes[0].view.tick)
        support = peak.at_rest / math.sqrt(len(voters.jacobian))
        solutions.append(Solution(unknowns, np.linalg.inv(belief.information), peak, support, 0))
        advance((1 if is_close else 0.5) / len(starts))
    best = max(solutions, key=lambda solution: solution.support)
    apart = [np.std(voters.jacobian @ (s.unknowns - best.unknowns)) for s in solutions]
    rivals = [s.support for s, far in zip(solutions, apart, strict=True) if far > 4 * voters.sigma]
    covariance = best.covariance + _jackknife(keyframes, best.unknowns, prior)
    return best._replace(covariance=covariance, rival=max(rivals, default=0))


def _jackknife(keyframes: list[Keyframe], unknowns: Array, prior: Gaussian) -> Array:
    """The covariance that shows when each part of the recording is left out in turn.

    The fit's own takes the points' errors for independent. On real recordings its deviations are
    several times too small, because a view's silhouettes all err alike.
    """
    matches, estimates = _matches(keyframes, unknowns, 1, None), []
    blocks = np.arange(len(matches.jacobian)) * BLOCKS // len(matches.jacobian)
    for block in range(BLOCKS):
        rest, estimate = matches._replace(weight=matches.weight * (blocks != block)), unknowns
        for _ in range(2 * FITS):
            estimate = (prior + fit(rest, estimate, prior)).mean
        estimates.append(estimate)
    return (len(estimates) - 1) * np.cov(estimates, rowvar=False, bias=True)


def _vote(
    keyframes: list[Keyframe],
    start: Array,
    scale: int,
    rng: np.random.Generator,
    *,
    is_first: bool = False,
) -> HoughPeak:
    """Over random guesses at the other unknowns, each with the pan and tilt that offset it best."""
    matches, step = _matches(keyframes, start, scale, VOTERS), 2 * scale * keyframes[0].view.tick
    shifts, others = matches.jacobian[:, : PAN + 1], matches.jacobian[:, PAN + 1 :]
    offsetting = np.linalg.lstsq(shifts, others, rcond=None)[0]
    effects = np.sqrt(((others - shifts @ offsetting) ** 2).mean(axis=0))
    spreads = RANGES[PAN + 1 :] * (effects > 0)
    if not is_first:
        spreads = np.minimum(spreads, GUESS_STEPS * step / (effects + 1e-12))
    draws = (
        rng.triangular(-1, 0, 1, (GUESSES, len(spreads)))
        if not is_first
        else rng.uniform(-1, 1, (FIRST_GUESSES, len(spreads)))
    )
    draws[0] = 0
    values = (
        np.hstack([-(draws * spreads) @ offsetting.T, draws * spreads])
        + start
        - matches.linearised_at
    )
    peak = hough_peak(matches.edges, matches.jacobian, Guesses(values, np.zeros(len(values))), step)
    unknowns = peak.unknowns + matches.linearised_at
    unknowns[FATTENING] = np.clip(unknowns[FATTENING], -RANGES[FATTENING], 2 * RANGES[FATTENING])
    return peak._replace(unknowns=unknowns)


def _matches(keyframes: list[Keyframe], unknowns: Array, scale: int, most: int | None) -> Matches:
    """All frames' points as one set: up to `most` of them."""
    edges, jacobians, weights = [], [], []
    for view, velocity, skew, _, novelty, _ in keyframes:
        silhouettes = view.silhouettes.thinned(most // len(keyframes)) if most else view.silhouettes
        moved = moved_silhouettes(silhouettes, unknowns, view.lens)
        moved = moved_silhouettes(moved, -velocity * (skew + unknowns[DELAY]), view.lens)
        reach = LONGEST // 2 - 1 if most else LONGEST // 4
        edges.append(find_color_edges(view.color, moved, view.lens, scale * view.tick, reach))
        rigid = jacobian(moved, view.lens)
        jacobians.append(np.column_stack([rigid, -rigid[:, :FATTENING] @ velocity]))
        weights.append(np.full(len(rigid), novelty * silhouettes.independent / len(rigid)))
    linearised_at = rigid_part(unknowns)
    joined = ColorEdges(*(np.vstack(parts) for parts in zip(*edges, strict=True)))
    return Matches(joined, np.vstack(jacobians), linearised_at, view.sigma, np.concatenate(weights))
