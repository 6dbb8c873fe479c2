"""The one check on the repair and the surface model: an outline may retreat, but no object go."""

from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.guard.noise import local_noise
from edgesr_ros.core.methods.guard.retreats import MOST_FATTENING, Retreats, measure_retreats
from edgesr_ros.core.methods.guard.strays import find_strays, is_in_hole
from edgesr_ros.core.methods.history.stage import History
from edgesr_ros.core.methods.surfaces.stage import Fitted

LEAST_NOISE = 1e-4  # a share of the depth
# Until more tiles show this many samples than one object could span, an outline retreats by no
# more, and a slim body's does not at all.
UNPROVEN_FATTENING = 2
TILES = 5  # along a side of the view
WITNESSES, WITNESS_TILES = 4, 3  # the samples that a tile's retreat needs, and the tiles the view's
FATTENING_RATE = 0.1  # the weight of a stream's latest frame
LEFT_NOISE = 0.13  # the share of the worst noise, such as far terraces, that the fit leaves
STEADY_STREAK = 4  # frames; a lone sample that lasts so long is no stray
OVERRULED_CONFIDENCE = 0.3


class Guarded(NamedTuple):
    samples: Samples
    confidence: Floats  # 1 in a hole
    fattening: float | None  # in samples; None until the camera has shown an outline


def guard_samples(
    color: Bytes,
    measured: Samples,
    repaired: Samples,
    fitted: Fitted,
    history: History | None,
    fattening: float | None,
) -> Guarded:
    """An outline retreats by what this camera fattens elsewhere. The rest stays as measured."""
    noise = local_noise(measured.z, fitted.z)
    # Where there is no noise to remove, the fit could only do harm.
    z = np.where((repaired.z > 0) & (noise > LEAST_NOISE), fitted.z, repaired.z)
    retreats = measure_retreats(color, measured, z, noise)
    if (shown := _fattening_shown(retreats)) is not None:
        fattening = shown if fattening is None else fattening + FATTENING_RATE * (shown - fattening)
    allowed = round(max(fattening or 0, shown or 0))  # a stream allows what its frame alone would
    depths = retreats.of_any if allowed > UNPROVEN_FATTENING else retreats.of_stout
    is_overruled = depths > allowed
    z[is_overruled] = measured.z[is_overruled]

    # Among other samples, the edge network judges a stray by the colour.
    is_stray = find_strays(measured.z) & is_in_hole(measured.z)
    if history:
        is_stray &= history.streaks[: len(z), : z.shape[1]] < STEADY_STREAK
    z[is_stray] = np.nan

    confidence = np.where(is_overruled, np.float32(OVERRULED_CONFIDENCE), fitted.confidence)
    confidence[np.isnan(z)] = 1
    left = LEFT_NOISE * float(np.percentile(np.nan_to_num(noise[::4, ::4]), 99))
    return Guarded(measured._replace(z=z, noise=left), confidence, fattening)


def _fattening_shown(retreats: Retreats) -> float | None:
    """From each tile's deepest retreat. None without an outline."""
    (rows, columns), (height, width) = np.nonzero(retreats.is_outline), retreats.is_outline.shape
    tiles = rows * TILES // height * TILES + columns * TILES // width
    depths = retreats.of_stout[rows, columns]
    counts = np.zeros((TILES**2, MOST_FATTENING + 1), int)
    np.add.at(counts, (tiles, np.where(depths > MOST_FATTENING, 0, depths.clip(0))), 1)
    reached = np.sum(counts[:, ::-1].cumsum(1) >= WITNESSES, axis=1) - 1
    if not (reached := reached[reached >= 0]).size:
        return None
    if np.sum(reached >= UNPROVEN_FATTENING) > 2 * TILES:
        return float(np.sort(reached)[-WITNESS_TILES])
    return min(float(np.median(reached)), UNPROVEN_FATTENING)
