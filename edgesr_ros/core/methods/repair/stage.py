"""The repair stage, a call per step."""

import math
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats, Mask
from edgesr_ros.core.geometry.noise import tolerance
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.edges.network import cell_network, on_cells
from edgesr_ros.core.methods.repair.candidates import OUTPUTS, SOFT_CAMERA
from edgesr_ros.core.methods.repair.consensus import despeckled
from edgesr_ros.core.methods.repair.decisions import decide_samples
from edgesr_ros.core.methods.repair.features import FEATURES, describe_samples
from edgesr_ros.core.methods.repair.grid import (
    CELL_SAMPLES,
    SampleGrid,
    grid_of,
    sample_channels,
    suspect_cells,
)
from edgesr_ros.core.networks.description import read_network
from edgesr_ros.core.networks.loader import Loader
from edgesr_ros.core.runtime.jit import single
from edgesr_ros.core.runtime.lanes import FIXED_STEP, LANES, Lanes, where
from edgesr_ros.core.runtime.parallel import elementwise

REPAIR_MODEL, WIDTH = "repair", 32
REPAIR_NETWORK = cell_network(WIDTH, FEATURES, CELL_SAMPLES**2 * OUTPUTS // LANES)
HEADROOM = 2  # by which the trunk's activations are scaled down, to fit fixed point
LEAST_RETREAT = 1.04  # the factor by which a sample must move back, to move back at all
PLANE_BEND = 0.002  # the most that an exact plane's samples bend, if rounded to millimetres

PROBE_TILES, PROBE_SIDE = 6, 16  # the part of a frame that tells its camera's kind; in cells
# The probe's mean logit from which a camera counts as not sharp. Flying pixels left on a soft one
# cost more than a needless repair.
SOFT_LOGIT = -1.0
# A stream changes its mind only when the mean of its latest probes is this far past that.
HYSTERESIS, REMEMBERED_PROBES = 0.75, 16
DENSE = 0.7  # pixels; closer samples occlude much of a ramp, so that it looks sharp
# These bound the time: for dense samples, and for those SPARSE pixels apart or more. The latter are
# mostly a ToF camera's, whose faults lie close to its jumps.
MOST_CELLS, SPARSE = {False: 80_000, True: 16_000}, 2.5
PROBE_PERIOD = 4  # frames between two probes, once there have been as many


class Sharpness(NamedTuple):
    """What a stream has shown of its camera's kind. The repair only harms a sharp camera."""

    logit: float = 0.0  # of its not being sharp: the mean of the latest probes
    probes: int = 0
    is_sharp: bool = False
    frames: int = 0

    def after(self, logit: float) -> "Sharpness":
        mean = self.logit + (logit - self.logit) / min(self.probes + 1, REMEMBERED_PROBES)
        hysteresis = (HYSTERESIS if self.is_sharp else -HYSTERESIS) if self.probes else 0
        return Sharpness(mean, self.probes + 1, mean < SOFT_LOGIT + hysteresis, self.frames)


class Repaired(NamedTuple):
    samples: Samples
    trust: Floats  # 0 to 1 per sample
    sharpness: Sharpness


class RepairStage:
    def __init__(self, path: str | Path, loader: Loader) -> None:
        _, weights = read_network(REPAIR_MODEL, path, REPAIR_NETWORK)
        for name, values in weights.items():
            if name.startswith("stem") or (name.startswith("trunk") and name.endswith("bias")):
                values /= HEADROOM
        weights["head.0.weight"][:, :WIDTH] *= HEADROOM
        self._network = on_cells(loader.load(REPAIR_NETWORK, weights))

    def repair(self, color: Bytes, samples: Samples, sharpness: Sharpness) -> Repaired:
        """Keeps, replaces or drops each sample near a jump or a hole. No hole is filled.

        A frame without a jump has nothing to repair, and shows nothing of its camera's kind.
        """
        sharpness = sharpness._replace(frames=sharpness.frames + 1)
        is_due = sharpness.probes < PROBE_PERIOD or sharpness.frames % PROBE_PERIOD == 0
        if samples.is_multizone or (sharpness.is_sharp and not is_due):
            return Repaired(samples, np.ones_like(samples.z), sharpness)
        channels = sample_channels(color, samples)
        cells, has_jump = suspect_cells(channels, MOST_CELLS[samples.spacing >= SPARSE])
        if is_due and has_jump and samples.spacing > DENSE:
            outputs = self._infer(grid_of(channels, _probe(cells)))
            logit = outputs[..., SOFT_CAMERA].mean() * (
                FIXED_STEP if outputs.dtype == np.int16 else 1
            )
            sharpness = sharpness.after(float(logit))
        if sharpness.is_sharp or not has_jump:
            return Repaired(samples, np.ones_like(samples.z), sharpness)
        grid, share = grid_of(channels, cells), tolerance(samples.noise)
        decided = despeckled(channels, decide_samples(grid, self._infer(grid), share), share)
        z, trust = _as_depth(samples.z, *decided, single(1 if samples.is_exact else LEAST_RETREAT))
        z = np.where(_on_exact_plane(samples), samples.z, z) if samples.is_exact else z
        return Repaired(samples._replace(z=z), trust, sharpness)

    def _infer(self, grid: SampleGrid) -> Array:
        return self._network(describe_samples(grid), grid.slots >= 0)()


@elementwise(np.float32, np.float32)
def _as_depth(measured: Lanes, w: Lanes, trust: Lanes, least_retreat: float) -> Lanes:
    """Small steps back would wear down low relief, unseen by the guard."""
    z = where(w > 0, 1 / w, math.nan)
    return where((z > measured) & (z < least_retreat * measured), measured, z), trust


def _on_exact_plane(samples: Samples) -> Mask:
    """Such a plane stays exact. It is wider than any step that a camera smears."""
    bends = np.abs(cv2.Laplacian(1 / samples.z, -1, borderType=cv2.BORDER_REPLICATE)) * samples.z
    inside = cv2.erode((bends < PLANE_BEND).view(np.uint8), np.ones((5, 5), np.uint8))
    return cv2.dilate(inside, np.ones((7, 7), np.uint8)) > 0


def _probe(cells: Mask) -> Mask:
    """The suspect cells of a few tiles, drawn evenly from all suspect cells."""
    suspects = np.flatnonzero(cells)
    picks = suspects[(2 * np.arange(PROBE_TILES) + 1) * len(suspects) // (2 * PROBE_TILES)]
    probe = np.zeros_like(cells)
    for centre in picks.tolist():
        top, left = (max(n - PROBE_SIDE // 2, 0) for n in divmod(centre, cells.shape[1]))
        probe[top : top + PROBE_SIDE, left : left + PROBE_SIDE] = True
    return probe & cells
