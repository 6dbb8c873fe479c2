"""The repair stage, a call per step."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats, Mask
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.repair.candidates import FAULTY
from edgesr_ros.core.methods.repair.consensus import settle_verdicts
from edgesr_ros.core.methods.repair.features import describe_samples
from edgesr_ros.core.methods.repair.grid import (
    Grid,
    W,
    grid_of,
    inner,
    sample_channels,
    suspect_cells,
)
from edgesr_ros.core.methods.repair.obstacles import keep_obstacles
from edgesr_ros.core.methods.repair.surfaces import keep_surfaces
from edgesr_ros.core.methods.repair.verdicts import Verdicts, judge_samples

Network = Callable[[Array, Mask], Floats]  # from the features of the marked cells to their outputs

PROBE_TILES, PROBE_SIDE = 6, 16  # the part of a frame that tells its camera's kind; in cells
# The probe's mean logit from which a camera counts as not sharp. Flying pixels left on a soft one
# cost more than a needless repair.
LEAST_FAULTINESS = -1.0
# A stream that has been clearly sharp for so many frames is probed only once in as many.
CLEARLY_SHARP, PROBE_PERIOD = -2.0, 4
DENSE = 0.7  # pixels; closer samples hide much of each other's ramp, and gain even if sharp

# These bound the time. Samples SPARSE pixels apart or more are mostly a ToF camera's, whose faults
# lie close to its jumps.
MOST_CELLS, MOST_SPARSE_CELLS, SPARSE = 80_000, 16_000, 2.5
ALL_TRUSTED = np.empty((0, 0), np.float32)


class Repaired(NamedTuple):
    samples: Samples
    trust: Floats = ALL_TRUSTED  # 0 to 1 per sample
    sharp_frames: int = 0  # in a row, up to this one


def repair_samples(color: Bytes, samples: Samples, network: Network, sharp_frames: int) -> Repaired:
    """Keeps, replaces or drops each sample near a jump or a hole. None moves, and no hole fills."""
    if sharp_frames > PROBE_PERIOD and sharp_frames % PROBE_PERIOD:
        return Repaired(samples, sharp_frames=sharp_frames + 1)
    channels = sample_channels(color, samples)
    cells = suspect_cells(channels)
    if not cells.any():
        return Repaired(samples)
    logit = faultiness(channels, cells, network) if samples.spacing > DENSE else math.inf
    if logit < LEAST_FAULTINESS:
        # Without a jump, a frame shows nothing of what its camera does to one.
        is_proof = logit < CLEARLY_SHARP and suspect_cells(channels, only_worst=True).any()
        return Repaired(samples, sharp_frames=sharp_frames + 1 if is_proof else 0)
    if np.count_nonzero(cells) > (MOST_CELLS if samples.spacing < SPARSE else MOST_SPARSE_CELLS):
        cells = suspect_cells(channels, only_worst=True)
        if not cells.any():
            return Repaired(samples)
    grid = grid_of(channels, cells)
    verdicts = _lawful_verdicts(grid, network(describe_samples(grid), cells))
    rows, columns = samples.z.shape
    w, trust = (inner(x)[:rows, :columns] for x in verdicts)
    with np.errstate(divide="ignore"):
        z = np.where(w > 0, 1 / w, np.float32(np.nan))
    return Repaired(samples._replace(z=z), trust.copy())


def faultiness(channels: Floats, cells: Mask, network: Network) -> float:
    """A sharp camera has nothing to gain, and a look at a few tiles spares it the rest."""
    probe = _probe(cells)
    return float(network(describe_samples(grid_of(channels, probe)), probe)[..., FAULTY].mean())


def _lawful_verdicts(grid: Grid, outputs: Floats) -> Verdicts:
    verdicts = settle_verdicts(grid.channels, judge_samples(grid, outputs))
    return keep_obstacles(grid.channels, keep_surfaces(grid.channels[W], verdicts))


def _probe(cells: Mask) -> Mask:
    """The suspect cells of a few tiles, drawn evenly from all suspect cells."""
    suspects = np.flatnonzero(cells)
    picks = suspects[(2 * np.arange(PROBE_TILES) + 1) * len(suspects) // (2 * PROBE_TILES)]
    probe = np.zeros_like(cells)
    for centre in np.column_stack(np.unravel_index(picks, cells.shape)):
        top, left = (centre - PROBE_SIDE // 2).clip(0)
        probe[top : top + PROBE_SIDE, left : left + PROBE_SIDE] = True
    return probe & cells
