"""How far the networks moved each silhouette back, if moving a silhouette is what they did.

Lengths are in samples. A *band* is a run of samples that they put behind where those were measured.
It lies between the measured silhouette and the *body*, which is the part of the object that stays.
"""

from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats, Mask
from edgesr_ros.core.geometry.lookup import color_at
from edgesr_ros.core.geometry.noise import LEAST_JUMP, Noise, tolerance_at
from edgesr_ros.core.geometry.reduction import local_slope
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.repair.candidates import RAYS
from edgesr_ros.core.runtime.jit import inlined, single, unsigned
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
    before: Floats  # inverse depths within a margin, and 0 for holes
    after: Floats
    color: Bytes
    u: Floats  # without the margin
    v: Floats


def measure_retreats(color: Bytes, measured: Samples, z: Floats, noise: Noise) -> Retreats:
    """`z` is what the networks made of the samples."""
    before, after = np.zeros((2, *np.add(z.shape, 2 * _MARGIN)), np.float32)
    _invert_row(len(z), measured.z, before)
    _invert_row(len(z), z, after)
    change = _Change(before, after, color, measured.u, measured.v)
    retreats = Retreats(*(np.empty(z.shape, kind) for kind in (np.int8, np.int8, bool)))
    _measure_row(len(z), change, noise, retreats)
    return retreats


@parallel
def _invert_row(i: int, z: Floats, w: Floats) -> None:
    for j in range(z.shape[1]):
        if z[i, j] > 0:
            w[unsigned(i + _MARGIN), unsigned(j + _MARGIN)] = single(1) / z[i, j]


@parallel
def _measure_row(row: int, change: _Change, noise: Noise, retreats: Retreats) -> None:
    w, i = change.before, unsigned(row + _MARGIN)
    for column in range(retreats.any_body.shape[1]):
        j = unsigned(column + _MARGIN)
        level = w[i, j] / (single(1) + tolerance_at(noise, w[i, j]))
        any_body = wide_body = STAYS
        at, after = (row + _MARGIN, column + _MARGIN), change.after[i, j]
        # A change of less than the surface's own slope moves it by less than a sample.
        if after < level and w[i, j] - after > min(
            local_slope(change.after, at[0], at[1]), single(STEEPEST) * after
        ):
            any_body = wide_body = ERASED
            for ray in range(len(RAYS)):
                way = RAYS[ray, 0], RAYS[ray, 1]
                depth, is_slim = _retreat_along(change, at[0], at[1], way, level)
                any_body, wide_body = (
                    min(any_body, depth),
                    wide_body if is_slim else min(wide_body, depth),
                )
        retreats.any_body[row, column], retreats.wide_body[row, column] = any_body, wide_body
        is_step = (
            0 < min(w[i, j - 1], w[i, j + 1]) < level or 0 < min(w[i - 1, j], w[i + 1, j]) < level
        )
        # Where a silhouette borders on a hole, only a band shows it.
        retreats.is_silhouette[row, column] = is_step or STAYS < wide_body < ERASED


@inlined
def _is_plateau(change: _Change, i: int, j: int, way: tuple[int, int]) -> bool:
    """Whether a band's sample lies on a surface of its own, and not on a ramp between two."""
    before, after = change.before, change.after
    least = single(np.inf)
    for y, x in (i + way[0], j + way[1]), (i - way[0], j - way[1]):
        least = min(least, abs(before[y, x] - before[i, j]))
    return before[i, j] > 0 and RAMP * least < before[i, j] - after[i, j]


@inlined
def _retreat_along(
    change: _Change, i: int, j: int, way: tuple[int, int], level: float
) -> tuple[int, bool]:
    """A sample's retreat towards a body that lies that way, and whether that body is slim.

    Whatever has a w below `level` lies behind the sample.
    """
    before, after, (di, dj) = change.before, change.after, way
    ahead = back = 1
    while after[i + ahead * di, j + ahead * dj] < level:
        if ahead == LONGEST_BAND or 0 < before[i + ahead * di, j + ahead * dj] < level:
            return ERASED, True
        ahead += 1
    while before[i - back * di, j - back * dj] >= level:
        # A band reaches the silhouette. One with staying samples outside it is a dent.
        if back == MOST_FATTENING or after[i - back * di, j - back * dj] >= level:
            return ERASED, True
        back += 1
    y, x = i + ahead * di, j + ahead * dj
    depth = width = 0
    for n in range(1 - back, ahead):
        width += _is_plateau(change, i + n * di, j + n * dj, way)
        depth = width if n == 0 else depth
    needed = BODY_PER_BAND * min(width, MOST_FATTENING)
    is_slim = _extent(after, y, x, way, needed) < needed
    # The body's first sample may straddle the silhouette in the colour.
    body = (y + di, x + dj) if after[y + di, x + dj] >= level else (y, x)
    if width and (
        _contrast(change, (i, j), body) < LEAST_CONTRAST or _is_thin_or_small(before, y, x, is_slim)
    ):
        return ERASED, True
    return depth, is_slim


@inlined
def _is_thin_or_small(w: Floats, i: int, j: int, is_slim: bool) -> bool:
    """Whether a body was measured as a thin line, or is slim and small in every direction."""
    longest, most = 0, SMALL if is_slim else THIN
    for di, dj in (0, 1), (1, 0), (1, 1), (1, -1):
        length = _extent(w, i, j, (di, dj), most) + _extent(w, i, j, (-di, -dj), most) - 1
        if length < THIN and di * dj == 0:
            return True
        longest = max(longest, length)
    return longest < most


@inlined
def _contrast(change: _Change, one: tuple[int, int], other: tuple[int, int]) -> float:
    """Between the colours of two samples, summed over red, green and blue."""
    a, b = (one[0] - _MARGIN, one[1] - _MARGIN), (other[0] - _MARGIN, other[1] - _MARGIN)
    total = single(0)
    first = color_at(change.color, change.u[a], change.v[a])
    second = color_at(change.color, change.u[b], change.v[b])
    for c in range(3):
        total += abs(first[c] - second[c])
    return total


@inlined
def _extent(w: Floats, i: int, j: int, way: tuple[int, int], most: int) -> int:
    """From a sample, itself included, until its surface falls away."""
    (di, dj), n = way, 1
    while (
        n < most
        and w[i + n * di, j + n * dj]
        > single(1 - LEAST_JUMP) * w[i + (n - 1) * di, j + (n - 1) * dj]
    ):
        n += 1
    return n
