"""Decides each pixel's depth: its own side's near an edge, and one smooth surface elsewhere.

Every believed sample adds its `blend_share` to the pixels around it, and the sums become depth.
Only the edge map keeps that blend from mixing two surfaces.

The CPU and the GPU both run these very functions. A `Lanes` is a number that differs from pixel to
pixel, so `where(condition, a, b)` stands for `if`; `fma(a, b, c)` is a * b + c. They may call new
helpers freely; only a new step between them needs a line in each back end's `kernels.py`.
"""

import math
from typing import NamedTuple

from edgesr_ros.core.methods.fast.cells import RADIUS, Cells, locate
from edgesr_ros.core.methods.fast.planes import Planes
from edgesr_ros.core.methods.fast.sides import Sides
from edgesr_ros.core.methods.sensors import Sensor
from edgesr_ros.core.runtime.jit import inlined, single, unsigned
from edgesr_ros.core.runtime.lanes import Lanes, fma, where

SIDE_WEIGHT = 0.3  # of a pixel's side, beside planes that weigh up to 1 each
GAP_WEIGHT = 0.5  # of a blend, a spacing past the last row of samples; it is over 2 among them
GATE_TOLERANCES = 2  # how far from its side a plane may be, to be blended into it


class FillRules(NamedTuple):
    radius: float  # pixels over which a sample is blended
    max_gap: float  # pixels
    gate: float  # near an edge, planes within this share of a pixel's side smooth it; 0 for none
    per_jump: float  # over the share by which a blend may differ from its pixel's side; 0 for any

    @property
    def edge_zone(self) -> int:
        """The side of the square around an edge pixel in which the blend could reach across it."""
        return 2 * math.ceil(self.radius) + 1


class Plane(NamedTuple):
    u: float
    v: float
    w: float
    slope_u: float
    slope_v: float


class Blend(NamedTuple):
    weight: Lanes
    total: Lanes  # of weight times w


class Contest(NamedTuple):
    """What the earlier stages found for a contested pixel."""

    side: Sides
    distance2: Lanes  # to its nearest sample
    near_edge: Lanes  # above 0 within the edge zone


def fill_rules(planes: Planes, sensor: Sensor, max_gap: float) -> FillRules:
    # A camera's depth gains nothing from a gate, and blurred samples would lose their correction.
    gate = GATE_TOLERANCES * planes.tolerance if sensor.is_point else 0
    radius = min(RADIUS, max_gap) * planes.spacing
    per_jump = 1 / planes.jump if sensor.is_camera else 0
    return FillRules(
        single(radius), single(max_gap * planes.spacing), single(gate), single(per_jump)
    )


@inlined
def plane_of(planes: Planes, n: int) -> Plane:
    return Plane(planes.u[n], planes.v[n], planes.w[n], planes.slope_u[n], planes.slope_v[n])


@inlined
def is_believed(plane: Plane, tolerance: float, cells: Cells, sides: Sides) -> bool:
    """A sample whose own pixel chose against it is a mixed or a stray value."""
    x, y = int(plane.u + single(0.5)), int(plane.v + single(0.5))
    n, pixel = locate(cells.slots, x, y)
    if n < 0:
        return True
    rise = plane.slope_u * (single(x) - plane.u) + plane.slope_v * (single(y) - plane.v)
    own = plane.w + rise
    return abs(sides.w[unsigned(n), pixel] - own) < tolerance * own


@inlined
def blend_share(plane: Plane, du: Lanes, dv: Lanes, rules: FillRules) -> tuple[Lanes, Lanes]:
    """A sample's weight and its plane's w, at pixels that lie (du, dv) from it."""
    per_radius2 = single(1) / (rules.radius * rules.radius)
    closeness = max(fma(du * -per_radius2, du, fma(dv * -per_radius2, dv, 1.0)), 0.0)
    return closeness * closeness, fma(plane.slope_u, du, fma(plane.slope_v, dv, plane.w))


@inlined
def share_through_gate(w: Lanes, side: Lanes, near_edge: Lanes, rules: FillRules) -> Lanes:
    """How much of its weight a plane keeps at a contested pixel, if the rules have a gate."""
    agreement = max(1.0 - abs(w - side) / fma(side, rules.gate, 1e-30), 0.0)
    return where(near_edge > 0.0, agreement, 1.0)


@inlined
def smooth_depth(blend: Blend) -> tuple[Lanes, Lanes]:
    """The depth and confidence of uncontested pixels."""
    return _depth(blend, where(blend.weight > 0.0, 1.0, 0.0))


@inlined
def contested_depth(blend: Blend, contest: Contest, rules: FillRules) -> tuple[Lanes, Lanes]:
    """The depth and confidence of contested pixels.

    Near an edge a pixel takes its side's depth alone. Only with a gate, which `point` has, are the
    planes that passed it mixed in.
    """
    # In a gap, empty pixels may part two sides with no edge between them.
    on_side = blend.weight * contest.side.w
    is_foreign = (blend.weight < GAP_WEIGHT) & (
        abs(blend.total - on_side) * rules.per_jump > on_side
    )
    takes_side = (contest.near_edge > 0.0) | (blend.weight <= 0.0) | is_foreign
    blend_factor = where(takes_side, 1.0 if rules.gate > 0.0 else 0.0, 1.0)
    side_weight = where(takes_side, SIDE_WEIGHT, 0.0)
    blend = Blend(
        fma(blend_factor, blend.weight, side_weight),
        fma(blend_factor, blend.total, side_weight * contest.side.w),
    )
    in_reach = contest.distance2 < rules.max_gap * rules.max_gap
    return _depth(blend, where(in_reach, contest.side.confidence, 0.0))


@inlined
def _depth(blend: Blend, confidence: Lanes) -> tuple[Lanes, Lanes]:
    is_known = (confidence > 0.0) & (blend.total > 0.0)
    depth = blend.weight / max(blend.total, 1e-30)
    return where(is_known, depth, math.nan), where(is_known, confidence, 0.0)
