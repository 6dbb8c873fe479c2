"""The repair stage, a call per step."""

from collections.abc import Callable
from functools import partial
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
from edgesr_ros.core.methods.repair.surfaces import keep_surfaces
from edgesr_ros.core.methods.repair.verdicts import Verdicts, judge_samples

Network = Callable[[Array, Mask], Floats]  # from the features of the marked cells to their outputs

PROBE_TILES, PROBE_SIDE = 6, 16  # the part of a frame that tells its camera's kind; in cells
# The probe's mean logit from which a camera counts as not sharp. Flying pixels left on a soft one
# cost more than a needless repair.
LEAST_FAULTINESS = -1.0
# A stream changes its mind only when the mean of its latest probes is this far past that.
HYSTERESIS, REMEMBERED_PROBES = 0.75, 16
# While it is this far off, only one frame in so many is probed.
CLEAR, PROBE_PERIOD = 1.0, 4
DENSE = 0.7  # pixels; closer samples hide much of each other's ramp, and gain even if sharp

# These bound the time. Samples SPARSE pixels apart or more are mostly a ToF camera's, whose faults
# lie close to its jumps.
MOST_CELLS, MOST_SPARSE_CELLS, SPARSE = 80_000, 16_000, 2.5


class Sharpness(NamedTuple):
    """What a stream has shown of its camera's kind."""

    logit: float = 0.0  # of its not being sharp: the mean of the latest probes
    probes: int = 0
    is_sharp: bool = False
    frames: int = 0

    @property
    def is_due(self) -> bool:
        is_clear = self.probes >= PROBE_PERIOD and abs(self.logit - LEAST_FAULTINESS) > CLEAR
        return not is_clear or self.frames % PROBE_PERIOD == 0

    def after(self, logit: float) -> "Sharpness":
        mean = self.logit + (logit - self.logit) / min(self.probes + 1, REMEMBERED_PROBES)
        hysteresis = (HYSTERESIS if self.is_sharp else -HYSTERESIS) if self.probes else 0
        return Sharpness(mean, self.probes + 1, mean < LEAST_FAULTINESS + hysteresis, self.frames)


class Repaired(NamedTuple):
    samples: Samples
    trust: Floats  # 0 to 1 per sample
    sharpness: Sharpness


def repair_samples(
    color: Bytes, samples: Samples, network: Network, sharpness: Sharpness
) -> Repaired:
    """Keeps, replaces or drops each sample near a jump or a hole. None moves, and no hole fills."""
    sharpness = sharpness._replace(frames=sharpness.frames + 1)
    untouched = partial(Repaired, samples, np.ones_like(samples.z))
    if sharpness.is_sharp and not sharpness.is_due:
        return untouched(sharpness)
    channels = sample_channels(color, samples)
    cells, worst = suspect_cells(channels)
    if samples.spacing > DENSE and sharpness.is_due and cells.any():
        probed = sharpness.after(faultiness(channels, cells, network))
        if not worst.any() and not sharpness.probes:
            # Without a jump, a frame shows nothing of what its camera does to one.
            cells &= not probed.is_sharp
        elif worst.any():
            sharpness = probed
    if np.count_nonzero(cells) > (MOST_CELLS if samples.spacing < SPARSE else MOST_SPARSE_CELLS):
        cells = worst
    if sharpness.is_sharp or not cells.any():
        return untouched(sharpness)
    grid = grid_of(channels, cells)
    verdicts = _lawful_verdicts(grid, network(describe_samples(grid), cells))
    rows, columns = samples.z.shape
    w, trust = (inner(x)[:rows, :columns] for x in verdicts)
    with np.errstate(divide="ignore"):
        z = np.where(w > 0, 1 / w, np.float32(np.nan))
    return Repaired(samples._replace(z=z), trust.copy(), sharpness)


def faultiness(channels: Floats, cells: Mask, network: Network) -> float:
    """A sharp camera has nothing to gain, and a look at a few tiles spares it the rest."""
    probe = _probe(cells)
    return float(network(describe_samples(grid_of(channels, probe)), probe)[..., FAULTY].mean())


def _lawful_verdicts(grid: Grid, outputs: Floats) -> Verdicts:
    verdicts = settle_verdicts(grid.channels, judge_samples(grid, outputs))
    return keep_surfaces(grid.channels[W], verdicts)


def _probe(cells: Mask) -> Mask:
    """The suspect cells of a few tiles, drawn evenly from all suspect cells."""
    suspects = np.flatnonzero(cells)
    picks = suspects[(2 * np.arange(PROBE_TILES) + 1) * len(suspects) // (2 * PROBE_TILES)]
    probe = np.zeros_like(cells)
    for centre in np.column_stack(np.unravel_index(picks, cells.shape)):
        top, left = (centre - PROBE_SIDE // 2).clip(0)
        probe[top : top + PROBE_SIDE, left : left + PROBE_SIDE] = True
    return probe & cells
