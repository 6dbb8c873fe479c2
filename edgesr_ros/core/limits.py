"""Empties the pixels that the user's settings rule out.

This comes last: were the samples removed instead, their neighbours would fill their place.
"""

import cv2
import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats, Mask
from edgesr_ros.core.geometry.occlusion import visible_samples
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.surface import Surface
from edgesr_ros.core.runtime.jit import inlined, kernel, unsigned
from edgesr_ros.settings import AlgorithmSettings

# A margin pixel is emptied only if its surface goes on for this many pixels inland. With one, a
# slanted rod would be left as a dashed line.
KEPT_WIDTH = 2
SAME_SURFACE = 0.04  # the largest step over that width, as a share of the depth
WALL_SHARE = 0.6  # of the sensor's columns
UNEVEN_PITCH = 1.5  # samples this much sparser one way than the other need a limit each way


def without_near_hiders(samples: Samples, near: float) -> Samples:
    """Less the too near samples that would hide others, if they are a wall that has wrapped round.

    Such a wall spans the view. A narrower thing may really be so near, and then does hide others.
    """
    if not (near and any(samples.parallax) and (is_near := samples.z < near).any()):
        return samples
    if np.mean(is_near.any(0)) < WALL_SHARE:
        return samples
    behind = np.where(is_near, 2 * np.fmax.reduce(samples.z, None), samples.z)
    is_covered = is_near & np.isnan(visible_samples(samples._replace(z=behind)).z)
    return samples._replace(z=np.where(is_covered, np.float32(np.nan), samples.z))


def limit_range(
    surface: Surface, samples: Samples, settings: AlgorithmSettings, metres_per_unit: float
) -> None:
    """Empties what is too near, too far, or too far from any sample."""
    if settings.min_depth or settings.max_depth:
        near = settings.min_depth / metres_per_unit
        far = (settings.max_depth or np.inf) / metres_per_unit
        _empty(surface, (surface.depth < near) | (surface.depth > far))
    if max(samples.pitch) > UNEVEN_PITCH * max(min(samples.pitch), 1):
        _empty(surface, _beyond_reach(samples, settings.max_gap))


def without_unwanted(
    surface: Surface, least_confidence: float, margin: int, body: Mask | None
) -> Surface:
    """Less what is doubtful, beside an edge or on the robot. Obstacles come from the original."""
    if not (least_confidence or margin) and body is None:
        return surface
    kept = Surface._make(image.copy() for image in surface)
    if least_confidence:
        _empty(kept, kept.confidence < least_confidence)
    if margin:
        _empty(kept, near_edges(kept.depth, kept.edges, margin))
    if body is not None:
        _empty(kept, body)
        kept.edges[body] = 0
    return kept


def _empty(surface: Surface, refused: Mask) -> None:
    surface.depth[refused], surface.confidence[refused] = np.nan, 0


def _beyond_reach(samples: Samples, max_gap: float) -> Mask:
    """The methods reach as far along the denser axis as along the sparser, which is too far."""
    down, across = (int(max_gap * max(pitch, 1) + 0.5) for pitch in samples.pitch)
    (height, width), known = samples.shape, samples.z > 0
    marks = np.zeros((height + 2 * down, width + 2 * across), np.uint8)
    rows, columns = np.rint(samples.v[known]) + down, np.rint(samples.u[known]) + across
    inside = (rows >= 0) & (rows < marks.shape[0]) & (columns >= 0) & (columns < marks.shape[1])
    marks[rows[inside].astype(int), columns[inside].astype(int)] = 1
    reached = cv2.dilate(marks, np.ones((2 * down + 1, 2 * across + 1), np.uint8))
    return reached[down:-down, across:-across] == 0


def near_edges(depth: Floats, edges: Bytes, width: int) -> Mask:
    """The pixels near an edge, but for the middle of a surface that has no others."""
    # An edge pixel is the left or upper one of a jump, so a square of 2x2 marks both sides.
    shore = cv2.dilate(edges, np.ones((2, 2), np.uint8))
    inland = (shore == 0).view(np.uint8)
    for _ in range(width + KEPT_WIDTH - 2):  # farther pixels need not be told apart
        shore = cv2.dilate(shore, np.ones((3, 3), np.uint8))
        inland += shore == 0
    return _goes_on_inland(np.ascontiguousarray(depth), inland, width)


@kernel
def _goes_on_inland(depth: Floats, inland: Bytes, width: int) -> Mask:
    rows, columns = depth.shape
    found = np.zeros((rows, columns), np.bool_)
    for y in range(rows):
        for x in range(columns):
            if inland[y, x] < width:
                found[y, x] = _goes_on_from(y, x, depth, inland)
    return found


@inlined
def _goes_on_from(y: int, x: int, depth: Floats, inland: Bytes) -> bool:
    z, wanted, (rows, columns) = depth[y, x], inland[y, x] + KEPT_WIDTH, depth.shape
    for i in range(max(y - KEPT_WIDTH, 0), min(y + KEPT_WIDTH + 1, rows)):
        for j in range(max(x - KEPT_WIDTH, 0), min(x + KEPT_WIDTH + 1, columns)):
            at = unsigned(i), unsigned(j)
            if inland[at] >= wanted and abs(depth[at] - z) < SAME_SURFACE * z:
                return True
    return False
