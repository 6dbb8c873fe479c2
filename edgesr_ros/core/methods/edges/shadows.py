"""The shadow that parallax casts beside a near object, where no sample can contradict a guess.

Into a wide one, a surface goes past its last sample only up to an edge that the colour shows.
"""

import math
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.edges.cells import offsets_from
from edgesr_ros.core.methods.edges.features import Contested
from edgesr_ros.core.methods.edges.planes import BESIDE_GAP, Planes
from edgesr_ros.core.runtime.jit import inlined, single
from edgesr_ros.core.runtime.lanes import (
    LANES,
    Lanes,
    aligned,
    any_lane,
    first_lane,
    fma,
    gather,
    load,
    pick_color,
    spread,
    store,
    where,
    without_first,
)
from edgesr_ros.core.runtime.parallel import parallel

WIDE_SHADOW = 2.0  # spacings
LONGEST_DROPOUT = 3  # samples that a camera may drop at a depth edge
CLEAR_EDGE = 45  # levels, summed over red, green and blue, between an object and what is past it
OWN_COLOR = 0.4  # of that contrast: a pixel this close to the object's colour is on the object


class _Shadows(NamedTuple):
    u: float  # the unit vector from an occluder into its shadow
    v: float
    width: float  # in spacings, per unit of the step in w
    down: int  # the step from a sample to the next that leads the same way on the sensor
    across: int


def find_overhangs(samples: Samples, contested: Contested) -> Floats:
    """(n, 16): 1 where the surface of a contested pixel's nearest sample must not reach it."""
    length = math.hypot(*samples.parallax)
    if not length:
        return np.zeros_like(contested.cells.distance2)
    planes, (u, v) = contested.planes, (-x / length for x in samples.parallax)
    cos, sin = math.cos(samples.roll), math.sin(samples.roll)
    step = round(v * cos - u * sin), round(u * cos + v * sin)
    shadows = _Shadows(single(u), single(v), single(length / planes.spacing), *step)
    is_caster, overhangs = np.empty_like(planes.w), aligned(contested.cells.distance2.shape)
    _find_casters(len(is_caster) // LANES, planes, shadows, is_caster)
    _mark_cell(len(overhangs), contested, shadows, is_caster, overhangs)
    return overhangs


@parallel
def _find_casters(group: int, planes: Planes, shadows: _Shadows, is_caster: Floats) -> None:
    store(is_caster, (group * LANES,), 0)
    waiting = load(planes.border, (group * LANES,)) == BESIDE_GAP
    while any_lane(waiting):
        sample, waiting = group * LANES + first_lane(waiting), without_first(waiting)
        is_caster[sample] = _casts_wide_shadow(planes, sample, shadows)


@parallel
def _mark_cell(
    n: int, contested: Contested, shadows: _Shadows, is_caster: Floats, overhangs: Floats
) -> None:
    color, planes, cells, _ = contested
    is_over = gather(is_caster, cells.nearest, (n, 0)) > 0
    if any_lane(is_over):
        x, y = offsets_from(single(0), single(0), cells.places[n, 0], cells.places[n, 1])
        past = (x - gather(planes.u, cells.nearest, (n, 0))) * shadows.u
        past += (y - gather(planes.v, cells.nearest, (n, 0))) * shadows.v
        inside = _color_along(color, x, y, shadows, -past - max(planes.spacing / 2, 1))
        edge = _contrast(inside, _color_along(color, x, y, shadows, planes.spacing + 1 - past))
        own = _contrast(inside, _color_along(color, x, y, shadows, spread(0)))
        is_shown = edge > max(own / OWN_COLOR, CLEAR_EDGE)
        is_over = is_over & (past > 0) & ~(is_shown & (past < planes.spacing))
    store(overhangs, (n, 0), where(is_over, 1, 0))


@inlined
def _casts_wide_shadow(planes: Planes, sample: int, shadows: _Shadows) -> bool:
    """By the next sample on the sensor."""
    row, column = sample // planes.row_length, sample % planes.row_length
    for steps in range(1, LONGEST_DROPOUT + 2):
        i, j = row + steps * shadows.down, column + steps * shadows.across
        is_on_sensor = 0 <= i < len(planes.row_top) and 0 <= j < planes.row_length
        behind = planes.w[i * planes.row_length + j] if is_on_sensor else single(0)
        if behind > 0:
            return (planes.w[sample] - behind) * shadows.width > WIDE_SHADOW
    return False


@inlined
def _color_along(color: Bytes, x: Lanes, y: Lanes, shadows: _Shadows, pixels: Lanes) -> Lanes:
    return pick_color(color, fma(pixels, shadows.v, y + 0.5), fma(pixels, shadows.u, x + 0.5))


@inlined
def _contrast(one: tuple[Lanes, ...], other: tuple[Lanes, ...]) -> Lanes:
    return abs(one[0] - other[0]) + abs(one[1] - other[1]) + abs(one[2] - other[2])
