"""What is remembered of each sample's surface.

Its mean is kept in two parts, each of half the `history`. The older fades out while the newer
fills, so that a frame's weight ends altogether, as it would not in a running mean.
"""

from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.runtime.jit import inlined
from edgesr_ros.core.runtime.lanes import LANES, Lanes, load, store

RIM = 2  # empty samples around the image, so that a window needs no tests


class Track(NamedTuple):
    """Of sixteen samples. Means are of inverse depth; one without frames copies the other."""

    newer: Lanes  # 0 where there is no track
    older: Lanes
    newer_frames: Lanes
    older_frames: Lanes
    drift: Lanes  # the recent mean of its innovations, which noise keeps near 0
    streak: Lanes  # frames in a row that measured this surface


class Layout(NamedTuple):
    """Where samples lie in the flat, rimmed arrays of this package."""

    rows: int
    columns: int
    stride: int

    @classmethod
    def of(cls, shape: tuple[int, ...]) -> "Layout":
        return cls(shape[0], shape[1], -(-shape[1] // LANES) * LANES + LANES)

    def layers(self, count: int) -> Floats:
        """Only the rim is cleared: each row is to be written, in whole lanes."""
        layers = np.empty((count, self.rows + 2 * RIM + 1, self.stride), np.float32)
        layers[:, : RIM + 1] = layers[:, -RIM:] = layers[:, :, -LANES:] = 0
        return layers.reshape(count, -1)

    def image(self, layer: Array) -> Array:
        return layer.reshape(-1, self.stride)[RIM + 1 :][: self.rows, : self.columns]


def first_tracks(w: Floats) -> Floats:
    once = (w > 0).astype(np.float32)
    return np.stack(Track(w, w, once, np.zeros_like(w), np.zeros_like(w), once))


@inlined
def index(layout: Layout, row: int, column: int) -> int:
    return (row + RIM + 1) * layout.stride + column


@inlined
def load_track(tracks: Floats, at: int) -> Track:
    return Track(
        *(load(tracks, (0, at)), load(tracks, (1, at)), load(tracks, (2, at))),
        *(load(tracks, (3, at)), load(tracks, (4, at)), load(tracks, (5, at))),
    )


@inlined
def store_track(tracks: Floats, at: int, track: Track) -> None:
    for layer in range(len(track)):
        store(tracks, (layer, at), track[layer])


@inlined
def track_mean(track: Track, fade: float) -> tuple[Lanes, Lanes]:
    """The mean, and how many frames it is worth."""
    older = fade * track.older_frames
    frames = track.newer_frames + older
    return track.newer + (track.older - track.newer) * (older / max(frames, 1e-6)), frames
