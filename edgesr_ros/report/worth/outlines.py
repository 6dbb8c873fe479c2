"""Judges depth along short lines, the crossings, that run from a near surface to a far one.

The input and the colour alone choose the crossings, so an output cannot shed the hard ones.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy.stats import trim_mean

from edgesr_ros.core.arrays import Array, Bytes, Floats, Mask
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.report.scores import BAD, Scores

EDGE, FLYING = "edge offset px", "flying at outlines %"
JUMP = 0.15  # the least step between the two surfaces, in log depth
FLAT = 0.12  # of the step: what the outer thirds of a crossing may vary by; a floor varies more
RAMP = 0.1  # of the step: the least rise from sample to sample that is no slanted surface
TRIMMED = 0.25  # of the offsets at each end, since some crossings follow a painted edge
END = 3  # pixels at each end, which give that surface's depth
SPACINGS, WIDTHS = 4, 0.02  # a crossing reaches this far each way, whichever is more
ALONG = (-2, 0, 2)  # pixels along the outline over which colour is averaged, to fade texture
CONTRAST = 8  # levels per pixel that a colour edge has at least
LEAD = 1.5  # times any other edge on the crossing; else it is unclear which is the outline
EDGE_WIDTH = 3  # pixels from a colour edge's middle to its foot
MOST, FEWEST = 4000, 30  # crossings of a frame: to bound the time, and to mean something


class Crossings(NamedTuple):
    x: Floats  # (n, length), from the near end to the far one
    y: Floats
    near: Floats  # (n, 1), in log depth
    far: Floats
    color_edge: Floats  # (n, 1): its place along the crossing
    sample: int  # pixels that are sure to lead from one depth sample to another


def find_crossings(color: Bytes, given: Floats, spacing: float, shift: float = 0.0) -> Crossings:
    """`shift` is how many pixels the input is known to lie beside the colour."""
    reach = math.ceil(max(SPACINGS * spacing, WIDTHS * given.shape[1]) + shift) + END
    levels = np.log(np.maximum(fill_from_nearest(given), 1e-6))
    x, y, across, down = _outline_points(levels, spacing)
    steps = np.arange(-reach, reach + 1, dtype=np.float32)
    x, y = x + across * steps, y + down * steps
    values, is_known = _read(levels, x, y), _read(given, x, y) > 0
    ends = np.s_[:, :END], np.s_[:, -END:]
    near, far = (np.median(values[end], axis=1, keepdims=True) for end in ends)
    is_clear = (far - near > JUMP)[:, 0] & np.isfinite(values).all(axis=1)
    for end, outer in zip(ends, np.array_split(values, 3, axis=1)[::2], strict=True):
        is_clear &= is_known[end].any(axis=1) & (np.ptp(outer, axis=1) < FLAT * (far - near)[:, 0])
    x, y, near, far, across, down = (each[is_clear] for each in (x, y, near, far, across, down))
    shades = np.atleast_3d(color).astype(np.float32)
    lines = [_read(shades, x - n * down, y + n * across, cv2.INTER_LINEAR) for n in ALONG]
    color_edge = _strongest_edge(np.atleast_3d(np.mean(lines, axis=0)))
    shows_edge = np.isfinite(color_edge[:, 0])
    x, y, near, far, color_edge = (each[shows_edge] for each in (x, y, near, far, color_edge))
    return Crossings(x, y, near, far, color_edge, math.ceil(math.sqrt(2) * max(spacing, 1)))


def avoiding(crossings: Crossings, unwanted: Mask) -> Crossings:
    """Less those that touch pixels where the output is empty on purpose."""
    is_free = ~_read(unwanted, crossings.x, crossings.y).any(axis=1)
    x, y, near, far, color_edge = (each[is_free] for each in crossings[:5])
    return Crossings(x, y, near, far, color_edge, crossings.sample)


def outline_scores(depth: Floats, crossings: Crossings) -> Scores:
    """NaN if there are too few crossings."""
    if len(crossings.x) < FEWEST:
        return {EDGE: math.nan, FLYING: math.nan}
    values = _read(depth, crossings.x, crossings.y)
    levels = np.log(np.where(values > 0, values, np.nan))
    return {EDGE: _edge_offset(levels, crossings), FLYING: _flying_share(levels, crossings)}


def _edge_offset(levels: Floats, crossings: Crossings) -> float:
    """The area between the depth and a sharp step on the colour's edge. If the depth is sharp too,
    that is the distance between the two, and blur adds to it."""
    _, _, near, far, color_edge, _ = crossings
    farness = (((levels - near) / (far - near) - FLAT) / (1 - 2 * FLAT)).clip(0, 1)
    # A hole takes its farther neighbour, so a shadow costs nothing and a bitten object does.
    farness = np.nan_to_num(np.maximum(*_across_holes(farness)), nan=1)
    ideal = (np.arange(levels.shape[1]) + 0.5 - color_edge).clip(0, 1)
    return float(trim_mean(np.abs(farness - ideal).sum(axis=1), TRIMMED))


def _flying_share(levels: Floats, crossings: Crossings) -> float:
    """A flying pixel has a nearer one before it and a farther one behind; a surface has not."""
    (before, behind), n = _across_holes(levels), crossings.sample
    least = np.maximum(BAD, RAMP * (crossings.far - crossings.near))
    own = levels[:, n:-n]
    is_flying = (own - before[:, : -2 * n] > least) & (behind[:, 2 * n :] - own > least)
    return float(100 * is_flying.sum() / max(np.isfinite(own).sum(), 1))


def _outline_points(levels: Floats, spacing: float) -> list[Floats]:
    """Columns of x, y and the direction in which depth grows, on the steepest line of each jump."""
    sigma = max(spacing, 1.5)
    smooth = cv2.GaussianBlur(levels, (0, 0), sigma)
    # In these units a blurred step of JUMP has a slope of 100.
    unit = 100 / JUMP * sigma * math.sqrt(2 * math.pi)
    down, across = (
        (unit * slope).clip(-2e4, 2e4) for slope in np.gradient(np.pad(smooth, 1, "edge"))
    )
    down, across = down[1:-1, 1:-1], across[1:-1, 1:-1]
    ridges = cv2.Canny(across.astype(np.int16), down.astype(np.int16), 50, 50, L2gradient=True)
    y, x = (at[:: len(at) // MOST + 1] for at in np.nonzero(ridges))
    slope = np.hypot(across[y, x], down[y, x])
    columns = x, y, across[y, x] / slope, down[y, x] / slope
    return [column.astype(np.float32)[:, None] for column in columns]


def _read(image: Array, x: Floats, y: Floats, interpolation: int = cv2.INTER_NEAREST) -> Floats:
    """NaN outside the image."""
    if not x.size:
        return np.empty(x.shape, np.float32)
    image = np.ascontiguousarray(image, np.float32)
    return cv2.remap(image, x, y, interpolation, borderValue=(math.nan,) * 4)


def _strongest_edge(lines: Floats) -> Floats:
    """Its place along each line; NaN unless one stands out."""
    steps = np.nan_to_num(np.abs(np.gradient(lines, axis=1)).max(axis=2))
    places, peak = np.arange(steps.shape[1]), steps.argmax(axis=1)[:, None]
    is_own = np.abs(places - peak) <= EDGE_WIDTH
    best, rival = steps.max(axis=1), np.where(is_own, 0, steps).max(axis=1)
    is_inside = ((peak > END) & (peak < len(places) - 1 - END))[:, 0]
    weights = is_own * (steps - best[:, None] / 3).clip(0) + 1e-9
    middle = np.average(np.broadcast_to(places, steps.shape), axis=1, weights=weights)
    return np.where((best > CONTRAST) & (best > LEAD * rival) & is_inside, middle, np.nan)[:, None]


def _across_holes(lines: Floats) -> tuple[Floats, Floats]:
    """Each hole with the last value before it, and with the next one behind it."""

    def continued(values: Floats) -> Floats:
        last = np.maximum.accumulate(np.isfinite(values) * np.arange(values.shape[1]), axis=1)
        return np.take_along_axis(values, last, axis=1)

    return continued(lines), continued(lines[:, ::-1])[:, ::-1]
