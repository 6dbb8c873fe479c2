"""Scenes with known answers, ray-cast through OpenCV's lens model rather than the product's."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from edgesr_ros import Camera, Rig


def make_rig(ratio=3.0, size=(480, 360), baseline=0.05, roll=0.5):
    """Two distorted lenses side by side; the depth camera's view is a little wider."""
    width, height = size
    focal = 0.9 * width
    color = Camera(width, height, _k(focal, width, height), [0.06, -0.1, 0.001, -0.001, 0.02])
    columns, rows = round(1.1 * width / ratio), round(1.1 * height / ratio)
    depth = Camera(columns, rows, _k(focal / ratio, columns, rows), [-0.12, 0.05, -0.001, 0.002])
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("xyz", [0.3, -0.6, roll], degrees=True).as_matrix()
    pose[0, 3] = baseline
    return Rig(color, depth, pose)


def _k(focal, width, height):
    return [focal, 0, width / 2 + 0.3, 0, focal, height / 2 - 0.8, 0, 0, 1]


@dataclass
class Panel:
    """The plane z = distance + tilt * x in the colour camera's frame, cut to a rectangle."""

    distance: float
    shade: tuple = (120, 130, 140)
    tilt: float = 0.0
    x: tuple = (-np.inf, np.inf)
    y: tuple = (-np.inf, np.inf)


def directions(camera):
    pixels = np.dstack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)))
    points = pixels.reshape(-1, 1, 2).astype(np.float64)
    guess = cv2.undistortPoints(points, camera.k, np.pad(camera.d, (0, 8 - camera.d.size)))
    return np.dstack([guess.reshape(pixels.shape), np.ones(camera.shape)])


def cast(panels, rays, origin=(0, 0, 0)):
    """How far along each ray the first panel lies, and which one it is."""
    reaches = []
    for panel in panels:
        normal = np.array([-panel.tilt, 0, 1])
        reach = (panel.distance - normal @ origin) / (rays @ normal)
        x, y = (origin[axis] + reach * rays[..., axis] for axis in (0, 1))
        hit = (
            (reach > 0) & (panel.x[0] < x) & (x < panel.x[1]) & (panel.y[0] < y) & (y < panel.y[1])
        )
        reaches.append(np.where(hit, reach, np.inf))
    return np.min(reaches, axis=0), np.argmin(reaches, axis=0)


def photograph(panels, rig):
    """The raw colour and depth images."""
    shades = np.array([panel.shade for panel in panels], np.uint8)
    rays = directions(rig.depth) @ rig.depth_to_color[:3, :3].T
    depth, _ = cast(panels, rays, rig.depth_to_color[:3, 3])
    return shades[cast(panels, directions(rig.color))[1]], depth.astype(np.float32)


def ground_truth(panels, rig, camera):
    """For each pixel of `camera`: its depth, and whether the depth camera sees it or is blocked."""
    rays = directions(camera)
    depth, _ = cast(panels, rays)
    origin = rig.depth_to_color[:3, 3]
    towards = rays * depth[..., None] - origin
    is_blocked = cast(panels, towards, origin)[0] < 0.999
    local = (towards @ rig.depth_to_color[:3, :3]).reshape(-1, 1, 3)
    pixels, _ = cv2.projectPoints(local, np.zeros(3), np.zeros(3), rig.depth.k, rig.depth.d)
    pixels = pixels.reshape(*camera.shape, 2)
    in_view = ((pixels > 0) & (pixels < (rig.depth.width - 1, rig.depth.height - 1))).all(axis=2)
    return depth, in_view & ~is_blocked, is_blocked


# From a LiDAR's axes (x ahead, z up) to a camera's.
LIDAR_AXES = np.array([[0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1.0]])


def beams(up, right):
    """Unit vectors on a camera's axes, from degrees."""
    up, right = np.broadcast_arrays(np.radians(up), np.radians(right))
    return np.stack([np.cos(up) * np.sin(right), -np.sin(up), np.cos(up) * np.cos(right)], -1)


def returns(panels, mount, rays):
    """Points on a LiDAR's axes, or NaN. `mount` is its pose, as if it had a camera's axes."""
    reach = cast(panels, rays @ mount[:3, :3].T, mount[:3, 3])[0]
    return (rays * np.where(reach < 300, reach, np.nan)[..., None]) @ LIDAR_AXES[:3, :3]


def sweep(panels, mount, apart, along=0.2, top=25.0):
    """(rings, firings, 3) of a spinning LiDAR, whose rings lie so many degrees `apart`."""
    rings, firings = np.arange(top, -30, -apart), np.arange(-180, 180, along)
    return returns(panels, mount, beams(rings[:, None], firings))
