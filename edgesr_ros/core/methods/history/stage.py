"""One frame of a stream: find the motion, predict each sample, measure the noise, and fuse."""

import math
from typing import NamedTuple

from edgesr_ros.core.arrays import Floats, Mask
from edgesr_ros.core.geometry.noise import EXACT, Noise, white_noise, wide_noise
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.history.fusion import Comparison, fuse_row
from edgesr_ros.core.methods.history.innovations import Prediction, is_cut, predict_row
from edgesr_ros.core.methods.history.noise import TemporalNoise, measure_noise
from edgesr_ros.core.methods.history.odometry import Motion, Pyramid, build_pyramid, find_motion
from edgesr_ros.core.methods.history.placing import inverse_depth, placed
from edgesr_ros.core.methods.history.tracks import Layout, Track, first_tracks
from edgesr_ros.core.runtime.jit import single

STEADY_STREAK = 4  # frames; a lone sample that lasts so long is no stray
RELIABLE_STREAK = 8  # frames; a sample that blinks rarely lasts so long
HOLDING_SPEED = 0.6  # samples per frame; any faster, a dropout at an edge does not stay put
# Warping blurs a track, so in motion it counts for at most this plus 1 / speed frames.
FRAMES_IN_MOTION = 2
SPEED_RATE = 0.3  # the weight of the latest speed, so that one false alarm is no motion
WAVY = 0.28  # `TemporalNoise.shared`, which is 0.2 for white noise
FIRST_NOISE = 0.01  # assumed until two frames have been compared
SAME_NOISE = 1.3  # the factor by which a frame's noise may seem to vary with its scene
SETTLING_FRAMES = 3  # after a motion, before the camera counts as standing
SAME_SPACING = 0.05  # how far a sparse image's may seem to vary, as a share of it
EDGE_NOISE = 0.6  # the share of a frame's noise that stays at depth edges, where little is fused


class History(NamedTuple):
    """The last frame, with all that it knew of those before. It is never changed in place."""

    samples: Samples  # as fused
    tracks: Floats
    pyramid: Pyramid
    starts: tuple[float, float]  # the first stamps of the tracks' older and newer part
    frame_noise: float  # as the frame alone shows it
    frames: int = 1  # since the start or the last cut
    noise: TemporalNoise | None = None
    motion: Motion = Motion()
    speed: float = 0.0  # the recent mean, in samples per frame
    moved_at: int = -SETTLING_FRAMES  # the last frame with a motion

    @property
    def has_waves(self) -> bool:
        return bool(self.noise and self.noise.shared > WAVY)

    @property
    def is_still(self) -> bool:
        return self.frames > 1 and self.frames - self.moved_at >= SETTLING_FRAMES

    @property
    def layout(self) -> Layout:
        return Layout.of(self.samples.z.shape)

    @property
    def is_steady(self) -> Mask:
        return self.layout.image(Track(*self.tracks).streak) >= STEADY_STREAK


class _Frame(NamedTuple):
    samples: Samples
    w: Floats
    pyramid: Pyramid
    stamp: float
    noise: float


def fuse_with_history(
    samples: Samples, stamp: float | None, past: History | None, seconds: float
) -> tuple[Samples, History | None]:
    """The samples with less noise and fewer dropouts; the very same where there is no past."""
    if stamp is None or not seconds:
        return samples, None
    layout = Layout.of(samples.z.shape)
    is_same_sensor = past and abs(samples.spacing / past.samples.spacing - 1) < SAME_SPACING
    past = past if past and is_same_sensor and stamp - past.starts[1] < seconds else None
    w = inverse_depth(layout, samples.z)
    pyramid = build_pyramid(layout.image(w), samples.z > 0, past.pyramid.side if past else 0)
    frame = _Frame(samples, w, pyramid, stamp, max(wide_noise(samples.z), EXACT))
    history = past and _continued(past, frame, seconds)
    history = history or History(samples, first_tracks(w), pyramid, (stamp, stamp), frame.noise)
    return history.samples, history


def _continued(past: History, frame: _Frame, seconds: float) -> History | None:
    """None after a cut."""
    samples, w, stamp, layout = (
        frame.samples,
        frame.w,
        frame.stamp,
        Layout.of(frame.samples.z.shape),
    )
    motion = find_motion(frame.pyramid, past.pyramid, samples.sensor_lens, past.motion)
    if motion is None:
        return None
    turns_over = stamp - past.starts[1] >= seconds / 2
    starts = (past.starts[1], stamp) if turns_over else past.starts
    # Cameras that switch their emitter or exposure by turns have good frames and bad ones.
    noisier = frame.noise / past.frame_noise
    noisier = 1 if 1 / SAME_NOISE < noisier < SAME_NOISE else noisier
    expected = past.noise and past.noise._replace(own=past.noise.own.times(noisier))
    prediction = Prediction(
        layout=past.layout,
        tracks=past.tracks,
        motion=motion,
        noise=expected.own if expected else Noise(single(FIRST_NOISE)),
        noisier=single(noisier),
        turns_over=turns_over,
        fade=single(min(max(2 - 2 * (stamp - starts[0]) / seconds, 0), 1)),
        reliable=single(min(past.frames, RELIABLE_STREAK)),
        holds=motion.speed < HOLDING_SPEED and layout == past.layout,
    )
    tracks, (innovations, fused) = layout.layers(len(Track._fields)), layout.layers(2)
    predict_row(layout.rows, layout, w, prediction, tracks, innovations)
    noise = measure_noise(layout, w, innovations, expected, samples.noise if motion.speed else None)
    if noise is None or is_cut(w, innovations):
        return None
    most_frames = single(FRAMES_IN_MOTION + (1 / motion.speed if motion.speed else math.inf))
    comparison = Comparison(layout, w, innovations, noise, prediction.fade, most_frames)
    fuse_row(layout.rows, comparison, tracks, fused)
    moved = placed(layout, fused, samples, past.samples)
    return History(
        moved._replace(noise=max(white_noise(moved.z), single(EDGE_NOISE * samples.noise))),
        tracks,
        build_pyramid(layout.image(fused), samples.z > 0, frame.pyramid.side),
        starts,
        noisier * past.frame_noise,
        past.frames + 1,
        noise,
        motion,
        past.speed + SPEED_RATE * (motion.speed - past.speed),
        past.frames + 1 if motion.speed else past.moved_at,
    )
