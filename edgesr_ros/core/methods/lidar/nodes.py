"""Puts scattered points on a grid in the output image, on which the surface model can work."""

import math

import cv2
import numpy as np

from edgesr_ros.core.arrays import Floats, Mask
from edgesr_ros.core.geometry.lattice import MAX_RATIO
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.geometry.zbuffer import z_buffer

NODES_PER_SPACING, LEAST_PITCH = 2, 2  # the latter in pixels
OVERSHOOT, OTHER_SURFACE = 1.15, 1.07  # ratios of depth
IN_DOUBT = 0.6  # the chance of being on the right surface
SPECK = (1, 5), (5, 1)  # windows that enclose one, in nodes
# The windows, in nodes, in which nearer points may enclose a point. Rings may run either way.
WINDOWS = (5, 5), (15, 3), (3, 15)


def on_grid(points: Samples) -> Samples:
    """The grid spans the points, with about four nodes for each."""
    pitch = min(max(round(points.spacing / NODES_PER_SPACING), LEAST_PITCH), MAX_RATIO)
    if not (is_ahead := points.z > 0).any():
        return on_nodes(points, pitch, (0, 0), (1, 1))
    # On multiples of the pitch, so that the nodes stay in place from frame to frame.
    rows, columns = ((x[is_ahead] + 0.5) // pitch for x in (points.v, points.u))
    corner = int(rows.min()) * pitch, int(columns.min()) * pitch
    return on_nodes(points, pitch, corner, (int(np.ptp(rows)) + 1, int(np.ptp(columns)) + 1))


def on_nodes(
    points: Samples, pitch: int, corner: tuple[int, int], shape: tuple[int, int]
) -> Samples:
    """Each node's nearest point, at its own place. `corner` is the first node's top left pixel."""
    top, left = (first - 0.5 for first in corner)
    u, v, z = (np.append(x, np.float32(np.nan)) for x in points[:3])  # the last is an empty node's
    nearest = z_buffer((u - left) / pitch, (v - top) / pitch, z, shape).point
    rows, columns = (np.indices(shape, np.float32) + 0.5) * pitch
    is_hole = nearest < 0
    return points._replace(
        u=np.where(is_hole, left + columns, u[nearest]),
        v=np.where(is_hole, top + rows, v[nearest]),
        z=z[nearest],
        size=np.zeros(shape, np.float32),
        pitch=(float(pitch), float(pitch)),
        spacing=float(pitch),
    )


def visibility(z: Floats) -> Floats:
    """1, or less for a point that nearer ones enclose, and that the camera may therefore not see.

    It is only the network's hint, since the background also shows between the bars of a fence. It
    does not use the parallax, as a cloud's origin need not be the sensor's place.
    """
    w = np.nan_to_num(1 / z)
    closed = (cv2.morphologyEx(w, cv2.MORPH_CLOSE, np.ones(size, np.uint8)) for size in WINDOWS)
    return np.mean([np.square(np.square(w / (front + 1e-12))) for front in closed], axis=0)


def within_range(fitted: Floats, z: Floats, widest_gap: float) -> Mask:
    """Whether each lies among the depths of the points around. A plane may run off to infinity."""
    window = np.ones((2 * math.ceil(widest_gap / 2) + 1,) * 2, np.uint8)
    farthest, inverse_nearest = (cv2.dilate(np.nan_to_num(x), window) for x in (z, 1 / z))
    return (fitted < OVERSHOOT * farthest) & (OVERSHOOT * fitted * inverse_nearest > 1)


def nearer_in_doubt(z: Floats, confidence: Floats) -> Floats:
    """Doubtful nodes and far specks join the nearer surface beside them, so that no object shrinks.

    A speck is enclosed both across and down, which the gap between two bars is not.
    """
    w = np.nan_to_num(1 / z)
    beside = cv2.dilate(w, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    across, down = (cv2.morphologyEx(w, cv2.MORPH_CLOSE, np.ones(s, np.uint8)) for s in SPECK)
    nearer = np.maximum(np.minimum(across, down), beside * (confidence < IN_DOUBT))
    return np.divide(1, nearer, out=z.copy(), where=nearer * z > OTHER_SURFACE)


def between_points(is_known: Mask, widest_gap: float) -> Mask:
    """The nodes in gaps of up to so many. None lies beyond the outermost points."""
    reach = math.ceil(widest_gap / 2)
    padded = np.pad(is_known, reach).view(np.uint8)
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((2 * reach + 1,) * 2, np.uint8))
    return closed[reach:-reach, reach:-reach] > 0
