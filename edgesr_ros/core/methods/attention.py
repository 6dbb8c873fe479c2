"""Attention, as all three networks use it, on sixteen queries at a time.

No network gives a depth. It gives a query, and each measured candidate has keys and a value, which
is its inverse depth. A candidate's weight is the softmax of query times keys.
"""

import math

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.noise import same_surface
from edgesr_ros.core.runtime.jit import inlined
from edgesr_ros.core.runtime.lanes import Lanes, exp, fma, load, spread, store, where


@inlined
def squash(value: Lanes, knee: Lanes) -> Lanes:
    """Softsign. It maps to -1..1, so that small differences stay visible beside large ones."""
    return value / (abs(value) + knee)


@inlined
def sigmoid(logit: Lanes) -> Lanes:
    odds = exp(-abs(logit))
    return where(logit > 0, 1, odds) / (1 + odds)


@inlined
def dot(query: Floats, keys: tuple[Lanes, ...]) -> Lanes:
    """As two sums, since each step of one must wait for the last. The keys are an even number."""
    first = second = spread(0)
    for n in range(0, len(keys), 2):
        first = fma(load(query, (n, 0)), keys[n], first)
        second = fma(load(query, (n + 1, 0)), keys[n + 1], second)
    return first + second


@inlined
def softmax(logits: Floats, count: int) -> tuple[Lanes, Lanes]:
    """Turns logits into weights in place. Returns the largest logit, and the sum to divide by."""
    peak, total = spread(-math.inf), spread(0)
    for k in range(count):
        peak = max(peak, load(logits, (k, 0)))
    for k in range(count):
        weight = exp(load(logits, (k, 0)) - peak)
        store(logits, (k, 0), weight)
        total += weight
    return peak, total


@inlined
def likeliest(weights: Floats, values: Floats, count: int, but: Lanes, share: float) -> Lanes:
    """The value with the most weight, apart from those on the surface at `but`. 0 without any."""
    peak = found = spread(0)
    for k in range(count):
        weight, value = load(weights, (k, 0)), load(values, (k, 0))
        leads = (weight > peak) & ~same_surface(value, but, share)
        peak, found = where(leads, weight, peak), where(leads, value, found)
    return found


@inlined
def pooled(
    weights: Floats, values: Floats, count: int, centre: Lanes, share: float
) -> tuple[Lanes, Lanes]:
    """The summed weight and the mean value of the candidates on the surface at `centre`."""
    total = moment = spread(0)
    for k in range(count):
        value = load(values, (k, 0))
        weight = where(same_surface(value, centre, share), load(weights, (k, 0)), 0)
        total, moment = total + weight, fma(weight, value, moment)
    return total, moment / max(total, 1e-30)
