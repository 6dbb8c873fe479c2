"""How far the networks moved each silhouette back, if moving a silhouette is what they did.

Lengths are in samples. A *band* is a run of samples that they put behind where those were measured.
It lies between the measured silhouette and the *body*, which is the part of the object that stays.
"""

from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats, Mask
from edgesr_ros.core.geometry.lookup import color_at
from edgesr_ros.core.geometry.noise import LEAST_JUMP, Noise, tolerance_at
from edgesr_ros.core.geometry.reduction import even_slope
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.repair.candidates import RAYS
from edgesr_ros.core.runtime.jit import inlined, single, unsigned
from edgesr_ros.core.runtime.lanes import (
    LANES,
    any_lane,
    columns_from,
    first_lane,
    lane,
    load,
    load_row,
    pick,
    rimmed,
    spread,
    store,
    store_row,
    where,
    without_first,
)
from edgesr_ros.core.runtime.parallel import parallel

STEEPEST = 0.1  # a share of w for each sample; a steeper rise is a jump
LONGEST_BAND, MOST_FATTENING = 13, 7
RAMP = 8  # a band's sample lies on a smeared step if its retreat would be over within this many
BODY_PER_BAND = 3  # a body is slim unless it is this many times as wide as the band
THIN, SMALL = 3, 17  # any body must be the first across, and a slim one the second long
LEAST_CONTRAST = 6  # levels between a band and its body, for the colour to show a silhouette

STAYS, ERASED = -1, 127
_MARGIN = LONGEST_BAND + max(BODY_PER_BAND * MOST_FATTENING, SMALL) + 1


class Retreats(NamedTuple):
    """Per sample: how deep it lies in its band, 0 on a smeared step, STAYS or ERASED."""

    any_body: Array
    wide_body: Array  # ERASED where the body is slim
    is_silhouette: Mask


class _Change(NamedTuple):
    before: Floats  # flat inverse depths within a margin, and 0 for holes
    after: Floats
    stride: int  # from a row to the next
    color: Bytes
    u: Floats  # without the margin
    v: Floats


def measure_retreats(color: Bytes, measured: Samples, z: Floats, noise: Noise) -> Retreats:
    """`z` is what the networks made of the samples."""
    w = rimmed(2, *z.shape, _MARGIN)
    _invert_row(len(z), measured.z, z, w)
    change = _Change(w[0].ravel(), w[1].ravel(), w.shape[2], color, measured.u, measured.v)
    retreats = Retreats(*(np.empty(z.shape, kind) for kind in (np.int8, np.int8, bool)))
    _measure_row(len(z), change, noise, retreats)
    return retreats


@parallel
def _invert_row(i: int, before: Floats, after: Floats, w: Floats) -> None:
    for j in range(0, before.shape[1], LANES):
        for c, z in enumerate((load_row(before, (i, j)), load_row(after, (i, j)))):
            store(w, (c, i + _MARGIN, j + _MARGIN), where(z > 0, 1 / z, 0))


@parallel
def _measure_row(row: int, change: _Change, noise: Noise, retreats: Retreats) -> None:
    before, after, stride = change[:3]
    for column in range(0, retreats.any_body.shape[1], LANES):
        at = (row + _MARGIN) * stride + column + _MARGIN
        w, moved = load(before, (at,)), load(after, (at,))
        level, slope = w / (1 + tolerance_at(noise, w)), spread(0)
        is_step = level < 0
        for way in 1, stride:
            lower = min(load(before, (at - way,)), load(before, (at + way,)))
            is_step = is_step | ((lower > 0) & (lower < level))
            slope = max(
                slope, even_slope(load(after, (at - way,)), moved, load(after, (at + way,)))
            )
        store_row(retreats.any_body, (row, column), STAYS)
        store_row(retreats.wide_body, (row, column), STAYS)
        store_row(retreats.is_silhouette, (row, column), is_step)
        # A change of less than the surface's own slope moves it by less than a sample.
        retreating = (moved < level) & (w - moved > min(slope, STEEPEST * moved))
        while any_lane(retreating):
            n, retreating = first_lane(retreating), without_first(retreating)
            any_body, wide_body = _retreat(change, at + n, lane(level, n))
            own = unsigned(row), unsigned(column + n)
            retreats.any_body[own], retreats.wide_body[own] = any_body, wide_body
            # Where a silhouette borders on a hole, only a band shows it.
            retreats.is_silhouette[own] |= wide_body < ERASED


@inlined
def _retreat(change: _Change, at: int, level: float) -> tuple[int, int]:
    """The least towards any body, and towards a wide one."""
    any_body = wide_body = ERASED
    for ray in range(len(RAYS)):
        way = RAYS[ray, 0] * change.stride + RAYS[ray, 1]
        depth, is_slim = _retreat_along(change, at, way, level, wide_body)
        any_body, wide_body = min(any_body, depth), wide_body if is_slim else min(wide_body, depth)
        if wide_body == 0:
            break
    return any_body, wide_body


@inlined
def _read(w: Floats, at: int) -> float:
    return w[unsigned(at)]


@inlined
def _is_plateau(change: _Change, at: int, way: int) -> bool:
    """Whether a band's sample lies on a surface of its own, and not on a ramp between two."""
    before, w = change.before, _read(change.before, at)
    least = min(abs(_read(before, at + way) - w), abs(_read(before, at - way) - w))
    return w > 0 and single(RAMP) * least < w - _read(change.after, at)


@inlined
def _retreat_along(change: _Change, at: int, way: int, level: float, best: int) -> tuple[int, bool]:
    """A sample's retreat towards a body that lies that way, and whether that body is slim.

    Whatever has a w below `level` lies behind the sample. A retreat of `best` or more is no use.
    """
    before, after = change[:2]
    ahead = back = 1
    while _read(after, at + ahead * way) < level:
        if ahead == LONGEST_BAND or 0 < _read(before, at + ahead * way) < level:
            return ERASED, True
        ahead += 1
    while _read(before, at - back * way) >= level:
        # A band reaches the silhouette. One with staying samples outside it is a dent.
        if back == MOST_FATTENING or _read(after, at - back * way) >= level:
            return ERASED, True
        back += 1
    depth = width = 0
    for n in range(1 - back, ahead):
        width += _is_plateau(change, at + n * way, way)
        depth = width if n == 0 else depth
    if depth >= best:
        return ERASED, True
    rim, needed = at + ahead * way, BODY_PER_BAND * min(width, MOST_FATTENING)
    is_slim = _extent(after, rim, way, needed) < needed
    # The body's first sample may straddle the silhouette in the colour.
    body = rim + way if _read(after, rim + way) >= level else rim
    if width and (
        _contrast(change, at, body) < LEAST_CONTRAST or _is_thin_or_small(change, rim, is_slim)
    ):
        return ERASED, True
    return depth, is_slim


@inlined
def _is_thin_or_small(change: _Change, at: int, is_slim: bool) -> bool:
    """Whether a body was measured as a thin line, or is slim and small in every direction."""
    w, longest, most = change.before, 0, SMALL if is_slim else THIN
    for n, way in enumerate((1, change.stride, change.stride + 1, change.stride - 1)):
        length = _extent(w, at, way, most) + _extent(w, at, -way, most) - 1
        if length < THIN and n < 2:
            return True
        longest = max(longest, length)
        if longest >= most and n:
            return False
    return True


@inlined
def _contrast(change: _Change, one: int, other: int) -> float:
    """Between the colours of two samples, summed over red, green and blue."""
    first, second = divmod(one, change.stride), divmod(other, change.stride)
    i = where(columns_from(0) > 0, second[0], first[0]) - _MARGIN
    j = where(columns_from(0) > 0, second[1], first[1]) - _MARGIN
    total = single(0)
    for channel in color_at(change.color, pick(change.u, i, j), pick(change.v, i, j)):
        total += abs(lane(channel, 0) - lane(channel, 1))
    return total


@inlined
def _extent(w: Floats, at: int, way: int, most: int) -> int:
    """From a sample, itself included, until its surface falls away."""
    n = 1
    while n < most and _read(w, at + n * way) > single(1 - LEAST_JUMP) * _read(
        w, at + (n - 1) * way
    ):
        n += 1
    return n
