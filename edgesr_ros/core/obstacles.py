"""All that the depth camera sees, as a cloud that is thin enough for a costmap."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Floats, Mask
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.core.geometry.noise import LEAST_JUMP, residual_noise
from edgesr_ros.core.geometry.projection import point_samples
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.geometry.voxels import candidates_of, thinned
from edgesr_ros.core.methods.guard.strays import find_strays, is_isolated
from edgesr_ros.core.methods.sensors import SENSORS
from edgesr_ros.core.registration import SensorView
from edgesr_ros.core.runtime.jit import inlined
from edgesr_ros.core.runtime.lanes import LANES, any_lane, load_row, pick, spread, store_row, where
from edgesr_ros.core.runtime.parallel import parallel
from edgesr_ros.settings import AlgorithmSettings

# A sample flies between two surfaces if it lies a jump away from either, and this many
# times as far as one of them goes per sample. The latter keeps a floor that is seen at a slant.
FLYING_STEPS = 3
RAMP_GAP = 0.015  # where the depth shows another surface, this gap alone marks a smeared step
NOISE_DEVIATIONS, LEAST_NOISE = 4, 0.005  # a sample so close to the depth is shown by it
BODY_DEPTHS = 1.25  # beyond the view, the body stays within this factor of its depth at the border
MASK_RIM = 8  # sample spacings of background that a mask may take in around the body


class Observed(NamedTuple):
    """What a frame showed, before the settings that give up doubtful pixels."""

    depth: Floats
    was_hole: Mask | None  # the holes that `fill_holes` may have filled
    samples: Samples  # aligned, and not yet cut to the view
    body: Mask | None
    settings: AlgorithmSettings
    sensor: SensorView | None
    sweep: Floats | None = None  # all points of a scattered cloud


def measured_depth(observed: Observed) -> Floats:
    """Less the robot's body and the filled holes."""
    depth = observed.depth
    for left_out in observed.body, observed.was_hole:
        depth = depth if left_out is None else np.where(left_out, np.float32(np.nan), depth)
    return depth


def find_obstacles(observed: Observed, camera: Camera) -> Floats:
    if observed.sweep is not None:
        return thinned((_of_sweep(observed, observed.sweep, camera),), observed.settings.voxel_size)
    depth, size = measured_depth(observed), observed.settings.voxel_size
    return thinned((candidates_of(depth, camera, size), _not_shown(observed, depth, camera)), size)


def _of_sweep(observed: Observed, points: Floats, camera: Camera) -> Floats:
    """A LiDAR's own points, all around it. The depth between them is no measurement."""
    if (near := observed.settings.min_depth) or observed.settings.max_depth:
        distance = np.abs(points).max(axis=1)  # in view, that is z
        points = points[(distance >= near) & (distance <= (observed.settings.max_depth or np.inf))]
    if observed.body is None:
        return points
    u, v, z = (values[0] for values in point_samples(points, camera)[:3])
    is_body = z > 0
    is_body[is_body] = _continues_body(observed, observed.body, u[is_body], v[is_body], z[is_body])
    return points[~is_body]


def _not_shown(observed: Observed, depth: Floats, camera: Camera) -> Floats:
    """The measured points that the depth lacks: out of view, hidden, or overruled by the colour."""
    u, v, z, settings = (
        observed.samples.u,
        observed.samples.v,
        observed.samples.z,
        observed.settings,
    )
    right, bottom = camera.width - 0.5, camera.height - 0.5
    wanted = is_outside = (u < -0.5) | (u >= right) | (v < -0.5) | (v >= bottom)
    shown = np.full_like(z, np.nan)
    if SENSORS[settings.sensor].is_camera:
        _look_up(len(z), u, v, z, depth, shown)
        bound = np.maximum(NOISE_DEVIATIONS * residual_noise(z, shown).at(z), LEAST_NOISE)
        # Outside the view, nothing else could tell a lone obstacle from a stray.
        is_stray = find_strays(observed.samples) & (~is_outside | is_isolated(z))
        wanted = ~(np.abs(shown - z) < bound * z) & ~is_stray
    wanted &= (z >= settings.min_depth) & (z <= (settings.max_depth or np.inf))
    _drop_flying(len(z), 1 / z, shown, wanted)
    u, v, z = u[wanted], v[wanted], z[wanted]
    if observed.body is not None:
        is_free = ~_continues_body(observed, observed.body, u, v, z)
        u, v, z = u[is_free], v[is_free], z[is_free]
    (fx, skew, cx), (_, fy, cy) = camera.k[:2]
    y = (v - cy) / fy
    return np.column_stack([(u - cx - skew * y) / fx * z, y * z, z]).astype(np.float32)


def _continues_body(observed: Observed, body: Mask, u: Floats, v: Floats, z: Floats) -> Mask:
    """No mask reaches beyond the view, but an arm that crosses its border does."""
    places = zip((v, u), body.shape, strict=True)
    border = tuple(np.rint(place).clip(0, side - 1).astype(int) for place, side in places)
    if not (is_beside := body[border]).any():
        return is_beside
    window = 2 * round(MASK_RIM * max(observed.samples.spacing, 1)) + 1
    marked = np.where(body & (observed.depth > 0), observed.depth, np.float32(np.inf))
    nearest = cv2.erode(marked, np.ones((window, window), np.uint8))[border]
    is_in_view = (np.abs(border[0] - v) <= 0.5) & (np.abs(border[1] - u) <= 0.5)
    return is_beside & (is_in_view | (z / BODY_DEPTHS < nearest) & (z > nearest / BODY_DEPTHS))


@parallel
def _look_up(i: int, u: Floats, v: Floats, z: Floats, depth: Floats, shown: Floats) -> None:
    """Of the four pixels around each sample, the depth that is closest to its own, or NaN."""
    for j in range(0, z.shape[1], LANES):
        x, y, own = load_row(u, (i, j)), load_row(v, (i, j)), load_row(z, (i, j))
        is_inside = (own > 0) & (min(x, y) > -1) & (x < depth.shape[1]) & (y < depth.shape[0])
        best = spread(math.nan)
        for corner in range(4 if any_lane(is_inside) else 0):
            other = pick(depth, math.floor(y) + (corner >> 1), math.floor(x) + (corner & 1))
            best = where(
                is_inside & (other > 0) & ~(abs(best - own) < abs(other - own)), other, best
            )
        store_row(shown, (i, j), best)


@inlined
def _flies(w: Floats, shown: Floats, i: int, j: int, down: int, across: int) -> bool:
    """A thin object is nearer than both of its neighbours, so it never does."""
    rows, columns = w.shape
    if not (2 * down <= i < rows - 2 * down and 2 * across <= j < columns - 2 * across):
        return False
    before, after = w[i - down, j - across], w[i + down, j + across]
    gap = min(abs(w[i, j] - before), abs(w[i, j] - after))
    is_between = (w[i, j] - before) * (after - w[i, j]) > 0
    if shown[i, j] > 0:
        # A floor's samples lie between their neighbours too, by the floor's own slope.
        first, second = shown[i - down, j - across], shown[i + down, j + across]
        slope = min(abs(first / shown[i, j] - 1), abs(second / shown[i, j] - 1))
        return is_between and gap > (RAMP_GAP + (slope if slope > 0 else 0)) * w[i, j]
    return (
        is_between
        and gap > LEAST_JUMP * w[i, j]
        and (
            gap > FLYING_STEPS * abs(before - w[i - 2 * down, j - 2 * across])
            or gap > FLYING_STEPS * abs(after - w[i + 2 * down, j + 2 * across])
        )
    )


@parallel
def _drop_flying(i: int, w: Floats, shown: Floats, wanted: Mask) -> None:
    """`w` is inverse depth, which a plane changes by equal steps."""
    for j in range(w.shape[1]):
        if wanted[i, j]:
            wanted[i, j] = not (_flies(w, shown, i, j, 0, 1) or _flies(w, shown, i, j, 1, 0))
