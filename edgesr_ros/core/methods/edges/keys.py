"""A contested pixel's attention to the samples around it. One network so serves any layout."""

import math
from typing import NamedTuple

from edgesr_ros.core.methods.attention import squash
from edgesr_ros.core.methods.edges.cells import offsets_from
from edgesr_ros.core.methods.edges.features import CANDIDATES, Contested, depth_range
from edgesr_ros.core.methods.edges.planes import clamp, plane_at
from edgesr_ros.core.runtime.jit import inlined, single, unsigned
from edgesr_ros.core.runtime.lanes import Lanes, fma, load, spread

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


@inlined
def correction_scale(contested: Contested, n: int) -> float:
    """The share of its own value that a pixel of cell n moves by, per unit of CORRECTION."""
    middle, half_range = depth_range(contested, n)
    return single(CORRECTION_UNIT) * half_range / middle


@inlined
def count_candidates(contested: Contested, n: int) -> int:
    count = 0
    for k in range(CANDIDATES):
        count += contested.described.candidates[n, k] >= 0
    return count


class CellView(NamedTuple):
    """What all of a cell's candidates are compared with."""

    x: Lanes
    y: Lanes
    colors: tuple[Lanes, Lanes, Lanes]
    nearest_w: Lanes
    knee: Lanes
    middle: float
    per_range: float
    per_spacing: float


@inlined
def view_of(contested: Contested, n: int) -> CellView:
    _, planes, cells, described = contested
    (middle, half_range), own = depth_range(contested, n), load(described.nearest_w, (n, 0))
    x, y = offsets_from(single(0), single(0), cells.places[n, 0], cells.places[n, 1])
    red, green = load(described.colors, (n, 0, 0)), load(described.colors, (n, 1, 0))
    colors, knee = (
        (red, green, load(described.colors, (n, 2, 0))),
        fma(own, 2.0 * planes.scatter, 1e-30),
    )
    return CellView(
        x, y, colors, own, knee, middle, single(1) / half_range, single(1) / planes.spacing
    )


@inlined
def describe_candidate(contested: Contested, cell: CellView, sample: int) -> tuple[Lanes, Lanes]:
    """Its keys in their order, and its plane, at each of the cell's pixels."""
    planes, samples, sample = contested.planes, contested.described.samples, unsigned(sample)
    du, dv = cell.x - planes.u[sample], cell.y - planes.v[sample]
    w = plane_at(planes, sample, du, dv)
    level = clamp((w - cell.middle) * cell.per_range, 1.0)
    step = squash(w - cell.nearest_w, cell.knee)
    du, dv = (
        clamp(du * cell.per_spacing, FARTHEST_OFFSET),
        clamp(dv * cell.per_spacing, FARTHEST_OFFSET),
    )
    distance, contrast = math.sqrt(fma(du, du, dv * dv)), abs(cell.colors[0] - samples[0, sample])
    contrast += abs(cell.colors[1] - samples[1, sample]) + abs(cell.colors[2] - samples[2, sample])
    contrast = math.sqrt(contrast) * CONTRAST_SCALE
    support, layering = spread(samples[3, sample]), spread(planes.layering[sample])
    return (level, level * level, step, abs(step), du, dv, distance, contrast, support, layering), w
