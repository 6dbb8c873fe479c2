"""Streets, rooms and photographs as a LiDAR beside the camera sees them."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.core.geometry.projection import point_samples
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.lab.simulation.faults import smooth_noise
from edgesr_ros.lab.simulation.furnishing import log_uniform
from edgesr_ros.lab.simulation.lidar import ring_rays, rosette_rays
from edgesr_ros.lab.simulation.rooms import Room
from edgesr_ros.lab.simulation.streets import random_street, random_yard
from edgesr_ros.lab.simulation.tof import rigid_transform
from edgesr_ros.lab.training.cameras import SIDE, through_lens
from edgesr_ros.lab.training.rigs import centred_camera, with_color_faults
from edgesr_ros.lab.training.surface_cameras import FINE, SurfaceSource

SCENES = {"street": 0.54, "yard": 0.22, "room": 0.16, "photograph": 0.08}
PATTERNS = {"rings": 0.72, "rosette": 0.12, "scattered": 0.06, "grid": 0.1}
WIDER = 1.7  # the rays span this many times the view, as parallax moves some into it
LEAST_FOCAL, ROOM_FOCAL = 110, 330  # nodes; a longer lens would see little of a room


class Sweep(NamedTuple):
    color: Bytes
    points: Samples
    truth: Floats  # in the colour image


class SweepSource(SurfaceSource):
    def sweep(self, rng: np.random.Generator) -> Sweep:
        scene = rng.choice(list(SCENES), p=list(SCENES.values()))
        focal, rays = _random_rays(rng)
        while scene == "room" and focal > ROOM_FOCAL:
            focal, rays = _random_rays(rng)
        camera = centred_camera(SIDE, focal, focal).resized(FINE * SIDE, FINE * SIDE)
        # The rays miss their nominal way, as on rough ground, with blunt beams or rounded angles.
        scatter = log_uniform(0.01, 0.25, rng) / focal * rng.choice([0, 1, 1, 1])
        true_rays = rays + scatter * rng.standard_normal(rays.shape)
        if scene == "photograph":
            color, truth = self._photograph(rng, is_stepped=False)
            origin, ranges = np.zeros(3), _looked_up(truth, camera, true_rays)
        else:
            room, pose = self._stage(scene, focal, rng)
            color, truth = room.render(camera, pose)
            origin = _random_mount(0.06 if scene == "room" else 0.2, rng)
            place = pose[:3] @ [*origin, 1]
            ranges = room.trace(place, true_rays.reshape(-1, 3) @ pose[:3, :3].T)
            if rng.random() < 0.3:  # a wide beam returns the nearer of two surfaces
                beside = rays + rng.uniform(0.1, 0.5) / focal * rng.standard_normal(rays.shape)
                other = room.trace(place, beside.reshape(-1, 3) @ pose[:3, :3].T)
                ranges = np.where(other < 0.85 * ranges, other, ranges)
        ranges = _measured(ranges.reshape(rays.shape[:2]), scene in ("street", "yard"), rng)
        error = Rotation.from_rotvec(rng.normal(0, rng.choice([0, 0.2, 0.4, 0.9]) / focal, 3))
        points = error.apply((origin + rays * ranges[..., None]).reshape(-1, 3))
        samples = _with_dropouts(point_samples(points, camera), color, truth, rng)
        color = with_color_faults(through_lens(_as_outdoors(color, rng), rng), rng, shifted=0.02)
        # `align` needs the depth as it is without colour.
        return Sweep(color * (rng.random() > 0.04), samples, truth)

    def _stage(self, kind: str, focal: float, rng: np.random.Generator) -> tuple[Room, Array]:
        if kind == "room":
            return self._room(rng)[:2]
        if kind == "yard":
            return random_yard(self._paints, SIDE / 2 / focal, rng), np.eye(4)
        yaw = rigid_transform((0, rng.normal(0, 14), 0), (0, 0, 0))
        pose = yaw @ rigid_transform((rng.normal(-2, 3), 0, rng.normal(0, 2)), (0, 0, 0))
        return random_street(self._paints, rng), pose


def _random_rays(rng: np.random.Generator) -> tuple[float, Array]:
    """The focal length in nodes, and (lines, returns, 3) directions."""
    pattern = rng.choice(list(PATTERNS), p=list(PATTERNS.values()))
    apart = np.radians(log_uniform(0.2, 2.6, rng) if rng.random() < 0.65 else rng.uniform(0.3, 0.5))
    along = min(np.radians(log_uniform(0.09, 0.4, rng)), apart) if pattern == "rings" else apart / 2
    apart = apart if pattern == "rings" else along
    spacing = np.sqrt(apart * along)
    focal = max(rng.uniform(rng.choice([0.9, 1.6, 1.6, 1.6]), 2.5) / spacing, LEAST_FOCAL)
    half = min(WIDER * SIDE / 2 / focal, 0.9)
    count = int((2 * half / spacing) ** 2)
    if pattern == "rosette":
        rays = rosette_rays(2 * count, spacing * rng.uniform(0.25, 1), 1.5 * half, rng)[None]
    elif pattern == "scattered":
        up, right = rng.uniform(-half, half, (2, count))
        rays = ring_rays(up, right[:, None]).swapaxes(0, 1)
    else:
        lines = np.arange(-half, half, apart)
        if pattern == "rings":  # uneven, denser in the middle, and ending within the view
            lines += apart * rng.normal(0, rng.choice([0, 0.05, 0.15]), len(lines))
            lines *= 1 + rng.choice([0, 0, 0.4, 1]) * np.abs(lines) / half
            if rng.random() < 0.25:  # a dense band, and far fewer rings outside it
                is_kept = np.arange(len(lines)) % rng.integers(2, 7) == 0
                lines = lines[is_kept | (np.abs(lines - rng.normal(0, 0.3 * half)) < 0.25 * half)]
            lines = lines[lines < half * rng.choice([1, 1, rng.uniform(0, 0.6)])]
        phases = along * rng.random((len(lines), 1)) * (pattern == "rings" and rng.random() < 0.6)
        tilt = rng.normal(0, 0.15) * (pattern == "rings")  # rings off the equator are bent
        rays = ring_rays(lines + tilt, np.arange(-half, half, along) + phases)
        rays = rays @ Rotation.from_rotvec((tilt, 0, 0)).as_matrix()
    turn = rng.normal(0, (0.02, 0.02, rng.choice([0.003, 0.02, 0.02, 0.3])))
    return focal, rays @ Rotation.from_rotvec(turn).as_matrix()


def _as_outdoors(color: Bytes, rng: np.random.Generator) -> Bytes:
    """Dappled or in deep shade, and off in places, as things move while a LiDAR turns."""
    shape = color.shape[:2]
    if rng.random() < 0.5:
        patches = smooth_noise(shape, log_uniform(1, 12, rng), rng) > rng.uniform(-0.5, 1)
        light = log_uniform(0.25, 1, rng) * (1 - rng.uniform(0, 0.6) * patches)
        color = (color * light[..., None]).astype(np.uint8)
    if rng.random() < 0.4:
        size = FINE * rng.uniform(0.3, 1.2)
        y, x = (at + size * smooth_noise(shape, 25, rng) for at in np.indices(shape))
        places = np.dstack([x, y]).astype(np.float32)
        color = cv2.remap(color, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    return color


def _random_mount(size: float, rng: np.random.Generator) -> Array:
    """Mostly above the camera, and often behind it."""
    return size * rng.choice([0.3, 1, 1, 2]) * rng.normal((0, -0.6, -0.4), (0.5, 0.5, 0.8))


def _looked_up(depth: Floats, camera: Camera, rays: Array) -> Array:
    u, v = np.moveaxis(rays @ camera.k[:2].T / rays[..., 2:], 2, 0).astype(np.float32)
    rows, columns = (np.rint(x).astype(int).clip(0, len(depth) - 1) for x in (v, u))
    return depth[rows, columns] / rays[..., 2]


def _measured(ranges: Array, is_outdoors: bool, rng: np.random.Generator) -> Array:
    """With noise, each ring's own offset, and an end to the range."""
    noise = log_uniform(0.005, 0.04, rng) if is_outdoors else log_uniform(0.001, 0.015, rng)
    offsets = rng.choice([0, 1]) * rng.standard_normal((len(ranges), 1))
    ranges = ranges + noise * rng.choice([0, 1, 1, 1, 1]) * (
        rng.standard_normal(ranges.shape) + offsets
    )
    farthest = rng.uniform(50, 150) * rng.uniform(0.8, 1, ranges.shape)
    return np.where(ranges < farthest, ranges, np.nan)


def _with_dropouts(
    points: Samples, color: Bytes, truth: Floats, rng: np.random.Generator
) -> Samples:
    """Some returns fail by chance, and dark things return little or nothing."""
    at = tuple(np.nan_to_num(x).clip(0, len(color) - 1).astype(int) for x in (points.v, points.u))
    chances = np.full(points.z.shape, rng.choice([0, 0, 0.02, 0.1]))
    if rng.random() < 0.3:
        grey = cv2.blur(color.max(axis=2), (5, 5))
        is_dark = grey[at] < min(np.quantile(grey, rng.uniform(0.02, 0.2)), 70)
        chances[is_dark & (points.z < 1.2 * truth[at])] = rng.choice([0.5, 0.9, 1])
    is_lost = rng.random(chances.shape) < chances
    return points._replace(z=np.where(is_lost, np.float32(np.nan), points.z))
