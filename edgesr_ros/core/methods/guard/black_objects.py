"""Keeps the background's depth off black objects, which return none of their own.

Such an object leaves a run of holes on the sensor. It is nearer than the samples around that run,
so in the colour image it lies somewhere along the parallax from them, where the colour is dark.
"""

import math

import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.geometry.noise import tolerance
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.depth_map import DepthMap
from edgesr_ros.core.runtime.jit import inlined, single, unsigned
from edgesr_ros.core.runtime.lanes import (
    LANES,
    Lanes,
    any_lane,
    columns_from,
    first_lane,
    fma,
    greatest,
    lane,
    load,
    load_row,
    pick_color,
    spread,
    stack_allocator,
    store,
    where,
    without_first,
)
from edgesr_ros.core.runtime.parallel import parallel

BLACK, DARKER = 64, 0.5  # black is below this level, and below this share of what flanks it
NEAREST = 0.4  # metres; no nearer object is sought
LONG_RUN = 8  # samples
PROBES = 6  # along a run

Point = tuple[float, float]
_per_probe = stack_allocator(PROBES)


def mean_shift(before: Samples, after: Samples) -> Point:
    """In pixels, across and down."""
    probes = np.s_[::8, ::8]
    known = after.z[probes] > 0
    du, dv = ((b[probes] - a[probes])[known] for a, b in zip(before[:2], after[:2], strict=True))
    return single(du.sum() / max(du.size, 1)), single(dv.sum() / max(dv.size, 1))


def empty_black_objects(result: DepthMap, color: Bytes, samples: Samples, shift: Point) -> None:
    """`samples` are the camera's own, as history bridges holes. `shift` aligns them."""
    _search_row(len(samples.z), samples, shift, color, result.depth, result.confidence)


@inlined
def _is_hole(z: Floats, i: int, j: int) -> bool:
    return 0 <= i < z.shape[0] and 0 <= j < z.shape[1] and not z[unsigned(i), unsigned(j)] > 0


@inlined
def _goes_on(z: Floats, i: int, j: int, down: int, length: int) -> bool:
    """Whether the run has holes beside it for two lines each way, as a dropout seldom has."""
    if length > LONG_RUN:  # too long for a dropout; it may be an object's first or last line
        return True
    for side in -2, -1, 1, 2:
        found = False
        for n in range(-abs(side), length + abs(side)):
            found |= _is_hole(z, i + (n if down else side), j + (side if down else n))
        if not found:
            return False
    return True


@parallel
def _search_row(
    i: int, samples: Samples, shift: Point, color: Bytes, depth: Floats, confidence: Floats
) -> None:
    """For the runs that begin in it. Threads may empty one pixel twice, which does no harm."""
    z = samples.z
    for down in range(2 if i else 1):
        for first in range(1 - down, z.shape[1], LANES):
            starts = (load_row(z, (i - down, first - 1 + down)) > 0) & ~(
                load_row(z, (i, first)) > 0
            )
            while any_lane(starts):
                j, starts = first + first_lane(starts), without_first(starts)
                _search_run(samples, shift, (i, j, down), color, depth, confidence)


@inlined
def _search_run(
    samples: Samples,
    shift: Point,
    run: tuple[int, int, int],
    color: Bytes,
    depth: Floats,
    confidence: Floats,
) -> None:
    """`run` is its first hole, and 1 if it leads down or 0 if across."""
    (i, j, down), z, nearer = run, samples.z, single(1) - single(2) * tolerance(samples.noise)
    first, length = (i - down, j - 1 + down), 1
    while _is_hole(z, i + length * down, j + length * (1 - down)):
        length += 1
    last = i + length * down, j + length * (1 - down)
    if last[0] >= z.shape[0] or last[1] >= z.shape[1] or not _goes_on(z, i, j, down, length):
        return
    near, far = min(z[first], z[last]), max(z[first], z[last])
    if length <= 2 and near < nearer * far:
        return  # mixed samples that the camera dropped
    w = single(1) / near
    ends = _seen_at(samples, first, w, shift), _seen_at(samples, last, w, shift)
    start, end, level = _darkest_place(samples, color, ends, w, length)
    # If both flanks are as black, this black does return a depth.
    flanks = (
        where(columns_from(0) > 0, ends[0][0], ends[1][0]),
        where(columns_from(0) > 0, ends[0][1], ends[1][1]),
    )
    if level > 0 and level < greatest(_brightness(color, *flanks)):
        _empty_strip(color, (start, end), samples.spacing, (level, nearer * far), depth, confidence)


@inlined
def _seen_at(samples: Samples, at: tuple[int, int], w: float, shift: Point) -> Point:
    """Where a sample's ray would lie at another inverse depth."""
    nearer = w - single(1) / samples.z[at]
    u = samples.u[at] + single(samples.parallax[0]) * nearer + shift[0]
    return u, samples.v[at] + single(samples.parallax[1]) * nearer + shift[1]


@inlined
def _brightness(color: Bytes, u: Lanes, v: Lanes) -> Lanes:
    red, green, blue = pick_color(color, v + 0.5, u + 0.5)
    return max(max(red, green), blue)


@inlined
def _darkest_place(
    samples: Samples, color: Bytes, ends: tuple[Point, Point], w: float, length: int
) -> tuple[Point, Point, float]:
    """The run's ends where it best covers something black, and the level that is black; or 0."""
    (u, v), (across, down) = ends[0], (single(samples.parallax[0]), single(samples.parallax[1]))
    # One sample's step along the run. The flanks are read half of that beyond its ends.
    du, dv = (ends[1][0] - u) / single(length + 1), (ends[1][1] - v) / single(length + 1)
    step = single(max(samples.spacing / 2, 1) / (math.hypot(across, down) + 1e-9))
    probes, most, found = min(length, PROBES), 0, (ends[0], ends[1], single(0))
    steps, span = 1 + int(max(single(1 / NEAREST) - w, single(0)) / step), single(length + 1.5)
    levels = _per_probe()
    for first in range(0, steps, LANES):
        k = min(columns_from(first), steps - 1)
        x, y, darkest = fma(k, across * step, u), fma(k, down * step, v), spread(BLACK)
        for n in range(probes):
            along = single(0.5) + single(length) * (single(n) + single(0.5)) / single(probes)
            store(levels, (n, 0), _brightness(color, x + along * du, y + along * dv))
            darkest = min(darkest, load(levels, (n, 0)))
        if not any_lane(darkest < BLACK):
            continue
        start, end = (x - du / 2, y - dv / 2), (x + span * du, y + span * dv)
        flank = min(_brightness(color, *start), _brightness(color, *end))
        level, dark = min(DARKER * flank, BLACK), spread(0)
        for n in range(probes):
            dark += where(load(levels, (n, 0)) < level, 1, 0)
        # A stereo camera's shadow widens the run, so a third of it is enough.
        if greatest(dark) > most and 3 * greatest(dark) >= probes:
            most, best = int(greatest(dark)), first_lane(dark == greatest(dark))
            start_at, end_at = (
                (lane(start[0], best), lane(start[1], best)),
                (lane(end[0], best), lane(end[1], best)),
            )
            found = start_at, end_at, lane(level, best)
        if most == probes:
            break
    return found


@inlined
def _empty_strip(
    color: Bytes,
    ends: tuple[Point, Point],
    spacing: float,
    limits: tuple[float, float],
    depth: Floats,
    confidence: Floats,
) -> None:
    """The black pixels between the ends that got the background's depth."""
    ((u, v), (last_u, last_v)), (level, background) = ends, limits
    steps, rim = (
        int(max(abs(last_u - u), abs(last_v - v)) / max(spacing, 1)) + 1,
        max(0.75 * spacing, 1),
    )
    for n in range(steps + 1):
        x, y = u + (last_u - u) * n / steps, v + (last_v - v) * n / steps
        for i in range(max(int(y - rim + 1), 0), min(int(y + rim) + 1, depth.shape[0])):
            for j in range(max(int(x - rim + 1), 0), min(int(x + rim) + 1, depth.shape[1])):
                at = unsigned(i), unsigned(j)
                if (
                    depth[at] > background
                    and max(color[(*at, 0)], color[(*at, 1)], color[(*at, 2)]) < level
                ):
                    depth[at], confidence[at] = np.nan, 0
