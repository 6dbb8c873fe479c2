"""A ray caster for boxes, cylinders and ellipsoids."""

import math

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.runtime.jit import inlined, kernel

# Each solid is one of these, spanning -1 to 1 in a frame of its own. A cylinder's axis is y.
BOX, CYLINDER, BALL = range(3)
_BUNDLE = 24  # neighbouring rays that skip the same solids

Vector = tuple[float, float, float]


@kernel
def cast(
    kinds: Array, to_local: Array, bounds: Array, origin: Array, directions: Array
) -> tuple[Floats, Array]:
    """For each of the (n, 3) directions: how many of it reach the first solid, and which that is.

    `to_local` holds each solid's 3x4 map into its own frame, and `bounds` the centre and radius
    of a ball around it. From inside a solid, a ray meets its far wall.
    """
    reach = np.full(len(directions), np.inf, np.float32)
    hit = np.zeros(len(directions), np.int32)
    centres = bounds[:, :3] - origin
    distances = np.sqrt((centres**2).sum(axis=1))
    half_angles = np.where(distances > bounds[:, 3], np.arcsin(bounds[:, 3] / distances), np.pi)
    for first in range(0, len(directions), _BUNDLE):
        last = min(first + _BUNDLE, len(directions))
        axis, narrowest = _unit(directions, (first + last) // 2), 1.0
        for n in range(first, last):
            narrowest = min(narrowest, _dot(axis, _unit(directions, n)))
        spread = math.acos(max(narrowest, -1.0))
        for solid in range(len(kinds)):
            widest = spread + half_angles[solid]
            if widest < math.pi and _dot(axis, _unit(centres, solid)) < math.cos(widest):
                continue
            start = mapped(to_local, solid, (origin[0], origin[1], origin[2]), 1.0)
            for n in range(first, last):
                ray = directions[n, 0], directions[n, 1], directions[n, 2]
                along = _meet(kinds[solid], start, mapped(to_local, solid, ray, 0.0))
                if along < reach[n]:
                    reach[n], hit[n] = along, solid
    return reach, hit


@inlined
def mapped(maps: Array, n: int, p: Vector, offset: float) -> Vector:
    """`offset` is 1 for a point and 0 for a direction."""
    return (
        _dot((maps[n, 0, 0], maps[n, 0, 1], maps[n, 0, 2]), p) + offset * maps[n, 0, 3],
        _dot((maps[n, 1, 0], maps[n, 1, 1], maps[n, 1, 2]), p) + offset * maps[n, 1, 3],
        _dot((maps[n, 2, 0], maps[n, 2, 1], maps[n, 2, 2]), p) + offset * maps[n, 2, 3],
    )


@inlined
def local_normal(kind: int, p: Vector) -> Vector:
    """At a point on the solid, in its own frame."""
    x, y, z = p
    if kind == BALL:
        return p
    if kind == CYLINDER:
        return (0.0, y, 0.0) if y * y > x * x + z * z else (x, 0.0, z)
    if abs(x) > max(abs(y), abs(z)):
        return x, 0.0, 0.0
    return (0.0, y, 0.0) if abs(y) > abs(z) else (0.0, 0.0, z)


@inlined
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _unit(vectors: Array, n: int) -> Vector:
    v = vectors[n, 0], vectors[n, 1], vectors[n, 2]
    scale = 1 / math.sqrt(_dot(v, v))
    return v[0] * scale, v[1] * scale, v[2] * scale


@inlined
def _meet(kind: int, start: Vector, ray: Vector) -> float:
    enters, leaves = -math.inf, math.inf
    if kind != BOX:
        round_y = 1.0 if kind == BALL else 0.0
        p, d = (start[0], round_y * start[1], start[2]), (ray[0], round_y * ray[1], ray[2])
        a, b = _dot(d, d), _dot(p, d)
        discriminant = b * b - a * (_dot(p, p) - 1)
        if discriminant < 0:
            return math.inf
        enters, leaves = (-b - math.sqrt(discriminant)) / a, (-b + math.sqrt(discriminant)) / a
    for axis in range(3):
        if kind == BOX or (kind == CYLINDER and axis == 1):
            per_step = 1 / ray[axis]
            one, other = (-1 - start[axis]) * per_step, (1 - start[axis]) * per_step
            enters, leaves = max(enters, min(one, other)), min(leaves, max(one, other))
    if enters > leaves or leaves <= 0:
        return math.inf
    return enters if enters > 0 else leaves
