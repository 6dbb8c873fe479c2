"""A contested pixel's attention to the samples around it. One network so serves any layout."""

import math
from typing import NamedTuple

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.methods.attention import squash
from edgesr_ros.core.methods.edges.cells import offsets_from
from edgesr_ros.core.methods.edges.features import CANDIDATES, Contested, depth_range
from edgesr_ros.core.methods.edges.planes import clamp, plane_at
from edgesr_ros.core.runtime.jit import inlined, single, unsigned
from edgesr_ros.core.runtime.lanes import fma, load, stack_allocator, store

# A candidate's keys, as a pixel sees them:
KEYS = 10
LEVEL, LEVEL_SQUARED = 0, 1  # its place in the cell's range of depths, from -1 to 1
STEP, STEP_SIZE = 2, 3  # its depth against that of the pixel's nearest sample
RIGHT, DOWN, DISTANCE = 4, 5, 6  # where the pixel lies from it, in spacings
CONTRAST, SUPPORT, LAYERING = 7, 8, 9  # its colour against the pixel's; the rest are its plane's
CONTRAST_SCALE = 0.125  # brings the root of a contrast in levels to about 1
FARTHEST_OFFSET = 2.5  # spacings; the network was not shown larger ones

# After its query, the network gives each pixel one more number. For a camera, it is the logit that
# the pixel's surface went unseen, as in a shadow. For a clean map, where no mix of samples may be
# right, it is a correction: see `correction_scale`.
UNSEEN = CORRECTION = KEYS
OUTPUTS = KEYS + 1
CORRECTION_UNIT = 0.2  # of half the cell's range of depths


class Candidates(NamedTuple):
    """One cell's, for each of its 16 pixels."""

    keys: Floats  # (CANDIDATES, KEYS, 16)
    w: Floats  # (CANDIDATES, 16): the candidate's plane at the pixel


new_keys, per_candidate = stack_allocator(CANDIDATES, KEYS), stack_allocator(CANDIDATES)


@inlined
def correction_scale(contested: Contested, n: int) -> float:
    """The share of its own value that a pixel of cell n moves by, per unit of CORRECTION."""
    middle, half_range = depth_range(contested, n)
    return single(CORRECTION_UNIT) * half_range / middle


@inlined
def describe_candidates(n: int, contested: Contested, found: Candidates) -> int:
    """Fills `found` for cell n, and returns how many candidates it has."""
    color, planes, cells, described = contested
    middle, half_range = depth_range(contested, n)
    per_range, per_spacing = single(1) / half_range, single(1) / planes.spacing
    own, row, column = load(described.nearest_w, (n, 0)), cells.places[n, 0], cells.places[n, 1]
    knee = fma(own, 2.0 * planes.scatter, 1e-30)
    red, green = load(described.colors, (n, 0, 0)), load(described.colors, (n, 1, 0))
    blue, keys, k = load(described.colors, (n, 2, 0)), found.keys, 0
    while k < CANDIDATES and described.candidates[n, k] >= 0:
        sample = unsigned(described.candidates[n, k])
        u, v = planes.u[sample], planes.v[sample]
        du, dv = offsets_from(u, v, row, column)
        w = plane_at(planes, sample, du, dv)
        level, step = clamp((w - middle) * per_range, 1.0), squash(w - own, knee)
        du, dv = clamp(du * per_spacing, FARTHEST_OFFSET), clamp(dv * per_spacing, FARTHEST_OFFSET)
        y = unsigned(min(max(int(v + single(0.5)), 0), color.shape[0] - 1))
        x = unsigned(min(max(int(u + single(0.5)), 0), color.shape[1] - 1))
        contrast = abs(red - color[y, x, 0]) + abs(green - color[y, x, 1])
        contrast += abs(blue - color[y, x, 2])
        store(keys, (k, LEVEL, 0), level)
        store(keys, (k, LEVEL_SQUARED, 0), level * level)
        store(keys, (k, STEP, 0), step)
        store(keys, (k, STEP_SIZE, 0), abs(step))
        store(keys, (k, RIGHT, 0), du)
        store(keys, (k, DOWN, 0), dv)
        store(keys, (k, DISTANCE, 0), math.sqrt(fma(du, du, dv * dv)))
        store(keys, (k, CONTRAST, 0), math.sqrt(contrast) * CONTRAST_SCALE)
        store(keys, (k, SUPPORT, 0), math.sqrt(planes.support[sample]))
        store(keys, (k, LAYERING, 0), planes.layering[sample])
        store(found.w, (k, 0), w)
        k += 1
    return k
