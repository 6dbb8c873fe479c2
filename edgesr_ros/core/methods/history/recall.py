"""Finds each sample's track in the last frame, and how far the sample surprises it."""

import math
from typing import NamedTuple

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.methods.history.motion import Motion, reproject
from edgesr_ros.core.methods.history.noise import Noise, deviation
from edgesr_ros.core.methods.history.surprises import CHANGED, UNKNOWN, VANISHED, has_past
from edgesr_ros.core.methods.history.tracks import (
    LANE_NUMBERS,
    Grid,
    Track,
    index,
    load_track,
    store_track,
    weighed,
)
from edgesr_ros.core.runtime.jit import inlined, kernel, single
from edgesr_ros.core.runtime.lanes import (
    LANES,
    Lanes,
    any_lane,
    fma,
    greatest,
    load,
    spread,
    store,
    where,
)
from edgesr_ros.core.runtime.parallel import parallel

# A track this far from a sample is another surface's: a share of the depth, or deviations if more.
OTHER_SURFACE, OTHER_SURFACE_NOISES = 0.03, 4.5
# Shares of the samples. If more lie on another surface, or fewer have a past, it is another scene.
MOST_CHANGED, LEAST_RECALLED = 0.25, 0.4
_LEAST_SURPRISE = 1e-12  # keeps an exact match apart from UNKNOWN
_ROUNDER = 1.5 * 2**23  # adding this to a float32 rounds it to a whole number


class Source(NamedTuple):
    """The last frame's tracks, and how to read them now."""

    grid: Grid
    tracks: Floats
    motion: Motion
    noise: Noise
    noisier: float  # this frame's noise over the last one's
    turns_over: bool  # whether the newer part becomes the older one
    fade: float  # the weight that is left to the older part
    steady: float  # a track with a streak this long is not one that blinks
    holds: bool  # whether a hole keeps its track


@inlined
def same_surface(noise: Noise, w: Lanes) -> Lanes:
    """How far from `w` its surface may be measured."""
    return w * max(OTHER_SURFACE_NOISES * deviation(noise, w), OTHER_SURFACE)


@parallel
def recall_row(
    row: int, grid: Grid, inverse: Floats, source: Source, tracks: Floats, surprises: Floats
) -> None:
    for column in range(0, grid.columns, LANES):
        at = index(grid, row, column)
        w = load(inverse, (at,))
        track, had_past = _followed(source, row, column, w)
        surprise = where(had_past, CHANGED, UNKNOWN)
        if source.holds and any_lane(w == 0):
            # A hole keeps its own track. Fed by its neighbours', it would never end.
            last = load_track(source.tracks, at)
            track = _added(track, last, where(w == 0, 1, 0))
            surprise = where((w == 0) & (last.streak >= source.steady), VANISHED, surprise)
        track = _aged(track, source)
        mean, frames = weighed(track, source.fade)
        misfit = (1 - mean / w) * math.sqrt(frames / (frames + 1)) + _LEAST_SURPRISE
        store(surprises, (at,), where((w > 0) & (frames > 0), misfit, surprise))
        store_track(tracks, at, track)


@kernel
def is_cut(w: Floats, surprises: Floats) -> bool:
    measured = changed = recalled = 0
    for n in range(len(w)):
        measured += w[n] > 0
        changed += surprises[n] == single(CHANGED)
        recalled += has_past(surprises[n])
    return changed > MOST_CHANGED * (changed + recalled) or recalled < LEAST_RECALLED * measured


@inlined
def _followed(source: Source, row: int, column: int, w: Lanes) -> tuple[Track, Lanes]:
    """Interpolates among those of the four tracks around that lie on the sample's own surface."""
    grid, motion, columns = source.grid, source.motion, load(LANE_NUMBERS, (0,)) + column
    across, down, growth = reproject(motion.matrix, columns, spread(row), w)
    left, up = (across - 0.5 + _ROUNDER) - _ROUNDER, (down - 0.5 + _ROUNDER) - _ROUNDER
    is_inside = (columns + left >= -1) & (columns + left < grid.columns)
    waiting = (w > 0) & is_inside & (up >= -1 - row) & (up < grid.rows - row)
    offsets, tolerance = fma(up, grid.stride, left), same_surface(source.noise, w)
    covered = matched = streak = zero = spread(0)
    total = Track(zero, zero, zero, zero, zero, zero)
    # Neighbours mostly move by the same whole number of samples, so they are loaded together.
    while any_lane(waiting):
        offset = greatest(where(waiting, offsets, -math.inf))
        these = waiting & (offsets == offset)
        waiting = waiting & ~these
        for corner in range(4 if motion.speed else 1):
            below, beside = corner >> 1, corner & 1
            last = load_track(
                source.tracks, index(grid, row + below, column + beside) + int(offset)
            )
            share = (1 - abs(across - left - beside)) * (1 - abs(down - up - below))
            share = where(these & (last.newer > 0), share, 0)
            covered += share
            share = where(abs(last.newer * growth - w) < tolerance, share, 0)
            matched, total = matched + share, _added(total, last, share)
            streak = max(streak, where(share > 0, last.streak, 0))
    # Frames are not divided by the share that matched: a track at a rim is worth less.
    per_share = 1 / max(matched, 1e-6)
    newer, older = total.newer * per_share * growth, total.older * per_share * growth
    frames = total.newer_frames, total.older_frames
    return Track(newer, older, *frames, total.drift * per_share, streak), covered > single(0.5)


@inlined
def _added(total: Track, track: Track, share: Lanes) -> Track:
    return Track(
        fma(share, track.newer, total.newer),
        fma(share, track.older, total.older),
        fma(share, track.newer_frames, total.newer_frames),
        fma(share, track.older_frames, total.older_frames),
        fma(share, track.drift, total.drift),
        total.streak,
    )


@inlined
def _aged(track: Track, source: Source) -> Track:
    """Its frames are counted in this frame's variance, so a noisy one weighs little."""
    worth = source.noisier * source.noisier
    newer_frames, drift = worth * track.newer_frames, source.noisier * track.drift
    if source.turns_over:
        return Track(track.newer, track.newer, spread(0), newer_frames, drift, track.streak)
    older_frames = worth * track.older_frames
    return Track(track.newer, track.older, newer_frames, older_frames, drift, track.streak)
