"""Finds the true samples of a sparse depth image, such as depth_image_proc's register makes.

Only regular gaps make an image sparse. A dense camera's holes are irregular, and stay holes. So
do the gaps between the bars of a railing.
"""

from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Floats, Mask
from edgesr_ros.core.geometry.holes import count_neighbours
from edgesr_ros.core.geometry.zbuffer import z_buffer
from edgesr_ros.core.runtime.jit import kernel

MAX_RATIO = 16  # output pixels per sample that the methods take
WIDEST_SPACING = 1.1 * MAX_RATIO  # a nominal 16 may come out a little over
WIDEST_GAP = 18  # pixels; a little over that
LEAST_SAMPLES = 24  # fewer show no pattern
PROBES = 2000  # about how many samples' gaps are measured
USUAL_SHARE = 0.5  # of the gaps must be the usual one; the rest may span dropped samples
REGULAR_SHARE = 0.58  # must be about that; samples at random reach 0.53
SHORT_SHARE = 0.1  # of them may be shorter, where parallax pushes two surfaces together
CLOSE_SHARE = 0.96  # of gaps under 3 pixels must be so, as random dropouts make many such
LEAST_PITCH = 1.3  # below it the holes are single pixels, which the methods bridge
GAP_SPREAD = 0.15  # how far a lens may stretch the usual gap, as a share of it
WIDEST_CRACK = 2.2  # pixels; lines of samples that lie farther apart may be bars
JUMP, LEAST_JUMPS = 1.15, 3  # each way along such lines, for them to be scan lines


class Lattice(NamedTuple):
    pixels: Array  # per node, the flat index of its sample in the depth image, or -1
    pitch: tuple[float, float]  # depth pixels from one node to the next, down and across

    def pick(self, image: Floats) -> Floats:
        """The image at each node's sample, or NaN."""
        return np.where(self.pixels < 0, np.float32(np.nan), image.ravel()[self.pixels])


def find_lattice(depth: Floats, spacing: float = 1.0) -> Lattice | None:
    """None for a dense image. Its pixels lie `spacing` apart in the output."""
    known = depth > 0
    count = int(np.count_nonzero(known))
    flat = known.ravel()
    touching = known[1:] & known[:-1], flat[1:] & flat[:-1]
    if count < LEAST_SAMPLES or min(map(np.count_nonzero, touching)) > count / 2:
        return None
    rows, columns = np.divmod(pixels := np.flatnonzero(known), known.shape[1])
    probes = np.random.default_rng(0).choice(count, min(count, PROBES), replace=False)
    down = _usual_gap(_gaps(known.T.copy(), columns[probes], rows[probes]))
    across = _usual_gap(_gaps(known, rows[probes], columns[probes]))
    if not (down and across) or not LEAST_PITCH <= max(down, across) <= WIDEST_SPACING / spacing:
        return None
    x, y = _nodes(columns, across), _nodes(rows, down)
    # Of two samples on one node the nearer stays, so that no obstacle is lost.
    nearest = z_buffer(x, y, depth[known], (y.max() + 1, x.max() + 1)).point
    lattice = Lattice(np.where(nearest < 0, -1, pixels[nearest]), (down, across))
    return None if _are_bars(depth, lattice) else lattice


def _are_bars(depth: Floats, lattice: Lattice) -> bool:
    """Whether the samples form lines. Scan lines do too, but they jump onto objects and off."""
    touching = count_neighbours(depth)[depth > 0] > 0
    if max(lattice.pitch) < WIDEST_CRACK or touching.mean() < USUAL_SHARE:
        return False
    if min(lattice.pitch) > WIDEST_CRACK:  # they run aslant
        return True
    logs = np.log(np.nan_to_num(lattice.pick(depth), nan=np.inf))
    with np.errstate(invalid="ignore"):
        steps = np.diff(cv2.medianBlur(logs, 3), axis=int(np.argmin(lattice.pitch)))
    jumps = steps[np.isfinite(steps) & (np.abs(steps) > np.log(JUMP))]
    return bool(min(np.sum(jumps > 0), np.sum(jumps < 0)) < LEAST_JUMPS)


def _usual_gap(gaps: Array) -> float:
    """0 if there is none. A gap of 4.3 pixels shows as 4s and 5s."""
    gaps = gaps[gaps > 0]
    if len(gaps) < LEAST_SAMPLES / 2:
        return 0
    shares = np.bincount(gaps, minlength=WIDEST_GAP + 2) / len(gaps)
    if shares[1] > SHORT_SHARE:
        if shares[1] + shares[2] > CLOSE_SHARE:
            return float(gaps[gaps <= 2].mean())
        return 1 if shares[1] > USUAL_SHARE else 0
    commonest = int(shares.argmax())
    spread = max(GAP_SPREAD * commonest, 1)
    usual = gaps[np.abs(gaps - commonest) <= spread]
    is_short = gaps < usual.mean() - spread
    is_regular = len(usual) > REGULAR_SHARE * len(gaps) and is_short.mean() < SHORT_SHARE
    return float(usual.mean()) if is_regular else 0


def _nodes(places: Array, pitch: float) -> Array:
    """Each place's node along one axis, with the borders between nodes where samples are fewest."""
    counts = np.bincount(places)
    turns = np.exp(2j * np.pi * np.arange(len(counts)) / pitch)
    phase = np.angle((counts * turns).sum()) / (2 * np.pi)
    return np.floor(places / pitch - phase + 1.5).astype(np.int64)


@kernel
def _gaps(known: Mask, rows: Array, columns: Array) -> Array:
    """Pixels to the next sample on the right, in a wedge that allows for roll; 0 if none."""
    gaps = np.zeros(len(rows), np.int64)
    for n in range(len(rows)):
        for gap in range(1, min(WIDEST_GAP + 1, known.shape[1] - columns[n])):
            top, bottom = max(rows[n] - gap // 2, 0), rows[n] + gap // 2 + 1
            if known[top:bottom, columns[n] + gap].any():
                gaps[n] = gap
                break
    return gaps
