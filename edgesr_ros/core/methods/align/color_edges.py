"""Looks along each silhouette point's normal for the colour edges that it may belong on."""

import math
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.geometry.samples import Pinhole
from edgesr_ros.core.methods.align.silhouettes import Silhouettes
from edgesr_ros.core.runtime.jit import inlined, signed, single, unsigned
from edgesr_ros.core.runtime.lanes import LANES, load, spread, stack_allocator, store, summed, where
from edgesr_ros.core.runtime.parallel import parallel

EDGES = 4  # the strongest ones are kept for each point
LONGEST = 4 * LANES  # ticks along a normal
ASIDE = 1.6  # ticks between three parallel lines, whose mean keeps edges and blurs texture
FAINT = 2.5  # levels per tick, summed over the channels: what noise and shading give
USUAL = 1.5  # an edge must exceed the contrast around it by this factor
STRONG = 2.0  # times the mean contrast; more does not raise what is usual
CLEAR = 1.5  # so that an edge of three times that contrast is as clear as any
RIM = 0.2  # of the image's sides: how far a line may begin from a black rim that it meets
_TICKS = np.arange(LONGEST, dtype=np.float32)

_new_lines = stack_allocator(3, LONGEST // LANES + 1)
_new_line = stack_allocator(LONGEST // LANES + 1)


class ColorEdges(NamedTuple):
    """(n, EDGES), for n silhouette points."""

    offset: Floats  # from the point along its normal, on the plane z = 1
    salience: Floats  # 0 to 1: how far it stands out from the contrast around; 0 for no edge


class _Probe(NamedTuple):
    lens: Pinhole
    tick: float  # on the plane z = 1
    reach: int  # ticks to either side


def find_color_edges(
    color: Bytes, points: Silhouettes, lens: Pinhole, tick: float, reach: int
) -> ColorEdges:
    """`reach` must be under half of LONGEST."""
    edges = ColorEdges(*np.zeros((2, len(points.x), EDGES), np.float32))
    _look_along(len(points.x), color, points, _Probe(lens, tick, reach), edges)
    return edges


@parallel
def _look_along(
    n: int, color: Bytes, points: Silhouettes, probe: _Probe, edges: ColorEdges
) -> None:
    lens, length = probe.lens, 2 * probe.reach + 2
    u, v = single(points.x[n] * lens.fx + lens.cx), single(points.y[n] * lens.fy + lens.cy)
    if not (0 <= u < color.shape[1] and 0 <= v < color.shape[0]):
        return
    du = single(points.normal_x[n] * probe.tick * lens.fx)
    dv = single(points.normal_y[n] * probe.tick * lens.fy)
    shades, contrast = _new_lines(), _new_line()
    back = single(probe.reach + 0.5)
    _read_line(color, (u - back * du, v - back * dv), (du, dv), length, shades)
    if _meets_black_rim(color, (u, v), shades, length):
        return
    for t in range(0, length - 3, LANES):
        change = spread(0)
        for c in range(3):
            ahead = load(shades, (c, 0, t + 2)) + load(shades, (c, 0, t + 3))
            change += abs(ahead - load(shades, (c, 0, t)) - load(shades, (c, 0, t + 1)))
        store(contrast, (0, t), 0.25 * change)
    # Strong edges are capped, so that a print does not drown the faint silhouette beside it.
    cap = single(STRONG) * _mean_contrast(contrast, length - 3, single(np.inf))
    usual = _mean_contrast(contrast, length - 3, cap) * single(USUAL) + single(FAINT)
    for t in range(2, length - 3):
        before, here, after = contrast[0, t - 2], contrast[0, t - 1], contrast[0, t]
        if here > usual and here >= before and here > after:
            place = t - probe.reach + 0.5 * (after - before) / (2 * here - before - after)
            _keep_if_strong(edges, n, place * probe.tick, min(CLEAR * (1 - usual / here), 1.0))


@inlined
def _mean_contrast(contrast: Floats, length: int, cap: float) -> float:
    """The square of the mean root."""
    roots = spread(0)
    for t in range(0, length, LANES):
        capped = min(load(contrast, (0, t)), cap)
        roots += where(load(_TICKS, (t,)) < length, math.sqrt(capped), 0)
    return (summed(roots) / single(length)) ** 2


@inlined
def _read_line(
    color: Bytes, start: tuple[float, float], step: tuple[float, float], length: int, shades: Floats
) -> None:
    """The mean of three parallel lines, whose outer ones lie a whole number of pixels aside."""
    height, width = color.shape[:2]
    dx, dy = round(-ASIDE * step[1]), round(ASIDE * step[0])
    dx, dy = (dx, dy) if 2 * abs(dx) < width and 2 * abs(dy) < height else (0, 0)
    left, right = single(abs(dx)), single(width - 1 - abs(dx))
    top, bottom = single(abs(dy)), single(height - 1 - abs(dy))
    for t in range(length):
        x = int(min(max(start[0] + single(t) * step[0] + single(0.5), left), right))
        y = int(min(max(start[1] + single(t) * step[1] + single(0.5), top), bottom))
        for c in range(3):
            total = signed(color[unsigned(y), unsigned(x), c])
            total += color[unsigned(y + dy), unsigned(x + dx), c]
            total += color[unsigned(y - dy), unsigned(x - dx), c]
            shades[c, 0, t] = single(signed(total)) * single(1 / 3)


@inlined
def _meets_black_rim(color: Bytes, point: tuple[float, float], shades: Floats, length: int) -> bool:
    """Rectifying leaves black where the lens saw nothing, which is no edge of the scene's."""
    height, width = color.shape[:2]
    inland = min(min(point[0], width - point[0]) / width, min(point[1], height - point[1]) / height)
    first = shades[0, 0, 0] + shades[1, 0, 0] + shades[2, 0, 0]
    last = shades[0, 0, length - 1] + shades[1, 0, length - 1] + shades[2, 0, length - 1]
    return inland < RIM and min(first, last) == 0


@inlined
def _keep_if_strong(edges: ColorEdges, n: int, offset: float, salience: float) -> None:
    weakest = 0
    for k in range(1, EDGES):
        weakest = k if edges.salience[n, k] < edges.salience[n, weakest] else weakest
    if salience > edges.salience[n, weakest]:
        edges.offset[n, weakest], edges.salience[n, weakest] = offset, salience
