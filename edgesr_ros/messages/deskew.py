"""Moves each point of a cloud to where it was when the colour image was taken."""

from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.runtime.jit import kernel
from edgesr_ros.errors import InputError
from edgesr_ros.messages.clouds import point_times
from edgesr_ros.messages.header import SECOND
from edgesr_ros.messages.pairing import ImagePair
from edgesr_ros.messages.transforms import TransformTree

KNOTS = 9  # poses over a sweep, between which the motion is taken as straight
LEAST_MOTION = 1e-7


class SweepMotion(NamedTuple):
    poses: Array  # (knots, 4, 4): from the sensor at each knot to the sensor at the colour's stamp
    places: Floats  # each point's time, counted in knots

    def undo(self, points: Floats) -> Floats:
        return _moved(points.reshape(-1, 3), self.places.ravel(), self.poses).reshape(points.shape)


def sweep_motion(
    tree: TransformTree, pair: ImagePair, frames: tuple[str, str], extrinsic: Array, unit: float
) -> SweepMotion | None:
    """None if TF shows no motion or does not know it. `frames` are the colour's and the cloud's.

    `unit` is the cloud's, in metres.
    """
    # With `extrinsic` set, TF may know the camera alone.
    frame, mount = (frames[1], np.eye(4)) if tree.knows(frames[1]) else (frames[0], extrinsic)
    if not (world := tree.fixed_frame(frame)):
        return None
    if (times := point_times(pair.depth)) is None:
        times = np.zeros(pair.depth.height * pair.depth.width, np.float32)
    first, last = (float(times.min()), float(times.max())) if times.size else (0, 0)
    knots = np.linspace(first, last, KNOTS if last > first else 2)
    try:
        now, *then = (
            tree.lookup(world, frame, pair.stamp + offset) @ mount
            for offset in (0, *(pair.skew + round(SECOND * knot) for knot in knots))
        )
    except InputError:  # stale odometry must not stop the depth
        return None
    poses = np.linalg.inv(now) @ then
    if np.abs(poses - np.eye(4)).max() < LEAST_MOTION:
        return None
    poses[:, :3, 3] /= unit
    return SweepMotion(poses, (times - first) * np.float32((len(knots) - 1) / (last - first or 1)))


def warm_up_deskewing() -> None:
    """Compiles the kernel, so that the first sweep in motion is not late."""
    SweepMotion(np.zeros((2, 4, 4)), np.zeros(1, np.float32)).undo(np.ones((1, 3), np.float32))


@kernel
def _moved(points: Floats, places: Floats, poses: Array) -> Floats:
    moved = np.full_like(points, np.nan)
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        if x != 0 or y != 0 or z != 0:  # the origin stands for no return
            k = min(max(int(places[n]), 0), len(poses) - 2)
            for c in range(3):
                a, b = poses[k, c], poses[k + 1, c]
                before, after = (
                    a[0] * x + a[1] * y + a[2] * z + a[3],
                    b[0] * x + b[1] * y + b[2] * z + b[3],
                )
                moved[n, c] = before + (places[n] - k) * (after - before)
    return moved
