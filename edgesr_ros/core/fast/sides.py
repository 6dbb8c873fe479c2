"""Turns the network's preferences into the side that each contested pixel lies on."""

import math
from typing import NamedTuple

import numpy as np
from numba import prange

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.fast import same
from edgesr_ros.core.fast.cells import Cells
from edgesr_ros.core.fast.planes import Planes
from edgesr_ros.core.fast.same import NOTES, SAME, VALUE, exp, weigh_candidates
from edgesr_ros.core.fast.survey import CANDIDATES, FARTHEST, OWN_W, Survey, depth_range
from edgesr_ros.core.jit import inlined, parallel_kernel
from edgesr_ros.core.lanes import LANES, Lanes, load, spread, store, where

# A pixel with one chance in three that its surface went unseen stays empty: a hole costs a robot less
# than a surface that is not there.
UNSEEN_LOGIT = math.log(1 / 2)
SHADOW_STEP = 0.06  # the least step in w from an occluder to what it shades
_CELLS_PER_JOB = 256


class Sides(NamedTuple):
    w: Floats  # (n, 16): inverse depth from the pixel's own side; 0 if no sample is in reach
    confidence: Floats  # (n, 16): the share of same(x, y) on that side; 0 if it must stay empty


def side_tolerance(planes: Planes, sensor: str) -> np.float32:
    """Blurred samples belong to no one side, so `area` blends them all and corrects the blend."""
    return np.float32(np.inf) if sensor == "area" else planes.tolerance


def choose_sides(
    outputs: Floats, color: Bytes, planes: Planes, cells: Cells, survey: Survey, sensor: str
) -> Sides:
    return Sides(
        *_choose(
            outputs, color, planes.table, planes.spacing, planes.tolerance, cells.places,
            survey.pixels, survey.candidates, side_tolerance(planes, sensor), sensor != "tof",
        )
    )  # fmt: skip


@inlined
def _heaviest_side(
    notes: Floats, count: int, tolerance: float, apart_from: Lanes
) -> tuple[Lanes, Lanes]:
    """The weight and mean of the side around the likeliest candidate unlike `apart_from`."""
    peak = centre = spread(0)
    for k in range(count):
        value, share = load(notes, (k, VALUE, 0)), load(notes, (k, SAME, 0))
        leads = (share > peak) & (abs(value - apart_from) > min(tolerance, 0.5) * value)
        peak, centre = where(leads, share, peak), where(leads, value, centre)
    weight = total = spread(0)
    for k in range(count):
        value = load(notes, (k, VALUE, 0))
        share = where(abs(value - centre) < tolerance * centre, load(notes, (k, SAME, 0)), 0)
        weight, total = weight + share, total + share * value
    return weight, total / weight


@parallel_kernel
def _choose(
    outputs: Floats,
    color: Bytes,
    table: Floats,
    spacing: float,
    tolerance: float,
    places: Array,
    pixels: Floats,
    candidates: Array,
    side: float,
    is_exact: bool,
) -> tuple[Floats, Floats]:
    w = np.zeros((len(places), LANES), np.float32)
    confidence = np.zeros((len(places), LANES), np.float32)
    for job in prange(-(-len(places) // _CELLS_PER_JOB)):
        notes = np.empty((CANDIDATES, NOTES, LANES), np.float32)
        first = np.int64(job) * _CELLS_PER_JOB
        for n in range(first, min(first + _CELLS_PER_JOB, len(places))):
            if candidates[n, 0] < 0:
                continue
            count, total = weigh_candidates(
                n, outputs, color, table, spacing, tolerance, places, pixels, candidates, notes
            )
            # One side wins outright: a mean of two would hang in the air.
            weight, value = _heaviest_side(notes, count, side, spread(0))
            rival_weight, rival = _heaviest_side(notes, count, side, value)
            value = where(rival_weight > 1.001 * weight, rival, value)
            share = min(max(weight, rival_weight) / total, 1)

            own = load(pixels, (n, OWN_W, 0))
            if is_exact:
                scale = same.CORRECTION_SCALE * depth_range(table, candidates, n, tolerance)[1]
                value = max(value + load(outputs, (n, same.CORRECTION, 0)) * scale, value * 0.5)
            else:
                # The background's value puts the edge on the occluder's rim, though none is shown.
                logit = load(outputs, (n, same.UNSEEN, 0))
                overhangs = value > (1 - SHADOW_STEP) * own
                is_unseen = overhangs & (logit > UNSEEN_LOGIT)
                value = where(is_unseen, load(notes, (FARTHEST, VALUE, 0)), value)
                share = where(overhangs, share / (1 + exp(min(logit, 0))), share)
                share = where(is_unseen, 0, share)
            store(w, (n, 0), where(own > 0, value, 0))
            store(confidence, (n, 0), where(own > 0, share, 0))
    return w, confidence
