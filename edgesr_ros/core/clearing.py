"""The rays that a frame shows to be free, for a costmap to clear with."""

import math

import cv2
import numpy as np

from edgesr_ros.core.arrays import Floats, Mask
from edgesr_ros.core.geometry.camera import Camera, Rig
from edgesr_ros.core.geometry.lens import rays
from edgesr_ros.core.geometry.zbuffer import z_buffer
from edgesr_ros.core.methods.guard.black_objects import NEAREST
from edgesr_ros.core.methods.guard.strays import is_isolated, is_sparse
from edgesr_ros.core.obstacles import Observed, measured_depth

CELL = math.radians(0.5)  # between two rays: half of a 5 cm voxel at 3 m
OPEN_RANGE = 10.0  # metres that open space counts for, unless `max_depth` is set
WIDEST = 4.0  # on the plane z = 1; 76 degrees from the axis


def find_clearing(observed: Observed, camera: Camera) -> Floats:
    """Each ray ends at the nearest object in its cell. Holes and filled pixels give none."""
    settings, samples, (fx, _, cx), (_, fy, cy) = observed.settings, observed.samples, *camera.k[:2]
    known = samples.z <= (settings.max_depth or np.inf)
    if observed.sweep is None and not is_sparse(samples.z):
        known &= ~is_isolated(samples.z)
    measured = np.stack([samples.u[known], samples.v[known], samples.z[known]])
    u, v, z = np.hstack([measured, _open_space(observed, camera)])
    x, y, is_open = (u - cx) / fx, (v - cy) / fy, np.arange(len(z)) >= measured.shape[1]

    # In view, a sample counts only where the depth has a pixel, which may show a nearer object.
    rows, columns = np.rint(v).astype(int), np.rint(u).astype(int)
    in_view = (rows >= 0) & (rows < camera.height) & (columns >= 0) & (columns < camera.width)
    at = rows.clip(0, camera.height - 1), columns.clip(0, camera.width - 1)
    shown = np.where(in_view, measured_depth(observed)[at], np.nan)
    is_free = (~in_view | (shown > 0) | is_open) & (z >= settings.min_depth)
    if observed.body is not None:
        is_free &= ~observed.body[at]  # beyond the view, the body is taken to go straight on
    z = np.fmin(z, shown)

    # Cells are wider than the samples' spacing, so a near surface leaves none of them empty.
    per_cell = 1 / max(CELL, 1.2 * samples.spacing / fx)
    across, down = ((values + WIDEST) * per_cell for values in (x, y))
    nearest = z_buffer(across, down, z, (math.ceil(2 * WIDEST * per_cell),) * 2).point
    nearest = nearest[nearest >= 0]
    nearest = nearest[is_free[nearest]]
    return np.stack([x * z, y * z, z], 1)[nearest].astype(np.float32)


def _open_space(observed: Observed, camera: Camera) -> Floats:
    """u, v and z of the far ends of the rays that met nothing within range."""
    if observed.sensor is None:  # a cloud does not tell open space from a failed return
        return np.empty((3, 0), np.float32)
    (metres, is_open, rig), limit = observed.sensor, observed.settings.max_depth
    is_hole = np.isnan(metres) & ~is_open
    is_open = (is_open | (metres > (limit or np.inf))) & ~_maybe_hidden(is_hole, rig)
    depth = limit or OPEN_RANGE
    ends = np.pad(rays(rig.depth)[is_open], ((0, 0), (0, 1)), constant_values=1) * depth
    u, v, z = camera.k @ rig.depth_to_color[:3] @ np.vstack([ends.T, np.ones(len(ends))])
    return np.stack([u / z, v / z, z])[:, z > 0].astype(np.float32)


def _maybe_hidden(is_hole: Mask, rig: Rig) -> Mask:
    """A hole may be a near, black object, which hides other pixels from the colour camera."""
    rotation, shift = rig.depth_to_color[:3, :3], rig.depth_to_color[:3, 3]
    reach = rig.depth.k[:2, :2] @ (rotation.T @ shift)[:2] / NEAREST
    side = math.ceil(np.abs(reach).max())
    # Dilation reads its kernel backwards.
    end = tuple(int(n) for n in np.rint(side - reach))
    line = cv2.line(np.zeros((2 * side + 1,) * 2, np.uint8), (side, side), end, 1)
    solid = cv2.morphologyEx(is_hole.view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    return cv2.dilate(cv2.dilate(solid, np.ones((3, 3), np.uint8)), line) > 0
