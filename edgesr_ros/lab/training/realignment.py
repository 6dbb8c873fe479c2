"""Leaves an example's samples where `align` would, after a fault in the calibration."""

import numpy as np

from edgesr_ros.core.arrays import Bytes
from edgesr_ros.core.geometry.rigid import ROLL
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.align.motion import UNKNOWNS, moved_samples
from edgesr_ros.core.methods.align.stage import AlignmentMemory, align_samples

FAULT_PIXELS = 0, 0, 1, 4  # the deviations of a rig's shift; half of all rigs are true
FAULT_ROLL = 0.001  # radians for each of those pixels
UNNOTICED_PIXELS = 0.1, 0.1, 0.5, 0.9


def realigned(color: Bytes, samples: Samples, rng: np.random.Generator) -> Samples:
    """Where this frame alone shows too little, a stream would have the rig from earlier ones."""
    fault = np.zeros(UNKNOWNS)
    scales = 1 / samples.lens.fy, 1 / samples.lens.fx, FAULT_ROLL
    fault[: ROLL + 1] = rng.choice(FAULT_PIXELS) * rng.normal(0, scales)
    aligned, memory = align_samples(color, moved_samples(samples, fault), AlignmentMemory())
    if memory.status and memory.status.is_measured:
        return aligned
    du, dv = rng.normal(0, rng.choice(UNNOTICED_PIXELS), 2).astype(np.float32)
    return samples._replace(u=samples.u + du, v=samples.v + dv)
