"""A time-of-flight camera that looks at a scene known from the colour camera's point of view."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.geometry.camera import Camera, Rig
from edgesr_ros.core.geometry.lens import rays
from edgesr_ros.core.runtime.jit import kernel

DARK = 40  # surfaces darker than this return little light


@dataclass(frozen=True)
class TofSensor:
    noise: float = 0.003  # as a share of depth; doubled on dark pixels
    mixes: bool = True  # whether a pixel averages its footprint, giving mixed values at boundaries
    drops_mixed: float = 0.5
    drops_dark: float = 0.3

    def capture(self, color: Bytes, truth: Floats, rig: Rig, rng: np.random.Generator) -> Floats:
        """Metres, NaN for holes. `color` and the whole `truth` are in the pinhole `rig.color`."""
        fine = 3 if self.mixes else 1
        height, width = rig.depth.shape
        directions = rays(rig.depth.resized(width * fine, height * fine))
        projection = rig.color.k @ rig.depth_to_color[:3]
        depth, brightness = _trace(1 / truth, color, directions, projection)

        def footprints(image: Floats) -> Floats:
            return np.stack([image[i::fine, j::fine] for i in range(fine) for j in range(fine)])

        depths = footprints(depth)
        measured = (1 / depths).sum(0) / (1 / depths**2).sum(0)  # near surfaces return more light
        mixed = depths.max(0) > 1.05 * depths.min(0)
        dark = footprints(brightness).mean(0) < DARK
        measured *= 1 + self.noise * (1 + dark) * rng.standard_normal(measured.shape)
        chance = np.maximum(self.drops_mixed * mixed, self.drops_dark * dark)
        measured[rng.random(measured.shape) < chance] = np.nan
        return measured


def tof_rig(color: Camera, ratio: float = 3.0, baseline: float = 0.04) -> Rig:
    """A depth camera beside `color` with a slightly wider view, a real lens and a slight turn."""
    width, height = (round(1.05 * side / ratio) for side in (color.width, color.height))
    fx, fy = np.diag(color.k)[:2] / ratio
    cx, cy = (color.k[:2, 2] + 0.5) * (width / color.width, height / color.height) - 0.5
    depth = Camera(width, height, [fx, 0, cx, 0, fy, cy, 0, 0, 1], [-0.08, 0.03, 0.001, -0.001])
    return Rig(color, depth, rigid_transform((0.4, -0.8, 0.5), (baseline, 0, 0)))


def rigid_transform(degrees: Array | tuple[float, ...], metres: Array | tuple[float, ...]) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(np.radians(degrees)).as_matrix(), metres
    return matrix


@kernel
def _trace(w: Floats, color: Bytes, directions: Floats, p: Array) -> tuple[Floats, Floats]:
    """Follows each ray from near to far across the inverse depth map `w`, until it meets it.

    A ray that passes behind an object and meets nothing sees what the colour camera cannot:
    the background that it last passed over is taken to go on there.
    """
    height, width = w.shape
    depth = np.empty(directions.shape[:2], np.float32)
    brightness = np.empty_like(depth)
    high, low = 1.03 * w.max(), 0.97 * w.min()
    steps = int(1.5 * np.hypot(p[0, 3], p[1, 3]) * (high - low)) + 2  # under a pixel each
    step = (high - low) / steps
    for i in range(directions.shape[0]):
        for j in range(directions.shape[1]):
            x, y = directions[i, j, 0], directions[i, j, 1]
            du, dv = p[0, 0] * x + p[0, 1] * y + p[0, 2], p[1, 0] * x + p[1, 1] * y + p[1, 2]
            dz = p[2, 0] * x + p[2, 1] * y + p[2, 2]
            if np.isnan(dz):
                depth[i, j] = brightness[i, j] = np.nan
                continue
            seen_row = seen_column = 0
            for n in range(steps + 1):
                level = high - n * step
                along = (1 - p[2, 3] * level) / dz
                row = min(max(int(dv * along + p[1, 3] * level + 0.5), 0), height - 1)
                column = min(max(int(du * along + p[0, 3] * level + 0.5), 0), width - 1)
                behind = w[row, column] - level
                if behind < 1.2 * step + 0.01 * level:
                    seen_row, seen_column = row, column
                    if behind >= 0:
                        break
            depth[i, j] = (1 / w[seen_row, seen_column] - p[2, 3]) / dz
            brightness[i, j] = 0
            for c in range(3):
                brightness[i, j] += color[seen_row, seen_column, c] / 3
    return depth, brightness
