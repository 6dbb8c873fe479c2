"""The fast network's loss and its gradient, through the very affinities that inference uses.

Autograd would need every trait of every pixel and candidate in memory, which is far slower.
"""

import math

import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.methods.curves import exp
from edgesr_ros.core.methods.fast.affinity import (
    CORRECTION,
    DISTANCE,
    TRAITS,
    UNSEEN,
    correction_scale,
    new_ballot,
    weigh_candidates,
)
from edgesr_ros.core.methods.fast.shadows import SHADOW_STEP
from edgesr_ros.core.methods.fast.sides import LEAST_GAIN, SideRules
from edgesr_ros.core.methods.fast.survey import CANDIDATES, Evidence
from edgesr_ros.core.runtime.jit import inlined, kernel
from edgesr_ros.core.runtime.lanes import LANES, Lanes, load, spread, store, where

# A larger error counts as this one, or a few far backgrounds would rule.
WORST_RELATIVE, WORST_ABSOLUTE = 0.3, 0.8
UNSEEN_WEIGHT = 0.02


@inlined
def _error(w: Lanes, z: Lanes, is_exact: bool) -> Lanes:
    """Clean maps are judged in their own unit, and cameras relative to the distance."""
    return z - 1 / max(w, 1e-3) if is_exact else w * z - 1


@inlined
def _log(x: Lanes, scratch: Floats) -> Lanes:
    store(scratch, (0,), x)
    for lane in range(LANES):
        scratch[lane] = math.log(scratch[lane])
    return load(scratch, (0,))


@kernel
def side_loss(
    outputs: Floats, evidence: Evidence, rules: SideRules, truth: Floats, gradient: Floats
) -> float:
    """The summed loss. `truth` is (n, 16) depth of about 1, and 0 where unknown.

    The right side is that of the candidate closest to the truth. The loss is the error of that
    side's blend, the expected error from other sides, and the log loss of the side and of UNSEEN.
    """
    survey, side, is_exact = evidence.survey, rules.tolerance, not rules.is_camera
    worst = WORST_ABSOLUTE if is_exact else WORST_RELATIVE
    ballot = new_ballot()
    rightness, costs = (
        np.empty((CANDIDATES, LANES), np.float32),
        np.empty((CANDIDATES, LANES), np.float32),
    )
    losses, scratch = np.zeros(LANES, np.float32), np.empty(LANES, np.float32)
    for n in range(len(truth)):
        if survey.candidates[n, 0] < 0:
            continue
        count, total = weigh_candidates(n, outputs, evidence, ballot)
        z, own = load(truth, (n, 0)), load(survey.nearest_w, (n, 0))
        counts = where(min(z, own) > 0, 1, 0)
        least, anchor, seen = spread(math.inf), spread(1), spread(0)
        for k in range(count):
            value = load(ballot.w, (k, 0))
            error = abs(value * z - 1)
            least, anchor = min(error, least), where(error < least, value, anchor)
            seen = where((error < 0.04) & (load(ballot.traits, (k, DISTANCE, 0)) < 1.2), 1, seen)

        right = blend = risk = stake = spread(0)
        for k in range(count):
            value, share = load(ballot.w, (k, 0)), load(ballot.affinity, (k, 0)) / total
            is_right = where(abs(value - anchor) * z < side, 1, 0)
            cost = (1 - is_right) * min(abs(_error(value, z, is_exact)), worst)
            right, blend = right + is_right * share, blend + is_right * share * value
            risk, stake = risk + share * cost, max(stake, cost)
            store(rightness, (k, 0), is_right)
            store(costs, (k, 0), cost)
        blend, stake = blend / right, 0.005 + 0.2 * stake

        scale, gain = correction_scale(evidence, n), spread(1)
        if is_exact:
            gain = max(1 + load(outputs, (n, CORRECTION, 0)) * scale, LEAST_GAIN)
        miss = _error(blend * gain, z, is_exact)
        pull = where(abs(miss) < 1, min(max(miss * 2000, -1), 1), 0) * counts
        unseen_odds = spread(1)
        if is_exact:
            pull /= max(blend * gain * blend * gain, 1e-6)
            store(gradient, (n, CORRECTION, 0), pull * blend * scale)
        else:
            pull *= z
            # In a shadow the nearest sample is the occluder, and none close by shows the truth.
            in_shadow = (own * z - 1 > SHADOW_STEP) & (seen < 1)
            unseen = where(in_shadow | (least > 2 * SHADOW_STEP), 1, 0)
            logit = load(outputs, (n, UNSEEN, 0))
            small = exp(-abs(logit))
            chance = where(logit > 0, 1, small) / (1 + small)
            store(gradient, (n, UNSEEN, 0), UNSEEN_WEIGHT * (chance - unseen) * counts)
            unseen_odds = max(1 - abs(chance - unseen), 1e-9)

        per_total, per_right = 1 / total, 1 / right
        for k in range(count):
            share = load(ballot.affinity, (k, 0)) * per_total
            within, cost = load(rightness, (k, 0)) * share * per_right, load(costs, (k, 0))
            slope = counts * (0.5 * share * (cost - risk) + stake * (share - within))
            slope += pull * gain * within * (load(ballot.w, (k, 0)) - blend)
            for trait in range(TRAITS):
                before = load(gradient, (n, trait, 0))
                store(gradient, (n, trait, 0), before + slope * load(ballot.traits, (k, trait, 0)))

        loss = min(abs(miss), 1) + 0.5 * risk - stake * _log(right, scratch)
        loss -= UNSEEN_WEIGHT * _log(unseen_odds, scratch)
        store(losses, (0,), load(losses, (0,)) + counts * loss)
    return float(losses.sum())
