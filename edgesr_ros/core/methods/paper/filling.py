"""The paper's edge-guided filling."""

from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats, Mask
from edgesr_ros.core.methods.paper.grid import RegularGrid
from edgesr_ros.core.runtime.jit import inlined
from edgesr_ros.core.runtime.parallel import parallel_allocating

SIGMA = 3.0  # of the colour Gaussian, on the root mean square over the channels
NEIGHBOURS = 4
SEARCH = 2.5  # a sample farther than this many spacings is no neighbour
MASK_RADIUS = 1.25  # spacings

# Where the paper is silent: a pixel with no admissible sample prefers the one behind the least
# edge strength, and among those the most alike in colour and the nearest.
STRENGTH_WEIGHT = 10.0
COLOR_WEIGHT = 0.1


class _Guide(NamedTuple):
    color: Bytes
    z: Floats  # the grid's
    factor: int
    edges: Mask
    strength: Floats


def edge_mask(edges: Array, factor: int) -> Mask:
    side = 2 * int(MASK_RADIUS * factor) + 1
    return cv2.dilate(edges.astype(np.uint8), np.ones((side, side), np.uint8)) > 0


def fill(color: Bytes, grid: RegularGrid, edges: Mask, strength: Floats) -> Floats:
    """`strength`, 0 to 1, is the edge map before its threshold."""
    depth = grid.enlarged()
    # Bicubic has no value beside a hole, and can swing below zero beside a jump that was missed.
    mask = edge_mask(edges, grid.factor) | ~(depth > 0)
    _fill_row(len(depth), _Guide(color, grid.z, grid.factor, edges, strength), mask, depth)
    return depth


@inlined
def _follow_path(
    x: int, y: int, end_x: int, end_y: int, edges: Mask, strength: Floats
) -> tuple[bool, float]:
    """Whether the straight pixel path meets the edge, and how much edge strength it crosses."""
    steps = max(abs(end_x - x), abs(end_y - y))
    meets, crossed = edges[y, x], 0.0
    last_x, last_y = x, y
    for step in range(1, steps + 1):
        next_x = x + (2 * (end_x - x) * step + steps) // (2 * steps)
        next_y = y + (2 * (end_y - y) * step + steps) // (2 * steps)
        meets |= edges[next_y, next_x]
        # A diagonal step, of either direction, slips between these two pixels.
        meets |= edges[last_y, next_x] and edges[next_y, last_x]
        # An edge pixel marks the step to its right or lower neighbour.
        left, top = min(last_x, next_x), min(last_y, next_y)
        if (next_x - last_x) * (next_y - last_y) < 0:
            crossed += min(
                strength[top, left], max(strength[last_y, last_x], strength[next_y, next_x])
            )
        else:
            crossed += strength[top, left]
        last_x, last_y = next_x, next_y
    return meets, crossed


@inlined
def _nearest_nodes(x: int, y: int, z: Floats, factor: int, found: Array) -> int:
    """Fills `found` with (squared distance, row, column), nearest first; returns how many."""
    first = factor // 2 - 1
    top, left = (y - first) // factor, (x - first) // factor
    count = 0
    for i in range(max(top - 2, 0), min(top + 4, z.shape[0])):
        for j in range(max(left - 2, 0), min(left + 4, z.shape[1])):
            distance2 = (i * factor + first - y) ** 2 + (j * factor + first - x) ** 2
            if not z[i, j] > 0 or distance2 > (SEARCH * factor) ** 2:
                continue
            place = count
            while place > 0 and found[place - 1, 0] > distance2:
                for part in range(3):
                    found[place, part] = found[place - 1, part]
                place -= 1
            found[place, 0], found[place, 1], found[place, 2] = distance2, i, j
            count = min(count + 1, NEIGHBOURS)
    return count


@parallel_allocating
def _fill_row(y: int, guide: _Guide, mask: Mask, depth: Floats) -> None:
    (color, z, factor, edges, strength), (height, width) = guide, depth.shape
    found = np.empty((NEIGHBOURS + 1, 3), np.int64)
    costs = np.empty(NEIGHBOURS)
    for x in range(width):
        if not mask[y, x]:
            continue
        count = _nearest_nodes(x, y, z, factor, found)
        if count == 0 or found[0, 0] == 0:
            depth[y, x] = z[found[0, 1], found[0, 2]] if count else np.nan
            continue
        fallback, lowest, least = 0, np.inf, np.inf
        for n in range(count):
            end_y = min(found[n, 1] * factor + factor // 2 - 1, height - 1)
            end_x = min(found[n, 2] * factor + factor // 2 - 1, width - 1)
            contrast2 = 0.0
            for c in range(3):
                contrast2 += (float(color[y, x, c]) - float(color[end_y, end_x, c])) ** 2 / 3
            meets, crossed = _follow_path(x, y, end_x, end_y, edges, strength)
            costs[n] = np.inf if meets else contrast2 / (2 * SIGMA**2)
            least = min(least, costs[n])
            penalty = STRENGTH_WEIGHT * crossed + COLOR_WEIGHT * np.sqrt(contrast2)
            penalty += np.sqrt(found[n, 0]) / factor
            if penalty < lowest:
                fallback, lowest = n, penalty
        if least == np.inf:
            depth[y, x] = z[found[fallback, 1], found[fallback, 2]]
            continue
        weights = total = 0.0
        for n in range(count):
            weight = np.exp(least - costs[n])  # relative to the best, or all might underflow
            weights += weight
            total += weight * z[found[n, 1], found[n, 2]]
        depth[y, x] = total / weights
