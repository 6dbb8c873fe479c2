"""The unknowns of an alignment, and how they move samples and silhouettes.

A motion is a rotation vector in radians and a translation in metres, both in the output camera.
Without a calibration it acts on the image alone: as a shift, a roll and a change of scale.
"""

import math

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.geometry.rigid import (
    PAN,
    ROLL,
    TILT,
    X,
    Y,
    Z,
    as_matrix,
    flow_jacobian,
    intrinsics,
)
from edgesr_ros.core.geometry.samples import Pinhole, Samples
from edgesr_ros.core.methods.align.silhouettes import Silhouettes
from edgesr_ros.core.runtime.jit import single
from edgesr_ros.core.runtime.parallel import parallel

# One more unknown, which moves no sample: how far a camera's silhouettes lie outside the true ones.
# Without it, a fattened object would pull the motion towards one of its sides.
FATTENING, UNKNOWNS = 6, 7


def rigid_part(unknowns: Array) -> Array:
    rigid = unknowns.copy()
    rigid[FATTENING] = 0
    return rigid


def moved_silhouettes(silhouettes: Silhouettes, motion: Array, lens: Pinhole) -> Silhouettes:
    matrix = _on_rays(motion, lens)
    x, y, scale = matrix @ np.array(
        [silhouettes.x, silhouettes.y, np.ones_like(silhouettes.x), silhouettes.w]
    )
    normal_x, normal_y = matrix[:2, :2] @ np.array([silhouettes.normal_x, silhouettes.normal_y])
    return Silhouettes(
        x / scale, y / scale, silhouettes.w / scale, normal_x, normal_y, silhouettes.line
    )


def moved_samples(samples: Samples, motion: Array) -> Samples:
    if not rigid_part(motion).any():
        return samples
    lens = samples.lens
    k = intrinsics(lens)
    matrix = k[:3, :3] @ _on_rays(motion, lens) @ np.linalg.inv(k)
    u, v, z = moved = np.empty((3, *samples.z.shape), np.float32)
    _move_row(len(z), samples, matrix.astype(np.float32), moved)
    if not lens.is_calibrated:
        return samples._replace(u=u, v=v)
    parallax = samples.parallax[0] + lens.fx * motion[X], samples.parallax[1] + lens.fy * motion[Y]
    return samples._replace(u=u, v=v, z=z, parallax=parallax, roll=samples.roll + motion[ROLL])


def pixels_moved(samples: Samples, w: float, motion: Array) -> float:
    """The RMS over the image, for objects at the inverse depth `w`."""
    if not motion[:FATTENING].any():
        return 0.0
    (height, width), lens = samples.shape, samples.lens
    # The mean square of a displacement that is linear in x and y is that at these four points.
    x = (width * (0.5 + np.array([-1, -1, 1, 1]) / 12**0.5) - lens.cx) / lens.fx
    y = (height * (0.5 + np.array([-1, 1, -1, 1]) / 12**0.5) - lens.cy) / lens.fy
    moved = _on_rays(motion, lens) @ np.array([x, y, np.ones(4), np.full(4, w)])
    du, dv = (moved[0] / moved[2] - x) * lens.fx, (moved[1] / moved[2] - y) * lens.fy
    return math.sqrt((du @ du + dv @ dv) / 4)


def jacobian(silhouettes: Silhouettes, lens: Pinhole) -> Array:
    """(n, UNKNOWNS): how far each point moves along its normal, per unit of each unknown."""
    x, y, w, normal_x, normal_y, _ = silhouettes
    across, down = map(np.array, flow_jacobian(x, y, w))
    if not lens.is_calibrated:  # a turn is then a plain shift, and there is no parallax
        across[[TILT, PAN, X, Y]], down[[TILT, PAN, X, Y]] = 0, 0
        across[PAN], down[TILT] = 1, -1
    return np.column_stack([(across * normal_x + down * normal_y).T, np.full(len(x), -1.0)])


def _on_rays(motion: Array, lens: Pinhole) -> Array:
    """3x4, from (x, y, 1, w) to the moved point over its old depth."""
    if lens.is_calibrated:
        return as_matrix(motion)[:3]
    tilt, pan, roll = motion[:3]
    return np.array([[1, -roll, pan, 0], [roll, 1, -tilt, 0], [0, 0, 1 + motion[Z], 0]])


@parallel
def _move_row(i: int, given: Samples, matrix: Floats, moved: Floats) -> None:
    to_u = matrix[0, 0], matrix[0, 1], matrix[0, 2], matrix[0, 3]
    to_v = matrix[1, 0], matrix[1, 1], matrix[1, 2], matrix[1, 3]
    to_z = matrix[2, 0], matrix[2, 1], matrix[2, 2], matrix[2, 3]
    for j in range(given.z.shape[1]):
        u, v, z = given.u[i, j], given.v[i, j], given.z[i, j]
        ahead = (to_z[0] * u + to_z[1] * v + to_z[2]) * z + to_z[3]
        per_ahead = single(1) / ahead
        moved[0, i, j] = ((to_u[0] * u + to_u[1] * v + to_u[2]) * z + to_u[3]) * per_ahead
        moved[1, i, j] = ((to_v[0] * u + to_v[1] * v + to_v[2]) * z + to_v[3]) * per_ahead
        moved[2, i, j] = ahead if ahead > 0 else np.nan
