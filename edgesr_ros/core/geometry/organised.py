"""Tells a depth camera's organised cloud from a LiDAR's, and gives it the samples of a depth image.

The cloud's frame may be anywhere, so the sensor is not sought in it. Instead, each point's ray in
the colour camera is regressed on its row, its column and its inverse depth. The first two give the
pitch and the roll, and the third the parallax. The points themselves are used as they are.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.core.geometry.noise import white_noise
from edgesr_ros.core.geometry.projection import point_samples
from edgesr_ros.core.geometry.samples import Samples

PROBES, LEAST_PROBES = 1500, 8
LARGEST_RESIDUAL = 0.03  # of the grid's side; points in any other order leave about 0.3
OBLONG = 1.6  # a LiDAR's rings lie farther apart than this times its firings
BEHIND = -0.05  # metres; a sensor with any point farther back than this spins
WIDEST_RAY = 1.2  # on the plane z = 1; farther out, no polynomial follows a wide or turned lens
WIDEST_SENSOR = 2.2  # half its side in focal lengths; a spinning one has 3.1
FEW = 0.25  # of the points; a frame with fewer may be too empty to show its grid
SAME_PITCH = 0.03  # how far a stream's may seem to vary with its scene
RIDGE = 1e-4  # keeps the lens and the parallax at 0 where a scene does not show them
_KNOTS = 17  # per side, at which the lens's spread is evaluated


class SensorGrid(NamedTuple):
    shape: tuple[int, int]  # the rows and columns that the points really come in
    centre: Array  # the middle's ray, on the plane z = 1
    jacobian: Array  # how that ray changes per column and per row, as the columns of a 2x2
    baseline: Array  # how it changes with inverse depth: the sensor's x and y
    spread: Floats  # how much farther apart the rays are than in the middle, at the knots

    def upright(self, image: Array) -> Array:
        """With its rows and columns as nearly as possible along the camera's."""
        is_turned, steps = self._orientation()
        image = image.swapaxes(0, 1) if is_turned else image
        return image[:: int(np.sign(steps[1, 1])), :: int(np.sign(steps[0, 0]))]

    def pinhole(self) -> Camera:
        """The one that would see the upright grid most nearly as it is."""
        height, width = self.upright(np.empty((*self.shape, 0))).shape[:2]
        fx, fy = 1 / np.hypot(*self._orientation()[1])
        cx, cy = (np.array([width, height]) - 1) / 2 - self.centre * (fx, fy)
        return Camera(width, height, [fx, 0, cx, 0, fy, cy, 0, 0, 1])

    @property
    def roll(self) -> float:
        across, down = self._orientation()[1][:, 0]
        return math.atan(down / across)

    def _orientation(self) -> tuple[bool, Array]:
        is_turned = bool(abs(self.jacobian[1, 0]) > abs(self.jacobian[0, 0]))
        return is_turned, self.jacobian[:, ::-1] if is_turned else self.jacobian


def find_grid(points: Floats, last: SensorGrid | None = None) -> SensorGrid | None:
    """None unless (rows, columns, 3) points are a camera's. `last` is the previous frame's."""
    if min(points.shape[:2]) < 2 or (points[..., 2] < BEHIND).any():
        return None
    last = last if last and math.prod(last.shape) * 3 == points.size else None
    # pmd's driver exchanges the width and the height.
    for shape in [last.shape] if last else [points.shape[:2], points.shape[1::-1]]:
        if found := _fit(points.reshape(*shape, 3)):
            change = np.abs(found.jacobian - (last or found).jacobian).max()
            is_same = change < SAME_PITCH * np.abs(found.jacobian).max()
            return found._replace(jacobian=(last or found).jacobian) if is_same else found
    return last if np.isfinite(points[..., 2]).mean() < FEW else None


def grid_cloud_samples(points: Floats, grid: SensorGrid, camera: Camera) -> Samples:
    """As `rig_samples`, from points in the frame of `camera`."""
    samples = point_samples(points.reshape(-1, 3), camera)
    u, v, z = (np.ascontiguousarray(grid.upright(x.reshape(grid.shape))) for x in samples[:3])
    across, down = (np.diag(camera.k) / np.diag(grid.pinhole().k))[:2].tolist()
    return samples._replace(
        u=u,
        v=v,
        z=z,
        size=cv2.resize(grid.upright(grid.spread), z.shape[::-1]),
        pitch=(down, across),
        spacing=max(down, across),
        parallax=tuple((np.diag(camera.k)[:2] * grid.baseline).tolist()),
        roll=grid.roll,
        noise=white_noise(z),
    )


def _fit(points: Floats) -> SensorGrid | None:
    (height, width), side = points.shape[:2], max(points.shape[:2])
    known = np.flatnonzero(points[..., 2] > 0)
    rows, columns = np.divmod(known[:: len(known) // PROBES + 1], width)
    x, y, z = points[rows, columns].T.astype(float)
    is_ahead = np.hypot(x, y) < WIDEST_RAY * z
    if is_ahead.sum() < LEAST_PROBES or _is_sparse(points, rows, columns):
        return None
    a, b = (2 * columns + 1 - width) / side, (2 * rows + 1 - height) / side
    a, b, x, y, w = (each[is_ahead] for each in (a, b, x, y, 1 / z))
    terms, seen = np.column_stack([_lens_terms(a, b), w, a * w, b * w]), np.c_[x * w, y * w]
    ridge = np.diag([1e-9] * 3 + [RIDGE] * (terms.shape[1] - 3))
    fit = np.linalg.solve(terms.T @ terms + ridge, terms.T @ seen)
    half_sides = np.linalg.svd(fit[1:3], compute_uv=False)
    residual = np.quantile(np.hypot(*(terms @ fit - seen).T), 0.9) / 2
    is_regular = residual < LARGEST_RESIDUAL * half_sides[1]
    if not (is_regular and half_sides[0] < min(OBLONG * half_sides[1], WIDEST_SENSOR)):
        return None
    across, down = (np.linspace(-n / side, n / side, _KNOTS) for n in (width, height))
    knots = _lens_terms(*np.meshgrid(across, down)) @ fit[:-3]
    steps = np.stack(np.gradient(knots, down, across, axis=(0, 1)), axis=-1)
    spread = np.sqrt(np.abs(np.linalg.det(steps)) / half_sides.prod()).clip(0.5, 3)
    return SensorGrid(
        (height, width), fit[0], fit[1:3].T * 2 / side, fit[-3], spread.astype(np.float32)
    )


def _lens_terms(a: Array, b: Array) -> Array:
    r2 = a * a + b * b
    terms = np.ones_like(a), a, b, a * a, a * b, b * b, a * r2, b * r2, a * r2 * r2, b * r2 * r2
    return np.stack(terms, axis=-1)


def _is_sparse(points: Floats, rows: Array, columns: Array) -> bool:
    """As the cloud of a small depth image that was registered to a large colour image."""
    beside = points[rows - 1, columns, 2], points[rows, columns - 1, 2]
    return min(np.isfinite(z).mean() for z in beside) < 0.4
