"""Depth as a lit surface, which shows waves and relief that depth's own colours hide."""

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.core.geometry.cloud import points_of
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.report.pictures import in_rgb, labelled, tiled

REACH = 1 / 300  # focal lengths to each side, over which a slope is taken
EMPTY = 24  # the grey of a hole
MARK = np.array([255, 0, 255], np.uint8)  # which no lamp gives
# Each lamp's direction from the surface, with y down and z ahead, and its colour.
LAMPS = (
    ((-0.55, -0.65, -0.52), (205, 180, 140)),
    ((0.8, -0.1, -0.59), (40, 75, 125)),
    ((0.0, 0.8, -0.6), (45, 40, 50)),
)
AMBIENT = 38, 44, 54
INSET = 0.3  # of a picture's side


def shaded(depth: Floats, camera: Camera) -> Bytes:
    """RGB. Lamps of several colours give every direction a shade of its own."""
    reach = max(round(REACH * camera.k[0, 0]), 1)
    # Holes are closed for the slopes alone, or each would grow by the reach.
    points = points_of(fill_from_nearest(depth.astype(np.float32)), camera)
    normals = grid_normals(points, reach, is_clamped=True)
    return np.where((depth > 0)[..., None], lit(normals), np.uint8(EMPTY))


def grid_normals(points: Array, n: int, *, is_clamped: bool = False) -> Array:
    """Of any length, from the points `n` to each side. NaN at the border, unless `is_clamped`."""
    border = cv2.BORDER_REPLICATE if is_clamped else cv2.BORDER_CONSTANT
    padded = cv2.copyMakeBorder(points, n, n, n, n, border, value=(np.nan,) * 3)
    down = padded[2 * n :, n:-n] - padded[: -2 * n, n:-n]
    return np.cross(down, padded[n:-n, 2 * n :] - padded[n:-n, : -2 * n])


def before_and_after(color: Bytes, given: Floats, output: Floats, camera: Camera) -> Bytes:
    """Side by side, with the colour image small in a corner."""
    before, after = shaded(given, camera), shaded(output, camera)
    inset = cv2.resize(in_rgb(color), None, fx=INSET, fy=INSET, interpolation=cv2.INTER_AREA)
    before[-len(inset) :, : inset.shape[1]] = inset
    scale = max(camera.width / 480, 1)
    return tiled([[labelled(before, "input", scale), labelled(after, "edgesr", scale)]])


def lit(normals: Array) -> Bytes:
    """RGB, for normals of any length that face the camera."""
    directions, colors = (np.array(each, np.float32) for each in zip(*LAMPS, strict=True))
    units = np.nan_to_num(normals / (np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-20))
    return np.asarray(AMBIENT + (units @ directions.T).clip(0) @ colors).clip(0, 255).astype("u1")
