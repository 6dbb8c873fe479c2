"""Empties the pixels that the user's settings rule out.

All but `without_wrapped_wall` run last, as neighbours would fill a removed sample's place.
"""

import math

import cv2
import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats, Mask
from edgesr_ros.core.geometry.noise import LEAST_JUMP, same_surface
from edgesr_ros.core.geometry.occlusion import visible_samples
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.depth_map import DepthMap
from edgesr_ros.core.methods.history.stage import History
from edgesr_ros.core.methods.sensors import SENSORS
from edgesr_ros.core.runtime.jit import inlined, unsigned
from edgesr_ros.core.runtime.lanes import (
    LANES,
    Lanes,
    any_lane,
    first_lane,
    load_row,
    store_row,
    where,
    without_first,
)
from edgesr_ros.core.runtime.parallel import elementwise, parallel
from edgesr_ros.settings import AlgorithmSettings

# A margin pixel is emptied only if its surface goes on for this many more pixels. With one, a
# slanted rod would be left as a dashed line.
KEPT_WIDTH = 2
MOVING_SPEED = 0.3  # samples per frame
WANDER = 0.26  # spacings
WIDEST_MARGIN = 2  # pixels; normals are commonly taken from a window of 5x5
WALL_SHARE = 0.6  # of the sensor's columns
ZONE_REACH = 0.4  # of `max_gap`, so that a multizone sensor's depth ends about where its zones do
UNEVEN_PITCH = 1.5  # samples this much sparser one way than the other need a limit each way


def without_wrapped_wall(samples: Samples, near: float) -> Samples:
    """Drops a far wall that a ToF camera's phase has wrapped below `near`, where it hides others.

    Such a wall spans the view. A narrower object may really be so near, and then does hide others.
    """
    if not (near and any(samples.parallax) and (is_near := samples.z < near).any()):
        return samples
    if np.mean(is_near.any(0)) < WALL_SHARE:
        return samples
    behind = np.where(is_near, 2 * np.fmax.reduce(samples.z, None), samples.z)
    is_covered = is_near & np.isnan(visible_samples(samples._replace(z=behind)).z)
    return samples._replace(z=np.where(is_covered, np.float32(np.nan), samples.z))


def limit_range(
    images: DepthMap, samples: Samples, settings: AlgorithmSettings, metres_per_unit: float
) -> None:
    """Empties what is too near, too far, or too far from any sample."""
    if settings.min_depth or settings.max_depth:
        near = settings.min_depth / metres_per_unit
        far = (settings.max_depth or np.inf) / metres_per_unit
        _empty(images, (images.depth < near) | (images.depth > far))
    if samples.is_multizone and SENSORS[settings.sensor].is_camera:
        _empty(images, _beyond_reach(samples, ZONE_REACH * settings.max_gap))
    elif max(samples.pitch) > UNEVEN_PITCH * max(min(samples.pitch), 1):
        _empty(images, _beyond_reach(samples, settings.max_gap))


def moving_margin(history: History | None) -> int:
    """Pixels to leave empty on each side of a depth edge, while the camera moves.

    The samples then fall elsewhere in each frame, so an edge wanders by a share of their spacing.
    Odometry takes it for a steep surface that moves, and is pulled sideways. A gap does no harm.
    """
    if history is None or history.speed < MOVING_SPEED:
        return 0
    return min(int(WANDER * history.samples.spacing), WIDEST_MARGIN)


def without_unwanted(
    images: DepthMap, least_confidence: float, margin: int, body: Mask | None
) -> DepthMap:
    """Less what is doubtful, beside an edge or on the robot.

    Obstacles come from the original. So the depth is always a copy, which the caller may change.
    """
    if not (least_confidence or margin) and body is None:
        return images._replace(depth=_copied(images.depth))
    depth, edges, confidence = images
    if least_confidence:
        depth, confidence = _emptied(depth, confidence, confidence < least_confidence)
    if margin:
        depth, confidence = _emptied(depth, confidence, near_edges(depth, edges, margin))
    if body is not None:
        (depth, confidence), edges = _emptied(depth, confidence, body), edges * ~body
    return DepthMap(depth, edges, confidence)


@elementwise(np.float32)
def _copied(depth: Lanes) -> Lanes:
    return depth


@elementwise(np.float32, np.float32)
def _emptied(depth: Lanes, confidence: Lanes, is_refused: Lanes) -> Lanes:
    return where(is_refused, math.nan, depth), where(is_refused, 0, confidence)


def _empty(images: DepthMap, refused: Mask) -> None:
    images.depth[refused], images.confidence[refused] = np.nan, 0


def _beyond_reach(samples: Samples, max_gap: float) -> Mask:
    """In pitches along each axis. The methods reach as far along the denser as the sparser."""
    down, across = (int(max_gap * max(pitch, 1) + 0.5) for pitch in samples.pitch)
    (height, width), known = samples.shape, samples.z > 0
    marks = np.zeros((height + 2 * down, width + 2 * across), np.uint8)
    rows, columns = np.rint(samples.v[known]) + down, np.rint(samples.u[known]) + across
    inside = (rows >= 0) & (rows < marks.shape[0]) & (columns >= 0) & (columns < marks.shape[1])
    marks[rows[inside].astype(int), columns[inside].astype(int)] = 1
    reached = cv2.dilate(marks, np.ones((2 * down + 1, 2 * across + 1), np.uint8))
    return reached[down:-down, across:-across] == 0


def near_edges(depth: Floats, edges: Bytes, width: int) -> Mask:
    """The pixels near an edge, except where emptying them would erase a thin surface."""
    # An edge pixel is the left or upper one of a jump, so a square of 2x2 marks both sides.
    edge_zone = cv2.dilate(edges, np.ones((2, 2), np.uint8))
    distance = (edge_zone == 0).view(np.uint8)
    for _ in range(width + KEPT_WIDTH - 2):  # farther pixels need not be told apart
        edge_zone = cv2.dilate(edge_zone, np.ones((3, 3), np.uint8))
        distance += (edge_zone == 0).view(np.uint8)
    found = np.empty(depth.shape, bool)
    _mark_removable(len(depth), np.ascontiguousarray(depth), distance, width, found)
    return found


@parallel
def _mark_removable(y: int, depth: Floats, distance: Bytes, width: int, found: Mask) -> None:
    for first in range(0, depth.shape[1], LANES):
        waiting = (load_row(distance, (y, first)) < width) & (load_row(depth, (y, first)) > 0)
        store_row(found, (y, first), waiting)
        while any_lane(waiting):
            x, waiting = first + first_lane(waiting), without_first(waiting)
            found[y, x] = _goes_on_from(y, x, depth, distance)


@inlined
def _goes_on_from(y: int, x: int, depth: Floats, distance: Bytes) -> bool:
    z, wanted, (rows, columns) = depth[y, x], distance[y, x] + KEPT_WIDTH, depth.shape
    for i in range(max(y - KEPT_WIDTH, 0), min(y + KEPT_WIDTH + 1, rows)):
        for j in range(max(x - KEPT_WIDTH, 0), min(x + KEPT_WIDTH + 1, columns)):
            at = unsigned(i), unsigned(j)
            if distance[at] >= wanted and same_surface(depth[at], z, LEAST_JUMP):
                return True
    return False
