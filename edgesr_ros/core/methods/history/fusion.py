"""Decides how much of its past each sample keeps, and whether a dropout is bridged.

The past counts only while it differs from the frame by no more than noise would.
"""

import math
from typing import NamedTuple

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.noise import noise_at, tolerance_at
from edgesr_ros.core.methods.history.innovations import CHANGED, has_past
from edgesr_ros.core.methods.history.noise import TemporalNoise
from edgesr_ros.core.methods.history.tracks import (
    RIM,
    Layout,
    Track,
    index,
    load_track,
    store_track,
    track_mean,
)
from edgesr_ros.core.runtime.jit import inlined
from edgesr_ros.core.runtime.lanes import LANES, Lanes, any_lane, fma, load, spread, store, where
from edgesr_ros.core.runtime.parallel import parallel

DOUBTFUL, SURE = 2.8, 4.0  # deviations, between which the past loses its weight
NOISIEST_PATCH = 2  # times the frame's noise, as on a dark surface
DRIFT_RATE = 0.3  # the weight of the latest innovation
# The noise left in the drift's moving average, lowered as a false alarm costs less than a lag.
DRIFT_NOISE = 0.75 * math.sqrt(DRIFT_RATE / (2 - DRIFT_RATE))
LONGEST_STREAK = 100
# A dropout is bridged if, in its window, this many samples are as before and at most that many not.
LEAST_INLIERS, MOST_CHANGES = 6, 3


class Comparison(NamedTuple):
    """This frame beside its past."""

    layout: Layout
    w: Floats
    innovations: Floats
    noise: TemporalNoise
    fade: float
    most_frames: float  # that a track may be worth


class _Neighbours(NamedTuple):
    inliers: Lanes  # samples on the same surface as before
    changes: Lanes
    mean: Lanes  # of the inliers' innovations
    scatter: Lanes  # and their deviation about it


@parallel
def fuse_row(row: int, frame: Comparison, tracks: Floats, fused: Floats) -> None:
    """Adds the frame to the tracks, and writes their means."""
    for column in range(0, frame.layout.columns, LANES):
        at = index(frame.layout, row, column)
        w, track, window = load(frame.w, (at,)), load_track(tracks, at), _window(frame, at)
        innovation = load(frame.innovations, (at,))
        innovation = where(has_past(innovation), innovation, 0)
        drift = fma(innovation - track.drift, DRIFT_RATE, track.drift)
        trust = _past_weight(frame.noise, w, innovation, drift, window)
        mean, frames = track_mean(track, frame.fade)
        # Trust scales the past's share of the mean, not its count, which may be large.
        kept = where(w > 0, min(frame.most_frames / frames, trust / fma(frames, 1 - trust, 1)), 0)
        if any_lane((w == 0) & (frames > 0)):
            kept = where((w == 0) & (frames > 0) & _is_dropout(frame, at, mean, window), 1, kept)
        track = _extended(track, kept, w, where(w > 0, drift, track.drift * kept))
        store_track(tracks, at, track)
        store(fused, (at,), track_mean(track, frame.fade)[0])


@inlined
def _window(frame: Comparison, at: int) -> _Neighbours:
    inliers = changes = total = squares = spread(0)
    for down in range(-RIM, RIM + 1):
        for across in range(-RIM, RIM + 1):
            innovation = load(frame.innovations, (at + down * frame.layout.stride + across,))
            changes += where(innovation >= CHANGED, 1, 0)
            inliers += where(has_past(innovation), 1, 0)
            innovation = where(has_past(innovation), innovation, 0)
            total, squares = total + innovation, fma(innovation, innovation, squares)
    per_inlier = 1 / max(inliers, 1)
    mean = total * per_inlier
    return _Neighbours(
        inliers, changes, mean, math.sqrt(max(squares * per_inlier - mean * mean, 0))
    )


@inlined
def _past_weight(
    noise: TemporalNoise, w: Lanes, innovation: Lanes, drift: Lanes, window: _Neighbours
) -> Lanes:
    """0 to 1. A sample shows a large change, its window a slight one, and its drift a slow one."""
    usual = noise_at(noise.own, w)
    # Where neighbours share their noise, a scatter among them is rather the rim of a change.
    noisiest = max(NOISIEST_PATCH * (1 - noise.shared * noise.shared), 1)
    local = min(max(window.scatter, usual), noisiest * usual)
    of_mean = min(noise.shared * (2 * RIM + 1) / math.sqrt(max(window.inliers, 1)), 1)
    worst = max(max(abs(innovation), abs(drift) * (1 / DRIFT_NOISE)), abs(window.mean) / of_mean)
    return min(max((SURE - worst / local) * (1 / (SURE - DOUBTFUL)), 0), 1)


@inlined
def _is_dropout(frame: Comparison, at: int, w: Lanes, window: _Neighbours) -> Lanes:
    """Whether all is as before around a hole, and its depth lies among its measured neighbours."""
    nearest, farthest = spread(0), spread(math.inf)
    for down in range(-1, 2):
        for across in range(-1, 2):
            other = load(frame.w, (at + down * frame.layout.stride + across,))
            nearest, farthest = (
                max(nearest, other),
                where(other > 0, min(farthest, other), farthest),
            )
    tolerance, zero = w * tolerance_at(frame.noise.own, w), spread(0)
    is_calm = (window.inliers >= LEAST_INLIERS) & (window.changes <= MOST_CHANGES)
    is_calm = is_calm & (_past_weight(frame.noise, w, zero, zero, window) > 0.5)
    return is_calm & (w < nearest + tolerance) & (w > farthest - tolerance)


@inlined
def _extended(track: Track, kept: Lanes, w: Lanes, drift: Lanes) -> Track:
    """With a share of its frames kept, and the sample `w` added unless it is a hole."""
    older_frames = kept * track.older_frames
    newer_frames = fma(kept, track.newer_frames, where(w > 0, 1, 0))
    newer = where(w > 0, w + (track.newer - w) * (1 - 1 / newer_frames), track.newer * kept)
    older = where(older_frames > 0, track.older, newer)
    streak = where(w > 0, min(track.streak + 1, LONGEST_STREAK), 0)
    return Track(newer, older, newer_frames, older_frames, drift, streak)
