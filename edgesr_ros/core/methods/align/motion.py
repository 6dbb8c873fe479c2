"""The unknowns of an alignment, and how they move samples and outlines.

A motion is a rotation vector in radians and a translation in metres, both in the output camera.
Without a calibration it acts on the image alone: as a shift, a roll and a change of scale.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.geometry.samples import Pinhole, Samples
from edgesr_ros.core.methods.align.outlines import Outlines
from edgesr_ros.core.runtime.jit import single
from edgesr_ros.core.runtime.parallel import parallel

TILT, PAN, ROLL, X, Y, Z = range(6)
# One more unknown, which moves no sample: how far a camera's outlines lie outside the true ones.
# Without it, a fattened object would pull the motion towards one of its sides.
FATTENING, UNKNOWNS = 6, 7


class _Points(NamedTuple):
    u: Floats
    v: Floats
    z: Floats


def rigid_part(unknowns: Array) -> Array:
    rigid = unknowns.copy()
    rigid[FATTENING] = 0
    return rigid


def as_matrix(motion: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = cv2.Rodrigues(motion[:3])[0], motion[X : Z + 1]
    return matrix


def intrinsics(lens: Pinhole) -> Array:
    """K as 4x4, so that it carries the inverse depth along."""
    return np.array(
        [[lens.fx, 0, lens.cx, 0], [0, lens.fy, lens.cy, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    )


def moved_outlines(outlines: Outlines, motion: Array, lens: Pinhole) -> Outlines:
    matrix = _on_rays(motion, lens)
    x, y, scale = matrix @ np.array([outlines.x, outlines.y, np.ones_like(outlines.x), outlines.w])
    normal_x, normal_y = matrix[:2, :2] @ np.array([outlines.normal_x, outlines.normal_y])
    return Outlines(x / scale, y / scale, outlines.w / scale, normal_x, normal_y, outlines.line)


def moved_samples(samples: Samples, motion: Array) -> Samples:
    if not rigid_part(motion).any():
        return samples
    lens = samples.lens
    k = intrinsics(lens)
    matrix = k[:3, :3] @ _on_rays(motion, lens) @ np.linalg.inv(k)
    u, v, z = moved = _Points(*np.empty((3, *samples.z.shape), np.float32))
    _move_row(len(z), _Points(samples.u, samples.v, samples.z), matrix.astype(np.float32), moved)
    if not lens.is_calibrated:
        return samples._replace(u=u, v=v)
    parallax = samples.parallax[0] + lens.fx * motion[X], samples.parallax[1] + lens.fy * motion[Y]
    return samples._replace(u=u, v=v, z=z, parallax=parallax, roll=samples.roll + motion[ROLL])


def pixels_moved(samples: Samples, w: float, motion: Array) -> float:
    """The RMS over the image, for things at the inverse depth `w`."""
    if not motion[:FATTENING].any():
        return 0.0
    (height, width), lens = samples.shape, samples.lens
    # The mean square of a displacement that is linear in x and y is that at these four points.
    x = (width * (0.5 + np.array([-1, -1, 1, 1]) / 12**0.5) - lens.cx) / lens.fx
    y = (height * (0.5 + np.array([-1, 1, -1, 1]) / 12**0.5) - lens.cy) / lens.fy
    moved = _on_rays(motion, lens) @ np.array([x, y, np.ones(4), np.full(4, w)])
    du, dv = (moved[0] / moved[2] - x) * lens.fx, (moved[1] / moved[2] - y) * lens.fy
    return math.sqrt((du @ du + dv @ dv) / 4)


def flow(x: Array, y: Array, w: Array, lens: Pinhole) -> tuple[Array, Array]:
    """Two (6, n): how far each point moves across and down, per unit of each part of a motion."""
    zero, bend = np.zeros_like(x), float(lens.is_calibrated)
    across = np.array([-bend * x * y, 1 + bend * x * x, -y, bend * w, zero, -w * x])
    return across, np.array([-1 - bend * y * y, bend * x * y, x, zero, bend * w, -w * y])


def leverage(outlines: Outlines, lens: Pinhole) -> Array:
    """(n, UNKNOWNS): how far each point moves along its normal, per unit of each unknown."""
    across, down = flow(outlines.x, outlines.y, outlines.w, lens)
    along = across * outlines.normal_x + down * outlines.normal_y
    return np.column_stack([along.T, np.full(len(outlines.x), -1.0)])


def _on_rays(motion: Array, lens: Pinhole) -> Array:
    """3x4, from (x, y, 1, w) to the moved point over its old depth."""
    if lens.is_calibrated:
        return as_matrix(motion)[:3]
    tilt, pan, roll = motion[:3]
    return np.array([[1, -roll, pan, 0], [roll, 1, -tilt, 0], [0, 0, 1 + motion[Z], 0]])


@parallel
def _move_row(i: int, given: _Points, matrix: Floats, moved: _Points) -> None:
    to_u = matrix[0, 0], matrix[0, 1], matrix[0, 2], matrix[0, 3]
    to_v = matrix[1, 0], matrix[1, 1], matrix[1, 2], matrix[1, 3]
    to_z = matrix[2, 0], matrix[2, 1], matrix[2, 2], matrix[2, 3]
    for j in range(given.z.shape[1]):
        u, v, z = given.u[i, j], given.v[i, j], given.z[i, j]
        ahead = (to_z[0] * u + to_z[1] * v + to_z[2]) * z + to_z[3]
        per_ahead = single(1) / ahead
        moved.u[i, j] = ((to_u[0] * u + to_u[1] * v + to_u[2]) * z + to_u[3]) * per_ahead
        moved.v[i, j] = ((to_v[0] * u + to_v[1] * v + to_v[2]) * z + to_v[3]) * per_ahead
        moved.z[i, j] = ahead if ahead > 0 else np.nan
