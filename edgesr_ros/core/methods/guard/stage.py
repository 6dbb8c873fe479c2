"""The one check on the repair and the surface model: an object may be trimmed, but not erased."""

import math
from statistics import median

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.geometry.noise import residual_noise
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.geometry.window import Window
from edgesr_ros.core.methods.edges.stage import Refined
from edgesr_ros.core.methods.guard.retreats import MOST_FATTENING, Retreats, measure_retreats
from edgesr_ros.core.methods.guard.strays import find_strays, is_isolated
from edgesr_ros.core.methods.history.stage import History
from edgesr_ros.core.methods.repair.candidates import STOPS
from edgesr_ros.core.methods.surfaces.stage import Fitted
from edgesr_ros.core.runtime.jit import kernel, single
from edgesr_ros.core.runtime.lanes import (
    LANES,
    Lanes,
    any_lane,
    first_lane,
    load_row,
    where,
    without_first,
)
from edgesr_ros.core.runtime.parallel import elementwise

# The most samples by which a silhouette retreats, until more tiles show as much than one object
# could span. Until then, slim objects do not retreat at all.
UNPROVEN_FATTENING = 2
TILES = 5  # along a side of the view
LEAST_SAMPLES, LEAST_TILES = 4, 3  # that must show a retreat: in one tile, and in the view
FATTENING_RATE = 0.1  # the weight of a stream's latest frame
LEFT_NOISE = 0.2  # the share of the farthest samples' noise that the fit leaves
OVERSHOOT = 1.25  # times the farthest depth measured within a repair's reach
RESTORED_CONFIDENCE, STRAY_CONFIDENCE = 0.3, 0.2


def guard_samples(
    color: Bytes,
    measured: Samples,
    fitted: Fitted,
    history: History | None,
    fattening: float | None,
    window: Window = (slice(None), slice(None)),
) -> tuple[Refined, float | None]:
    """A silhouette retreats by what this camera fattens elsewhere. The rest stays as measured.

    The fattening is in samples, and None until the camera has shown a silhouette. `window` is the
    part of the history that the samples are.
    """
    fitted = fitted._replace(z=_without_overshoot(fitted.z, measured.z))
    noise = residual_noise(measured.z, fitted.z)
    retreats = measure_retreats(color, measured, fitted.z, noise)
    if (shown := _fattening_shown(retreats)) is not None:
        fattening = shown if fattening is None else fattening + FATTENING_RATE * (shown - fattening)
    allowed = round(max(fattening or 0, shown or 0))  # a stream allows what its frame alone would
    retreat = retreats.any_body if allowed > UNPROVEN_FATTENING else retreats.wide_body

    # Among other samples, the edge network judges a stray by the colour.
    is_stray = (
        find_strays(measured) & ~history.is_steady[window] if history else find_strays(measured)
    )
    z, confidence = _overruled(
        *fitted, measured.z, retreat, allowed, is_stray, is_isolated(measured.z)
    )
    # A sample that is new to a stream has all of one frame's waves.
    frame_noise = history.noise.own if history and history.noise and history.has_waves else noise
    farthest = np.fmax.reduce(z, None, initial=0)
    left = LEFT_NOISE * max(noise.at(farthest), frame_noise.at(farthest))
    samples = measured._replace(z=z, noise=single(max(measured.noise, left)))
    return Refined(samples, confidence, ~is_stray), fattening


def _without_overshoot(z: Floats, measured: Floats) -> Floats:
    """A plane in inverse depth may run off to infinity. Its samples then count as dropped."""
    window = np.ones((2 * STOPS.max() + 1,) * 2, np.uint8)
    farthest = cv2.dilate(cv2.patchNaNs(measured.copy()), window)
    return np.where(z > OVERSHOOT * farthest, np.float32(np.nan), z)


@elementwise(np.float32, np.float32)
def _overruled(
    z: Lanes,
    confidence: Lanes,
    measured: Lanes,
    retreat: Lanes,
    allowed: int,
    is_stray: Lanes,
    is_alone: Lanes,
) -> Lanes:
    z = where(is_stray & is_alone, math.nan, where(retreat > allowed, measured, z))
    confidence = where(retreat > allowed, RESTORED_CONFIDENCE, confidence)
    # A hole has no place in the image, and must cap no pixel.
    return z, where(z > 0, where(is_stray, STRAY_CONFIDENCE, confidence), 1)


@kernel
def _count_retreats(retreats: Retreats) -> Array:
    """Of the silhouettes' samples, by tile and by depth."""
    height, width = retreats.is_silhouette.shape
    counts = np.zeros((TILES**2, MOST_FATTENING + 1), np.int64)
    for i in range(height):
        for first in range(0, width, LANES):
            flags = load_row(retreats.is_silhouette, (i, first))
            while any_lane(flags):
                j, flags = first + first_lane(flags), without_first(flags)
                tile, depth = (
                    i * TILES // height * TILES + j * TILES // width,
                    retreats.wide_body[i, j],
                )
                counts[tile, depth if 0 < depth <= MOST_FATTENING else 0] += 1
    return counts


def _fattening_shown(retreats: Retreats) -> float | None:
    """From each tile's deepest retreat. None without a silhouette."""
    counts = _count_retreats(retreats)
    reached = np.sum(counts[:, ::-1].cumsum(1) >= LEAST_SAMPLES, axis=1) - 1
    if not (reached := reached[reached >= 0]).size:
        return None
    if np.sum(reached >= UNPROVEN_FATTENING) > 2 * TILES:
        return float(np.sort(reached)[-LEAST_TILES])
    return min(float(median(reached.tolist())), UNPROVEN_FATTENING)
