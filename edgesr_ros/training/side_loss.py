"""The fast network's loss and its gradient, through the very same(x, y) that inference uses.

Autograd would need every trait of every pixel and candidate in memory, which is far slower.
"""

import math

import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.fast import same
from edgesr_ros.core.fast.same import NOTES, SAME, TRAITS, VALUE, exp, weigh_candidates
from edgesr_ros.core.fast.sides import IS_EXACT, SHADOW_STEP, SIDE, SPACING, TOLERANCE
from edgesr_ros.core.fast.survey import CANDIDATES, OWN_W, depth_range
from edgesr_ros.core.jit import kernel
from edgesr_ros.core.lanes import LANES, load, spread, store, where

WORST = 0.3  # a larger relative error counts as this one, or a few far backgrounds would rule
UNSEEN_WEIGHT = 0.02


@kernel
def side_loss(
    outputs: Floats,
    color: Bytes,
    table: Floats,
    places: Array,
    pixels: Floats,
    candidates: Array,
    rules: Floats,
    truth: Floats,
    gradient: Floats,
) -> float:
    """The summed loss, in units of relative error. `truth` is (n, 16) depth, 0 where unknown.

    The right side is that of the candidate closest to the truth. The loss is the error of that
    side's blend, the expected error from other sides, and the log loss of the side and of UNSEEN.
    """
    spacing, tolerance, side = rules[SPACING], rules[TOLERANCE], rules[SIDE]
    notes = np.empty((CANDIDATES, NOTES, LANES), np.float32)
    losses, odds = np.zeros(LANES, np.float32), np.empty((4, LANES), np.float32)
    for n in range(len(places)):
        if candidates[n, 0] < 0:
            continue
        count, total = weigh_candidates(
            n, outputs, color, table, spacing, tolerance, places, pixels, candidates, notes
        )
        z, own = load(truth, (n, 0)), load(pixels, (n, OWN_W, 0))
        counts = where(min(z, own) > 0, 1, 0)
        best, seen = spread(math.inf), spread(0)
        for k in range(count):
            error = load(notes, (k, VALUE, 0)) * z - 1
            best = where(abs(error) < abs(best), error, best)
            seen = where((abs(error) < 0.04) & (load(notes, (k, same.DISTANCE, 0)) < 1.2), 1, seen)

        right = blend = risk = stake = spread(0)
        for k in range(count):
            error, share = load(notes, (k, VALUE, 0)) * z - 1, load(notes, (k, SAME, 0)) / total
            is_right = where(abs(error - best) < side, 1, 0)
            cost = (1 - is_right) * min(abs(error), WORST)
            right, blend = right + is_right * share, blend + is_right * share * error
            risk, stake = risk + share * cost, max(stake, cost)
        blend, stake = blend / right, 0.005 + 0.2 * stake

        miss = blend
        if rules[IS_EXACT]:
            scale = same.CORRECTION_SCALE * depth_range(table, candidates, n, tolerance)[1] * z
            miss = blend + load(outputs, (n, same.CORRECTION, 0)) * scale
        pull = where(abs(miss) < 1, min(max(miss * 2000, -1), 1), 0) * counts
        unseen_odds = spread(1)
        if rules[IS_EXACT]:
            store(gradient, (n, same.CORRECTION, 0), pull * scale)
        else:
            # In a shadow the nearest sample is the occluder, and none close by shows the truth.
            in_shadow = (own * z - 1 > SHADOW_STEP) & (seen < 1)
            unseen = where(in_shadow | (abs(best) > 2 * SHADOW_STEP), 1, 0)
            logit = load(outputs, (n, same.UNSEEN, 0))
            small = exp(0 - abs(logit))
            chance = where(logit > 0, 1, small) / (1 + small)
            store(gradient, (n, same.UNSEEN, 0), UNSEEN_WEIGHT * (chance - unseen) * counts)
            unseen_odds = max(1 - abs(chance - unseen), 1e-9)

        for k in range(count):
            error, share = load(notes, (k, VALUE, 0)) * z - 1, load(notes, (k, SAME, 0)) / total
            is_right = where(abs(error - best) < side, 1, 0)
            cost, within = (1 - is_right) * min(abs(error), WORST), is_right * share / right
            slope = counts * (0.5 * share * (cost - risk) + stake * (share - within))
            slope += pull * within * (error - blend)
            for trait in range(TRAITS):
                before = load(gradient, (n, trait, 0))
                store(gradient, (n, trait, 0), before + slope * load(notes, (k, trait, 0)))

        store(losses, (0,), load(losses, (0,)) + counts * (min(abs(miss), 1) + 0.5 * risk))
        store(odds, (0, 0), counts * stake)
        store(odds, (1, 0), right)
        store(odds, (2, 0), counts * UNSEEN_WEIGHT)
        store(odds, (3, 0), unseen_odds)
        for lane in range(LANES):
            losses[lane] -= odds[0, lane] * math.log(odds[1, lane])
            losses[lane] -= odds[2, lane] * math.log(odds[3, lane])
    return float(losses.sum())
