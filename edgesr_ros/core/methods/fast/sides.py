"""Decides which side of an edge each contested pixel lies on, from the network's preferences.

One side wins outright, since a mean of two would hang in the air.
"""

import math
from typing import NamedTuple

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.methods.curves import exp
from edgesr_ros.core.methods.fast.affinity import (
    CORRECTION,
    UNSEEN,
    Ballot,
    correction_scale,
    weigh_candidates,
)
from edgesr_ros.core.methods.fast.planes import THIN, THIN_SUPPORT, Planes
from edgesr_ros.core.methods.fast.shadows import SHADOW_STEP, Shadows, overhangs_shadow
from edgesr_ros.core.methods.fast.survey import FOREMOST, HINDMOST, Evidence
from edgesr_ros.core.methods.sensors import Sensor
from edgesr_ros.core.runtime.jit import inlined, single
from edgesr_ros.core.runtime.lanes import Lanes, any_lane, fma, load, spread, where

# A pixel with one chance in three that its surface went unseen stays empty: a hole costs a robot
# less than a surface that is not there.
UNSEEN_LOGIT = math.log(1 / 2)
THIN_TRUST = THIN + 0.1  # above any support, so only a thin thing's sample has more
SCATTERED_TRUST = THIN_SUPPORT[1]  # less support than the rim of a surface has
SURE_OF_THIN = 0.6  # the confidence with which a thin thing may reach into its shadow
UNDER_SAMPLE = 0.51  # squared pixels: the pixel that a sample falls on is at most this far
FORCED_CONFIDENCE = 0.5  # of a pixel that a thin thing keeps against the network's choice
WIDEST_SIDE = 0.5  # a share of w; keeps the test for another side finite where all are blended
CAMERA_SIDE = 0.035  # a share of w, beyond which only noise widens a side
RIVAL_LEAD = 1.001  # so that rounding does not decide between two equal sides
LEAST_GAIN = 0.5  # of a correction, which keeps w positive


class Sides(NamedTuple):
    """Of one cell's pixels, or as (n, 16) arrays of all contested cells."""

    w: Lanes  # inverse depth from the pixel's own side; 0 if it has none
    confidence: Lanes  # the share of the affinity on that side; 0 if it must stay empty


class SideRules(NamedTuple):
    tolerance: float  # values closer than this share are one side, and are blended
    is_camera: bool


def side_rules(planes: Planes, sensor: Sensor) -> SideRules:
    # Blurred samples belong to no one side, so all are blended and the blend is corrected.
    tolerance = math.inf if sensor.is_blurred else planes.tolerance
    if sensor.is_camera:  # beside a jump its planes rest on few samples, and scatter more
        tolerance = max(tolerance, min(2 * tolerance, CAMERA_SIDE))
    return SideRules(single(tolerance), sensor.is_camera)


@inlined
def choose_in_cell(
    n: int, outputs: Floats, evidence: Evidence, rules: SideRules, shadows: Shadows, ballot: Ballot
) -> Sides:
    """For cell n, which must have candidates. `outputs` are the network's."""
    count, total = weigh_candidates(n, outputs, evidence, ballot)
    w, confidence = _winning_side(ballot, count, total, rules.tolerance)
    if rules.is_camera:
        overhangs = overhangs_shadow(n, w, evidence, ballot, count, shadows)
        unseen, background = load(outputs, (n, UNSEEN, 0)), load(ballot.w, (HINDMOST, 0))
        side = _without_unseen(n, Sides(w, confidence), evidence, unseen, overhangs, background)
        w, confidence = _with_thin_things(n, side, evidence)
    else:
        correction = load(outputs, (n, CORRECTION, 0)) * correction_scale(evidence, n)
        w *= max(1.0 + correction, LEAST_GAIN)
    in_reach = load(evidence.survey.nearest_w, (n, 0)) > 0.0
    return Sides(where(in_reach, w, 0.0), where(in_reach, confidence, 0.0))


@inlined
def _winning_side(ballot: Ballot, count: int, total: Lanes, tolerance: float) -> Sides:
    weight, w = _heaviest_side(ballot, count, tolerance, spread(0))
    if any_lane(weight < 0.5 * total):
        rival_weight, rival = _heaviest_side(ballot, count, tolerance, w)
        wins = (weight < 0.5 * total) & (rival_weight > RIVAL_LEAD * weight)
        weight, w = where(wins, rival_weight, weight), where(wins, rival, w)
    return Sides(w, min(weight / total, 1.0))


@inlined
def _heaviest_side(
    ballot: Ballot, count: int, tolerance: float, apart_from: Lanes
) -> tuple[Lanes, Lanes]:
    """The weight and mean of the side around the likeliest candidate unlike `apart_from`."""
    peak = centre = spread(0)
    for k in range(count):
        w, affinity = load(ballot.w, (k, 0)), load(ballot.affinity, (k, 0))
        leads = (affinity > peak) & (abs(w - apart_from) > min(tolerance, single(WIDEST_SIDE)) * w)
        peak, centre = where(leads, affinity, peak), where(leads, w, centre)
    weight = total = spread(0)
    for k in range(count):
        w = load(ballot.w, (k, 0))
        affinity = where(abs(w - centre) < tolerance * centre, load(ballot.affinity, (k, 0)), 0.0)
        weight, total = weight + affinity, fma(affinity, w, total)
    return where(peak > 0.0, weight, 0.0), total / max(weight, 1e-30)


@inlined
def _without_unseen(
    n: int, side: Sides, evidence: Evidence, logit: Lanes, overhangs: Lanes, background: Lanes
) -> Sides:
    """Empties the pixels that would put a near surface where the depth camera could not look."""
    is_near = side.w > (1.0 - SHADOW_STEP) * load(evidence.survey.nearest_w, (n, 0))
    confidence = where(is_near, side.confidence / (1.0 + exp(min(logit, 0.0))), side.confidence)
    # A thin thing has no samples to spare, so there a sure network is believed.
    is_wide = load(evidence.survey.nearest_trust, (n, 0)) <= THIN_TRUST
    overhangs = overhangs & (is_wide | (confidence <= SURE_OF_THIN))
    is_unseen = (is_near & (logit > UNSEEN_LOGIT)) | overhangs
    # The background's value puts the edge on the occluder's rim, though none is shown.
    beyond = background * single(_has_background(n, evidence))
    return Sides(where(is_unseen, beyond, side.w), where(is_unseen, 0.0, confidence))


@inlined
def _has_background(n: int, evidence: Evidence) -> bool:
    """Not around a hole in one slanted surface, whose slope leads to the hindmost sample."""
    planes, candidates = evidence.planes, evidence.survey.candidates
    near, far = candidates[n, FOREMOST], candidates[n, HINDMOST]
    du, dv = planes.u[near] - planes.u[far], planes.v[near] - planes.v[far]
    rise = min(
        planes.slope_u[near] * du + planes.slope_v[near] * dv,
        planes.slope_u[far] * du + planes.slope_v[far] * dv,
    )
    step = planes.w[near] - planes.w[far] - max(rise, single(0))
    return step > single(SHADOW_STEP) * planes.w[near]


@inlined
def _with_thin_things(n: int, side: Sides, evidence: Evidence) -> Sides:
    """A thin obstacle keeps the pixels under its samples, whatever the colour shows.

    A scattered sample keeps them from being emptied, though all around it may be shadow.
    """
    own, trust = (
        load(evidence.survey.nearest_w, (n, 0)),
        load(evidence.survey.nearest_trust, (n, 0)),
    )
    is_thin, is_scattered = trust > THIN_TRUST, (trust > 0.0) & (trust < SCATTERED_TRUST)
    is_overruled = is_thin & (side.w < (1.0 - SHADOW_STEP) * own)
    is_lost = is_overruled | ((is_thin | is_scattered) & (side.confidence < 1e-6))
    is_kept = is_lost & (load(evidence.cells.distance2, (n, 0)) < UNDER_SAMPLE)
    return Sides(where(is_kept, own, side.w), where(is_kept, FORCED_CONFIDENCE, side.confidence))
