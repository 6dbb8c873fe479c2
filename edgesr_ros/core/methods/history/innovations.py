"""Predicts each sample from the last frame's tracks. Its innovation is how far it lies off.

An innovation is a share of the depth, scaled to the noise of one frame, or a code where there is
none. The codes share its array, since a second one would double every reader's loads.
"""

import math
from typing import NamedTuple

from numba.extending import register_jitable

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.noise import Noise, same_surface, tolerance_at
from edgesr_ros.core.methods.history.odometry import Motion, reproject
from edgesr_ros.core.methods.history.tracks import (
    Layout,
    Track,
    index,
    load_track,
    store_track,
    track_mean,
)
from edgesr_ros.core.runtime.jit import inlined, kernel, single
from edgesr_ros.core.runtime.lanes import (
    LANE_NUMBERS,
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

UNKNOWN = 0  # there is no sample, or it has no past
CHANGED = 1  # its past was another surface
VANISHED = 2  # there is no sample where there always was one
# Shares of the samples. If more lie on another surface, or fewer have a past, it is another scene.
MOST_CHANGED, LEAST_MATCHED = 0.25, 0.4
_LEAST_INNOVATION = 1e-12  # keeps an exact match apart from UNKNOWN
_ROUNDER = 1.5 * 2**23  # adding this to a float32 rounds it to a whole number


class Prediction(NamedTuple):
    """The last frame's tracks, and how to read them now."""

    layout: Layout
    tracks: Floats
    motion: Motion
    noise: Noise
    noisier: float  # this frame's noise over the last one's
    turns_over: bool  # whether the newer part becomes the older one
    fade: float  # the weight that is left to the older part
    reliable: float  # a track with a streak this long is not one that blinks
    holds: bool  # whether a hole keeps its track


@register_jitable
def has_past(innovation: Lanes) -> Lanes:
    return (innovation != single(UNKNOWN)) & (innovation < single(CHANGED))


@parallel
def predict_row(
    row: int, layout: Layout, inverse: Floats, past: Prediction, tracks: Floats, innovations: Floats
) -> None:
    for column in range(0, layout.columns, LANES):
        at = index(layout, row, column)
        w = load(inverse, (at,))
        track, had_past = _reprojected(past, row, column, w)
        innovation = where(had_past, CHANGED, UNKNOWN)
        if past.holds and any_lane(w == 0):
            # A hole keeps its own track. Fed by its neighbours', it would never end.
            last = load_track(past.tracks, at)
            track = _added(track, last, where(w == 0, 1, 0))
            innovation = where((w == 0) & (last.streak >= past.reliable), VANISHED, innovation)
        track = _aged(track, past)
        mean, frames = track_mean(track, past.fade)
        residual = (1 - mean / w) * math.sqrt(frames / (frames + 1)) + _LEAST_INNOVATION
        store(innovations, (at,), where((w > 0) & (frames > 0), residual, innovation))
        store_track(tracks, at, track)


@kernel
def is_cut(w: Floats, innovations: Floats) -> bool:
    measured = changed = matched = 0
    for n in range(len(w)):
        measured += w[n] > 0
        changed += innovations[n] == single(CHANGED)
        matched += has_past(innovations[n])
    return changed > MOST_CHANGED * (changed + matched) or matched < LEAST_MATCHED * measured


@inlined
def _reprojected(past: Prediction, row: int, column: int, w: Lanes) -> tuple[Track, Lanes]:
    """Interpolates among those of the four tracks around that lie on the sample's own surface."""
    layout, motion, columns = past.layout, past.motion, load(LANE_NUMBERS, (0,)) + column
    across, down, growth = reproject(motion.matrix, columns, spread(row), w)
    left, up = (across - 0.5 + _ROUNDER) - _ROUNDER, (down - 0.5 + _ROUNDER) - _ROUNDER
    is_inside = (columns + left >= -1) & (columns + left < layout.columns)
    waiting = (w > 0) & is_inside & (up >= -1 - row) & (up < layout.rows - row)
    offsets, tolerance = fma(up, layout.stride, left), tolerance_at(past.noise, w)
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
                past.tracks, index(layout, row + below, column + beside) + int(offset)
            )
            share = (1 - abs(across - left - beside)) * (1 - abs(down - up - below))
            share = where(these & (last.newer > 0), share, 0)
            covered += share
            share = where(same_surface(last.newer * growth, w, tolerance), share, 0)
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
def _aged(track: Track, past: Prediction) -> Track:
    """Its frames are counted in this frame's variance, so a noisy one weighs little."""
    worth = past.noisier * past.noisier
    newer_frames, drift = worth * track.newer_frames, past.noisier * track.drift
    if past.turns_over:
        return Track(track.newer, track.newer, spread(0), newer_frames, drift, track.streak)
    older_frames = worth * track.older_frames
    return Track(track.newer, track.older, newer_frames, older_frames, drift, track.streak)
