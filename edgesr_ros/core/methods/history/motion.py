"""The depth camera's rigid motion between two frames, as it moves the samples on the sensor.

The sensor is taken as a pinhole. In `reproject`, plain numbers serve as well as lanes.
"""

from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.geometry.samples import Pinhole, Samples
from edgesr_ros.core.methods.align.motion import as_matrix, intrinsics
from edgesr_ros.core.runtime.jit import inlined, single
from edgesr_ros.core.runtime.lanes import Lanes

# A twist is a rotation vector and a translation in typical depths. Two more terms tilt the depth
# alone, which makes up for a focal length that is only guessed, and for the lens.
RIGID, TERMS = 6, 8


class Motion(NamedTuple):
    """From a sample of this frame to where the last one saw its surface."""

    matrix: Floats  # 4x4, from (column, row, 1, inverse depth) to the place and the gain
    speed: float  # samples per frame, RMS; 0 if the camera stands still


STILL = Motion(np.eye(4, dtype=np.float32)[[0, 1, 2, 2]], 0.0)


def sensor_pinhole(samples: Samples) -> Pinhole:
    (rows, columns), (down, across), lens = samples.z.shape, samples.pitch, samples.lens
    return Pinhole(
        lens.fx / across, lens.fy / down, (columns - 1) / 2, (rows - 1) / 2, lens.is_calibrated
    )


def reprojection(twist: Array, lens: Pinhole, typical_depth: float) -> Floats:
    if not twist.any():
        return STILL.matrix
    k, rigid = intrinsics(lens), as_matrix(twist[:RIGID])
    rows = np.vstack([k[:3] @ rigid, rigid[2] + (*twist[RIGID:], 0, 0)])
    return (rows @ np.linalg.inv(k) * (1, 1, 1, typical_depth)).astype(np.float32)


@inlined
def reproject(m: Floats, column: Lanes, row: Lanes, w: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Samples across and down to a surface's last place, and its depth then over its depth now."""
    per_z = single(1) / (m[2, 0] * column + m[2, 1] * row + m[2, 2] + m[2, 3] * w)
    across = (m[0, 0] * column + m[0, 1] * row + m[0, 2] + m[0, 3] * w) * per_z - column
    down = (m[1, 0] * column + m[1, 1] * row + m[1, 2] + m[1, 3] * w) * per_z - row
    return across, down, m[3, 0] * column + m[3, 1] * row + m[3, 2] + m[3, 3] * w
