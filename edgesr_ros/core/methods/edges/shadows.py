"""The shadow that parallax casts beside a near object, where no sample can contradict a guess.

Into a wide one, a surface goes past its last sample only up to an edge that the colour shows.
"""

import math
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.edges.cells import CELL
from edgesr_ros.core.methods.edges.features import Contested
from edgesr_ros.core.methods.edges.planes import BESIDE_GAP, Planes
from edgesr_ros.core.runtime.jit import inlined, signed, single, unsigned
from edgesr_ros.core.runtime.lanes import LANES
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
    overhangs = np.zeros_like(contested.cells.distance2)
    if length := math.hypot(*samples.parallax):
        u, v = np.negative(samples.parallax) / length
        cos, sin = np.cos(samples.roll), np.sin(samples.roll)
        step = round(v * cos - u * sin), round(u * cos + v * sin)
        shadows = _Shadows(single(u), single(v), single(length / contested.planes.spacing), *step)
        _mark_cell(len(overhangs), contested, shadows, overhangs)
    return overhangs


@parallel
def _mark_cell(n: int, contested: Contested, shadows: _Shadows, overhangs: Floats) -> None:
    color, planes, cells, _ = contested
    for pixel in range(LANES):
        sample = signed(cells.nearest[n, pixel])
        is_beside_gap = sample >= 0 and planes.border[unsigned(sample)] == single(BESIDE_GAP)
        if is_beside_gap and _casts_wide_shadow(planes, sample, shadows):
            x = cells.places[n, 1] * CELL + pixel % CELL
            y = cells.places[n, 0] * CELL + pixel // CELL
            past = (x - planes.u[sample]) * shadows.u + (y - planes.v[sample]) * shadows.v
            back, on = -past - max(planes.spacing / 2, 1), planes.spacing + 1 - past
            inside = x + back * shadows.u, y + back * shadows.v
            edge = _contrast(color, inside, (x + on * shadows.u, y + on * shadows.v))
            is_shown = edge > max(CLEAR_EDGE, _contrast(color, inside, (x, y)) / OWN_COLOR)
            overhangs[n, pixel] = past > 0 and not (is_shown and past < planes.spacing)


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
def _contrast(color: Bytes, one: tuple[float, float], other: tuple[float, float]) -> int:
    height, width = color.shape[:2]
    x, y = min(max(int(one[0] + 0.5), 0), width - 1), min(max(int(one[1] + 0.5), 0), height - 1)
    j, i = min(max(int(other[0] + 0.5), 0), width - 1), min(max(int(other[1] + 0.5), 0), height - 1)
    total = 0
    for c in range(3):
        total += abs(signed(color[y, x, c]) - signed(color[i, j, c]))
    return total
