"""Gives each sample a small plane, fitted to the neighbours that share its surface.

Planes are in inverse depth w = 1/z, where a flat surface is exactly linear in the pixel position.
Every tolerance is a share of w, so the depth's unit never matters.
"""

import math
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Floats, Mask
from edgesr_ros.core.geometry.noise import tolerance
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.sensors import Sensor
from edgesr_ros.core.runtime.jit import inlined, single
from edgesr_ros.core.runtime.lanes import (
    LANES,
    Lanes,
    aligned,
    any_lane,
    fma,
    greatest,
    load,
    load_row,
    rimmed,
    spread,
    store,
    where,
)
from edgesr_ros.core.runtime.parallel import parallel

# `Planes.layering`. Neighbours lie both before and behind a mixed pixel, which parallax may carry
# far from either. A thin object, such as a cable, is a line of samples before all the others.
BETWEEN, THIN = -1, 1
THIN_SUPPORT = 0.15, 0.33  # more than a lone stray has, and less than the rim of a surface
THIN_JUMPS = 2  # how far it must stand before them
# `Planes.border`
BESIDE_JUMP, BESIDE_GAP = 1, 2
GAP_DISTANCE2 = 2  # squared spacings: parallax has torn two neighbours this far apart
GAP_HOLES = 2  # of the eight neighbours; up to this many are dropouts within one surface

# Shares of w. The edge networks' features were trained with these.
STEEPEST = 0.15  # a larger change from sample to sample is a jump, never a slope
EXACT_JUMP = 0.0005  # in a clean map, any step above rounding may be an edge
SURE_JUMP = 0.05  # a step that is a jump whatever a clean map's quantisation
LEAST_SCATTER, SCATTER_DEVIATIONS = 0.012, 2.5  # between two fitted planes of one surface

EXACT_STEP = 5 / 255  # of a clean map's largest value: smaller steps are its own quantisation
REACH = 2.0  # spacings that a plane is continued for, before it levels off
STIFFNESS, STIFFNESS_PER_NOISE = 0.003, 100  # keep the slope across a thin rod near zero
GENTLER_WINS = 0.02  # of a line's steepness counts as bend, which decides between straight ones

_RIM = 2  # the window is 5x5
_WINDOW = np.exp(-(np.arange(-_RIM, _RIM + 1) ** 2) / (2 * 1.5**2)).astype(np.float32)
_FULL_SUPPORT = float(_WINDOW.sum() ** 2)


class Planes(NamedTuple):
    """A value per sample, one sensor row after another."""

    u: Floats
    v: Floats
    w: Floats  # 0 for a hole
    slope_u: Floats  # the change of w per pixel
    slope_v: Floats
    support: Floats  # 0 to 1: how much of the neighbourhood lies on the plane
    layering: Floats  # in depth, among the neighbours: BETWEEN, THIN or 0
    border: Floats  # BESIDE_JUMP, BESIDE_GAP or 0
    excess: Floats  # by which the step to a neighbour exceeds a jump, in w; infinite at a hole
    row_top: Floats  # each sensor row's least v, so that a band of the image can skip most rows
    row_bottom: Floats  # and its greatest
    row_length: int
    spacing: float  # at least 1, even where samples are denser than pixels
    noise: float
    # The rest are shares of w, but for the last.
    scatter: float  # how far the planes of one smooth surface differ
    side_width: float  # candidates this close are one side, and are blended
    least_edge: float  # a smaller step between two pixels is no edge
    gap_jump: float  # in a gap, a blend this far from a pixel's side is of another surface
    gate: float  # near an edge, planes this close to a pixel's side smooth it; 0 for none
    least_step: float  # a smaller step, in a clean map's own unit, is no edge


class _Padded(NamedTuple):
    """The samples with a rim of holes, in rows of whole lanes."""

    u: Floats
    v: Floats
    w: Floats


class _FitRules(NamedTuple):
    spacing: float
    outlier: float  # a neighbour this far off the first guess has no weight
    bend: float  # three samples this straight give the first guess
    steepness_penalty: float
    jump: float  # a next neighbour this far off lies beyond a jump
    crease: float  # the same, beyond what a slope nearby explains
    least_step: float  # and it must be this far off in depth's own unit
    stiffness: float
    denoising: float  # 1 to move each sample onto its plane, or 0


class _Window(NamedTuple):
    """What the 5x5 neighbours say of a sample. Distances in depth are shares of w."""

    shift: Lanes  # from the sample to its plane
    slope_u: Lanes  # per spacing
    slope_v: Lanes
    support: Lanes
    before: Lanes  # how far the nearest neighbour lies before the first guess
    behind: Lanes  # and the farthest behind it
    next_off: Lanes  # how far off the worst of the eight next neighbours is
    next_holes: Lanes
    next_distance2: Lanes  # to the farthest of them in the image, in squared spacings


def fit_planes(samples: Samples, sensor: Sensor, is_confirmed: Mask | None = None) -> Planes:
    """A clean map's samples are not denoised, and far smaller steps among them count as jumps."""
    noise = samples.noise
    outlier = sensor.least_outlier + sensor.outlier_deviations * noise
    scatter = LEAST_SCATTER + SCATTER_DEVIATIONS * noise
    if sensor.is_camera:
        jump = least_edge = gap_jump = tolerance(noise)
        side_width, least_step = tolerance(1.3 * noise), 0  # beside a jump, planes scatter more
    else:
        # Blurred samples belong to no one side, so all are blended and the blend is corrected.
        side_width = math.inf if sensor.is_blurred else scatter
        jump, least_edge, gap_jump = EXACT_JUMP, 1.25 * scatter, math.inf
        least_step = EXACT_STEP * np.fmax.reduce(samples.z, None, initial=0)
    rules = _FitRules(
        spacing=single(samples.spacing),
        outlier=single(outlier),
        bend=single(sensor.bend * outlier),
        steepness_penalty=single(sensor.steepness_penalty),
        jump=single(jump),
        crease=single(jump if sensor.is_camera else -math.inf),
        least_step=single(least_step / 2),
        stiffness=single(STIFFNESS + STIFFNESS_PER_NOISE * noise),
        denoising=single(sensor.is_camera),
    )
    rows, length = len(samples.z), -(-samples.z.shape[1] // LANES) * LANES
    u, v, w, slope_u, slope_v, support, layering, border, excess = aligned((9, rows * length))
    planes = Planes(
        *(u, v, w, slope_u, slope_v, support, layering, border, excess),
        row_top=np.empty(rows, np.float32),
        row_bottom=np.empty(rows, np.float32),
        row_length=length,
        spacing=single(max(samples.spacing, 1)),
        noise=single(noise),
        scatter=single(scatter),
        side_width=single(side_width),
        least_edge=single(least_edge),
        gap_jump=single(gap_jump),
        gate=single(2 * scatter * sensor.is_point),
        least_step=single(least_step),
    )
    padded = _Padded(*rimmed(3, rows, length, _RIM))
    is_confirmed = np.zeros(samples.z.shape, bool) if is_confirmed is None else is_confirmed
    _pad_row(rows, samples.u, samples.v, samples.z, padded, planes)
    _fit_row(rows, padded, is_confirmed, rules, planes)
    return planes


@inlined
def clamp(value: Lanes, limit: float) -> Lanes:
    return min(max(value, -limit), limit)


@inlined
def plane_at(planes: Planes, sample: int, du: Lanes, dv: Lanes) -> Lanes:
    """The sample's plane at an offset from it, in pixels."""
    reach = single(REACH) * planes.spacing
    along_row = fma(planes.slope_u[sample], clamp(du, reach), planes.w[sample])
    return fma(planes.slope_v[sample], clamp(dv, reach), along_row)


@parallel
def _pad_row(i: int, u: Floats, v: Floats, z: Floats, padded: _Padded, planes: Planes) -> None:
    top = bottom = spread(-math.inf)
    for j in range(0, z.shape[1], LANES):
        at, depth, down = (i + _RIM, j + _RIM), load_row(z, (i, j)), load_row(v, (i, j))
        store(padded.u, at, where(depth > 0, load_row(u, (i, j)), 0))
        store(padded.v, at, where(depth > 0, down, 0))
        store(padded.w, at, where(depth > 0, 1 / depth, 0))
        top = where(depth > 0, max(top, -down), top)
        bottom = where(depth > 0, max(bottom, down), bottom)
    planes.row_top[i], planes.row_bottom[i] = -greatest(top), greatest(bottom)


@parallel
def _fit_row(row: int, padded: _Padded, confirmed: Mask, rules: _FitRules, planes: Planes) -> None:
    # A plane is continued for pixels, which must not be many of the samples that gave its slope.
    slope_run = max(rules.spacing, single(0.5))
    for column in range(0, planes.row_length, LANES):
        centre, at = (row + _RIM, column + _RIM), (row * planes.row_length + column,)
        w, window = load(padded.w, centre), _fit_window(padded, centre, rules)
        store(planes.u, at, load(padded.u, centre))
        store(planes.v, at, load(padded.v, centre))
        store(planes.w, at, w + w * window.shift * rules.denoising)
        store(planes.slope_u, at, w * window.slope_u / slope_run)
        store(planes.slope_v, at, w * window.slope_v / slope_run)
        store(planes.support, at, window.support)
        store(planes.layering, at, _layering(window, load_row(confirmed, (row, column)), rules))
        store(planes.border, at, where(w > 0, _border(window, w, rules), 0))
        store(
            planes.excess,
            at,
            where(window.next_holes > 0, math.inf, w * (window.next_off - rules.crease)),
        )


@inlined
def _layering(window: _Window, is_confirmed: Lanes, rules: _FitRules) -> Lanes:
    is_line = (window.support > THIN_SUPPORT[0]) | is_confirmed
    is_line = is_line & (window.support < THIN_SUPPORT[1])
    is_thin = is_line & (window.behind > THIN_JUMPS * rules.jump)
    is_between = min(window.before, window.behind) > rules.outlier
    is_foremost = window.before <= max(rules.jump, rules.outlier)
    return where(is_thin & is_foremost, THIN, where(is_between, BETWEEN, 0))


@inlined
def _border(window: _Window, w: Lanes, rules: _FitRules) -> Lanes:
    is_jump = window.next_off > max(min(rules.least_step * w, SURE_JUMP), rules.jump)
    jump = where(is_jump, where(window.next_distance2 > GAP_DISTANCE2, BESIDE_GAP, BESIDE_JUMP), 0)
    # Even one hole may be a shadow, if there are two surfaces around.
    may_be_shadow = (window.next_holes > 0) & (max(window.before, window.behind) > rules.jump)
    return where((window.next_holes > GAP_HOLES) | may_be_shadow, BESIDE_GAP, jump)


@inlined
def _fit_window(padded: _Padded, centre: tuple[int, int], rules: _FitRules) -> _Window:
    """Weighted least squares, with Tukey's weights around a first guess."""
    u, v, w = load(padded.u, centre), load(padded.v, centre), load(padded.w, centre)
    scale, stiffness = where(w > 0, 1 / w, 0), rules.stiffness
    across = _guess_step(padded.w, centre, (0, 1), scale, rules)
    down = _guess_step(padded.w, centre, (1, 0), scale, rules)
    # Weighted sums over the neighbours' offsets x and y, and their difference e in depth.
    s = sx = sy = sxx = sxy = syy = se = sxe = sye = spread(0)
    holes = next_off = distance2 = before = behind = spread(0)
    for di in range(-_RIM, _RIM + 1 if any_lane(w > 0) else -_RIM):
        for dj in range(-_RIM, _RIM + 1):
            at = centre[0] + di, centre[1] + dj
            other = load(padded.w, at)
            e = fma(other, scale, -1)
            off = where(other > 0, e - fma(across, dj, down * di), 0)
            before, behind = max(before, off), max(behind, -off)
            k = where(other > 0, max(fma(off * off, -1 / (rules.outlier * rules.outlier), 1), 0), 0)
            k = k * k * (_WINDOW[di + _RIM] * _WINDOW[dj + _RIM])
            x = (load(padded.u, at) - u) * (1 / rules.spacing)
            y = (load(padded.v, at) - v) * (1 / rules.spacing)
            if 0 < di * di + dj * dj <= 2:
                holes += where(other > 0, 0, 1)
                next_off = max(next_off, abs(off))
                apart = (x * x + y * y) * (1 / (di * di + dj * dj))
                distance2 = max(distance2, where(other > 0, apart, 0))
            kx, ky = k * x, k * y
            s, sx, sy, se = s + k, sx + kx, sy + ky, fma(k, e, se)
            sxx, sxy, syy = fma(kx, x, sxx), fma(kx, y, sxy), fma(ky, y, syy)
            sxe, sye = fma(kx, e, sxe), fma(ky, e, sye)
    s = max(s, 1)
    xx, yy = sxx - sx * sx / s + stiffness, syy - sy * sy / s + stiffness
    xy, xe, ye = sxy - sx * sy / s, sxe - sx * se / s, sye - sy * se / s
    determinant = max(xx * yy - xy * xy, stiffness * stiffness)
    slope_u = clamp((xe * yy - ye * xy) / determinant, STEEPEST)
    slope_v = clamp((ye * xx - xe * xy) / determinant, STEEPEST)
    shift = clamp((se - slope_u * sx - slope_v * sy) / s, rules.outlier)
    support = s / _FULL_SUPPORT
    return _Window(shift, slope_u, slope_v, support, before, behind, next_off, holes, distance2)


@inlined
def _guess_step(
    w: Floats, centre: tuple[int, int], way: tuple[int, int], scale: Lanes, rules: _FitRules
) -> Lanes:
    """A first guess of the surface's own step from sample to sample, along five of them.

    Three straight samples give it, even beside a crease. Else it is the gentlest step.
    """
    gentlest, steps, last = spread(1), spread(0), spread(math.nan)
    straightest, least_bend = spread(1), spread(math.inf)
    for n in range(-_RIM, _RIM):
        i, j = centre[0] + n * way[0], centre[1] + n * way[1]
        before, after = load(w, (i, j)), load(w, (i + way[0], j + way[1]))
        exists = min(before, after) > 0
        step = where(exists, (after - before) * scale, math.nan)
        steps += where(exists, 1, 0)
        gentlest = where(abs(step) < abs(gentlest), step, gentlest)
        bend, steepness = abs(step - last), abs(step + last)
        is_straight = bend + rules.steepness_penalty * steepness < rules.bend
        unevenness = where(is_straight, bend + GENTLER_WINS * steepness, math.inf)
        straightest = where(unevenness < least_bend, 0.5 * (step + last), straightest)
        least_bend, last = min(unevenness, least_bend), step
    guess = where(abs(straightest) < STEEPEST, straightest, where(steps > 1, gentlest, 1))
    return where(abs(guess) < STEEPEST, guess, 0)
