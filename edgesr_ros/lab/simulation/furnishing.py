"""Random rooms with scanned objects, furniture, or little but walls; seen from near or far."""

from collections.abc import Sequence

import numpy as np

from edgesr_ros.core.arrays import Array, Bytes
from edgesr_ros.lab.simulation.rays import BOX
from edgesr_ros.lab.simulation.rooms import Room, Solid, random_room
from edgesr_ros.lab.simulation.scans import FurnishedRoom, Scan, random_props
from edgesr_ros.lab.simulation.tof import rigid_transform


def furnished_view(
    paints: Sequence[Bytes], scans: Sequence[Scan], side: int, rng: np.random.Generator
) -> tuple[Room, Array, float]:
    """With a pose that looks at something, and a focal length for a square image of `side`."""
    room = random_room(paints, rng, things=int(rng.choice([1, 4, 10, 16, 22])))
    floor, focal = room.solids[1].centre[1] - 1, log_uniform(120, 400, rng)
    ahead = floor * log_uniform(0.1, 3, rng)
    target = np.array([rng.normal(0, 0.2 * ahead), floor, ahead])
    spread = np.linalg.norm(target) * side / focal * rng.uniform(0.2, 0.5)
    props = random_props(scans, target, spread, rng)
    room = Room(
        [*room.solids, *_boards(room, target, spread, rng)],
        room.textures,
        room.lamp,
        room.ambient,
    )
    if rng.random() < 0.5:
        target = np.array(room.solids[int(rng.integers(2, len(room.solids)))].centre)
    x, y, z = target
    yaw = rigid_transform(np.degrees([0, np.arctan2(x, z) + rng.normal(0, 0.1), 0]), (0, 0, 0))
    pitch = -np.arctan2(y, np.hypot(x, z)) + rng.normal(0.05, 0.1)
    pose = yaw @ rigid_transform(np.degrees([pitch, 0, rng.normal(0, 0.1)]), (0, 0, 0))
    return FurnishedRoom(room, props), pose, focal


def open_floor(room: Room, rng: np.random.Generator) -> tuple[Room, Array]:
    """The room's floor in a wide hall, and the pose of a low robot that looks across it."""
    hall, floor, *things = room.solids
    hall = hall._replace(half_sizes=(30, 3, log_uniform(2, 30, rng)))
    floor = floor._replace(half_sizes=(100, 1, 100))
    place = 0, floor.centre[1] - 1 - log_uniform(0.2, 0.9, rng), 0
    pose = rigid_transform((-rng.uniform(3, 20), 0, rng.normal(0, 3)), place)
    return Room([hall, floor, *things[::4]], room.textures, room.lamp, room.ambient), pose


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _boards(room: Room, around: Array, spread: float, rng: np.random.Generator) -> list[Solid]:
    """Sills and mats on the floor, and shelves and cupboards on the far wall."""
    (_, _, half_length), yaw, boards = room.solids[0].half_sizes, room.solids[0].turn, []
    for _ in range(rng.integers(3)):
        sizes = spread * log_uniform(0.05, 2, rng), log_uniform(0.008, 0.06, rng), 0.3 * spread
        centre = around + spread * rng.normal(0, (1, 0, 1))
        boards.append(Solid(BOX, centre, sizes, (0, rng.normal(0, 1), 0), rng.choice([1, 1, 2, 3])))
    to_room = rigid_transform(np.degrees(yaw), (0, 0, 0))[:3, :3]
    for _ in range(rng.integers(5)):
        sizes = (
            log_uniform(0.1, 0.7, rng),
            log_uniform(0.05, 0.5, rng),
            log_uniform(0.03, 0.5, rng),
        )
        centre = to_room @ (rng.normal(0, 0.8), rng.normal(-0.2, 0.5), half_length)
        boards.append(Solid(BOX, centre, sizes, yaw, int(rng.integers(8))))
    return boards
