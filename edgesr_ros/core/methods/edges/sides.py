"""Decides which side of a depth edge each contested pixel lies on, from the network's query.

One side wins outright, since a mean of two would be a flying pixel.
"""

import math
from typing import NamedTuple

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.methods.attention import dot, likeliest, pooled, softmax
from edgesr_ros.core.methods.edges.features import CANDIDATES, FARTHEST, Contested
from edgesr_ros.core.methods.edges.keys import (
    CORRECTION,
    KEYS,
    UNSEEN,
    correction_scale,
    count_candidates,
    describe_candidate,
    view_of,
)
from edgesr_ros.core.methods.edges.planes import THIN
from edgesr_ros.core.runtime.jit import inlined
from edgesr_ros.core.runtime.lanes import (
    LANES,
    Lanes,
    aligned,
    any_lane,
    exp,
    load,
    spread,
    stack_allocator,
    store,
    where,
)
from edgesr_ros.core.runtime.parallel import parallel

# A pixel with one chance in three that its surface went unseen stays empty: a hole costs a robot
# less than a surface that is not there.
UNSEEN_LOGIT = math.log(1 / 2)
SHADOW_STEP = 0.06  # the least step in w from an occluder to its shadow, as in training
UNDER_SAMPLE = 0.51  # squared pixels: the pixel that a sample falls on is at most this far
THIN_CONFIDENCE = 0.5  # of a pixel that a thin object keeps against the network's choice
RIVAL_LEAD = 1.001  # so that rounding does not decide between two equal sides
LEAST_GAIN = 0.5  # of a correction, which keeps w positive

_new_query, _per_candidate = stack_allocator(KEYS), stack_allocator(CANDIDATES)


class Sides(NamedTuple):
    """Of one cell's pixels, or as (n, 16) arrays of all contested cells."""

    w: Lanes  # inverse depth from the pixel's own side; 0 if it has none
    confidence: Lanes  # the share of the attention on that side; 0 if it must stay empty


def choose_sides(
    outputs: Array, contested: Contested, overhangs: Floats, *, is_camera: bool
) -> Sides:
    """`outputs` are the network's."""
    sides = Sides(*aligned((2, len(outputs), LANES)))
    _choose_in_cell(len(outputs), outputs, contested, overhangs, is_camera, sides)
    return sides


@parallel
def _choose_in_cell(
    n: int, outputs: Array, contested: Contested, overhangs: Floats, is_camera: bool, sides: Sides
) -> None:
    w = confidence = spread(0)
    count = count_candidates(contested, n)
    if count:
        weights, values, query, cell = (
            _per_candidate(),
            _per_candidate(),
            _new_query(),
            view_of(contested, n),
        )
        for key in range(KEYS):
            store(query, (key, 0), load(outputs, (n, key, 0)))
        for k in range(count):
            keys, value = describe_candidate(contested, cell, contested.described.candidates[n, k])
            store(weights, (k, 0), dot(query, keys))
            store(values, (k, 0), value)
        w, confidence = side = _heaviest_side(weights, values, count, contested.planes.side_width)
        if is_camera:
            unseen, background = load(outputs, (n, UNSEEN, 0)), load(values, (FARTHEST, 0))
            unseen = where(load(overhangs, (n, 0)) > 0, math.inf, unseen)
            w, confidence = _as_measured(n, side, contested, unseen, background)
        else:
            correction = load(outputs, (n, CORRECTION, 0)) * correction_scale(contested, n)
            w *= max(1 + correction, LEAST_GAIN)
    in_reach = load(contested.described.nearest_w, (n, 0)) > 0
    store(sides.w, (n, 0), where(in_reach, w, 0))
    store(sides.confidence, (n, 0), where(in_reach, confidence, 0))


@inlined
def _heaviest_side(logits: Floats, values: Floats, count: int, width: float) -> Sides:
    """The likeliest candidate's side, unless the next side's candidates weigh more together."""
    total, weights = softmax(logits, count)[1], logits
    centre = likeliest(weights, values, count, spread(-1), width)
    weight, w = pooled(weights, values, count, centre, width)
    if any_lane(weight < 0.5 * total):
        centre = likeliest(weights, values, count, w, width)
        rival_weight, rival = pooled(weights, values, count, centre, width)
        wins = (weight < 0.5 * total) & (rival_weight > RIVAL_LEAD * weight)
        weight, w = where(wins, rival_weight, weight), where(wins, rival, w)
    return Sides(w, min(weight / total, 1))


@inlined
def _as_measured(
    n: int, side: Sides, contested: Contested, logit: Lanes, background: Lanes
) -> Sides:
    """No near surface goes where the camera could not look, and a thin object keeps its samples."""
    own = load(contested.described.nearest_w, (n, 0))
    is_near = side.w > (1 - SHADOW_STEP) * own
    is_unseen = is_near & (logit > UNSEEN_LOGIT)
    # Support is at most 1, so only a thin object's sum exceeds THIN.
    is_kept = (load(contested.described.nearest_support, (n, 0)) > THIN) & (is_unseen | ~is_near)
    is_kept = is_kept & (load(contested.cells.distance2, (n, 0)) < UNDER_SAMPLE)
    confidence = where(is_near, side.confidence / (1 + exp(min(logit, 0))), side.confidence)
    # A clearly farther background puts the edge on the occluder's rim, though it is not shown.
    background = where(background < (1 - 2 * SHADOW_STEP) * own, background, 0)
    w, confidence = where(is_unseen, background, side.w), where(is_unseen, 0, confidence)
    return Sides(where(is_kept, own, w), where(is_kept, THIN_CONFIDENCE, confidence))
