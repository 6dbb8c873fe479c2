"""One frame of a stream: follow the motion, recall the tracks, measure the noise, and fuse."""

import math
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.geometry.exactness import EXACT, mean_bend
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.history.fusion import Comparison, fuse_row
from edgesr_ros.core.methods.history.motion import TERMS, sensor_pinhole
from edgesr_ros.core.methods.history.noise import UNKNOWN_NOISE, Noise, measure_noise
from edgesr_ros.core.methods.history.placing import inverse_depth, placed
from edgesr_ros.core.methods.history.pyramid import Pyramid, block_side, build_pyramid
from edgesr_ros.core.methods.history.recall import Source, is_cut, recall_row
from edgesr_ros.core.methods.history.tracking import find_motion
from edgesr_ros.core.methods.history.tracks import Grid, Track, first_tracks
from edgesr_ros.core.runtime.jit import single

STEADY_STREAK = 8  # frames; a sample that blinks rarely lasts so long
HOLDING_SPEED = 0.6  # samples per frame; any faster, a dropout on an outline does not stay put
# Each move blurs a track and misplaces it a little, so it is worth at most this many frames, plus
# those in which the image moves by one sample.
FRAMES_IN_MOTION = 2
PACE_RATE = 0.3  # the weight of the latest speed, so that one false alarm is no motion
WAVY = 0.28  # `Noise.shared`, which is 0.2 for white noise
SAME_NOISE = 1.3  # the factor by which a frame's noise may seem to vary with its scene
SETTLING_FRAMES = 3  # after a motion, before the camera counts as standing
SAME_SPACING = 0.05  # how far a sparse image's may seem to vary, as a share of it


class History(NamedTuple):
    """The last frame, with all that it knew of those before. It is never changed in place."""

    samples: Samples  # as fused
    tracks: Floats
    pyramid: Pyramid
    starts: tuple[float, float]  # the first stamps of the tracks' older and newer part
    bend: float  # a measure of the frame's own noise
    frames: int = 1  # since the start or the last cut
    noise: Noise | None = None
    twist: Array = np.zeros(TERMS)  # as fitted to the last motion
    pace: float = 0.0  # the recent speed, in samples per frame
    moved_at: int = -SETTLING_FRAMES  # the last frame with a motion

    @property
    def has_waves(self) -> bool:
        return bool(self.noise and self.noise.roughness and self.noise.shared > WAVY)

    @property
    def is_moving(self) -> bool:
        return self.moved_at == self.frames

    @property
    def is_still(self) -> bool:
        return self.frames > 1 and self.frames - self.moved_at >= SETTLING_FRAMES

    @property
    def grid(self) -> Grid:
        return Grid.of(self.samples.z.shape)

    @property
    def streaks(self) -> Floats:
        """For how many frames in a row each sample's surface has been measured. Padded."""
        return self.grid.rows_of(Track(*self.tracks).streak)


def fuse_with_history(
    samples: Samples, stamp: float | None, past: History | None, seconds: float
) -> tuple[Samples, History | None]:
    """The samples with less noise and fewer dropouts; the very same where there is no past."""
    if stamp is None or not seconds:
        return samples, None
    grid = Grid.of(samples.z.shape)
    if past and not (stamp - past.starts[1] < seconds and _is_same_sensor(samples, past.samples)):
        past = None
    w = inverse_depth(grid, samples.z)
    side = past.pyramid.side if past else block_side(samples.z.size)
    # Nothing is fused yet, so the values also tell which samples were measured.
    pyramid = build_pyramid(grid.rows_of(w), grid.rows_of(w), samples.z.shape, side)
    history = past and _continued(past, samples, w, pyramid, stamp, seconds)
    if history is None:
        history = History(samples, first_tracks(w), pyramid, (stamp, stamp), _bend(samples))
    return history.samples, history


def _continued(
    past: History, samples: Samples, w: Floats, pyramid: Pyramid, stamp: float, seconds: float
) -> History | None:
    """None after a cut."""
    grid = Grid.of(samples.z.shape)
    lens = sensor_pinhole(samples)
    motion, twist = find_motion(pyramid, past.pyramid, lens, past.twist, past.is_moving)
    if motion is None:
        return None
    turns_over = stamp - past.starts[1] >= seconds / 2
    starts = (past.starts[1], stamp) if turns_over else past.starts
    # Cameras that switch their emitter or exposure by turns have good frames and bad ones.
    bend = _bend(samples)
    bend = bend if abs(math.log(bend / past.bend)) > math.log(SAME_NOISE) else past.bend
    expected = past.noise and past.noise.times(bend / past.bend)
    source = Source(
        grid=past.grid,
        tracks=past.tracks,
        motion=motion,
        noise=expected or UNKNOWN_NOISE,
        noisier=single(bend / past.bend),
        turns_over=turns_over,
        fade=single(min(max(2 - 2 * (stamp - starts[0]) / seconds, 0), 1)),
        steady=single(min(past.frames, STEADY_STREAK)),
        holds=motion.speed < HOLDING_SPEED and grid == past.grid,
    )
    tracks, (surprises, fused) = grid.layers(len(Track._fields)), grid.layers(2)
    recall_row(grid.rows, grid, w, source, tracks, surprises)
    noise = measure_noise(grid, w, surprises, expected, not motion.speed)
    if noise is None or is_cut(w, surprises):
        return None
    most_frames = single(FRAMES_IN_MOTION + (1 / motion.speed if motion.speed else math.inf))
    comparison = Comparison(grid, w, surprises, noise, source.fade, most_frames)
    fuse_row(grid.rows, comparison, tracks, fused)
    # The later stages keep one frame's tolerances, as new samples and those on rims have no past.
    samples = placed(grid, fused, samples, past.samples)._replace(noise=float(noise.roughness))
    pyramid = build_pyramid(grid.rows_of(fused), grid.rows_of(w), samples.z.shape, pyramid.side)
    pace = past.pace + PACE_RATE * (motion.speed - past.pace)
    frames = past.frames + 1
    moved_at = frames if motion.speed else past.moved_at
    return History(samples, tracks, pyramid, starts, bend, frames, noise, twist, pace, moved_at)


def _bend(samples: Samples) -> float:
    return float(np.fmax(mean_bend(samples.z), EXACT))


def _is_same_sensor(samples: Samples, last: Samples) -> bool:
    return abs(samples.spacing / last.spacing - 1) < SAME_SPACING
