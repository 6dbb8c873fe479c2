"""Which way a depth image's surfaces face."""

import math

import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.runtime.jit import inlined, single, unsigned
from edgesr_ros.core.runtime.parallel import parallel

# Steps in depth per step sideways, beyond which two neighbours lie on different surfaces. An edge
# pixel may have its jump to the right or below, and this tells which.
STEEPEST, STEEPEST_AT_EDGE = 30.0, 1.0

Vector = tuple[float, float, float]


def surface_normals(points: Floats, edges: Bytes, focal: tuple[float, float]) -> Floats:
    """Unit vectors towards the camera; NaN where a pixel's surface has no width or no height."""
    normals, edges = np.empty_like(points), edges.reshape(points.shape[:2])  # or it raises
    _fill_row(len(points), points, edges, (single(focal[0]), single(focal[1])), normals)
    return normals


@parallel
def _fill_row(
    i: int, points: Floats, edges: Bytes, focal: tuple[float, float], normals: Floats
) -> None:
    for j in range(points.shape[1]):
        a, b = (
            _tangent(points, edges, i, j, 1, focal[1]),
            _tangent(points, edges, i, j, 0, focal[0]),
        )
        x, y, z = a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
        scale, row = single(1) / math.sqrt(x * x + y * y + z * z), unsigned(i)
        normals[row, j, 0], normals[row, j, 1], normals[row, j, 2] = x * scale, y * scale, z * scale


@inlined
def _tangent(points: Floats, edges: Bytes, i: int, j: int, down: int, focal: float) -> Vector:
    """From the neighbour before to the one after, as far as they lie on the pixel's surface."""
    own, before = (
        (unsigned(i), unsigned(j)),
        (unsigned(max(i - down, 0)), unsigned(max(j - 1 + down, 0))),
    )
    after = unsigned(min(i + down, len(edges) - 1)), unsigned(min(j + 1 - down, edges.shape[1] - 1))
    y, x = before if _are_joined(points, edges, before, own, focal) else own
    row, column = after if _are_joined(points, edges, own, after, focal) else own
    first, last = points[y, x], points[row, column]
    return last[0] - first[0], last[1] - first[1], last[2] - first[2]


@inlined
def _are_joined(
    points: Floats, edges: Bytes, first: tuple[int, int], second: tuple[int, int], focal: float
) -> bool:
    z, steepest = (
        points[first[0], first[1], 2],
        single(STEEPEST_AT_EDGE if edges[first] else STEEPEST),
    )
    return abs(points[second[0], second[1], 2] - z) * focal <= steepest * z
