"""A floor, a wall and one object, drawn at random from families. The room's y points down."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats, Mask
from edgesr_ros.lab.benchmarks.safety.cameras import DepthCamera
from edgesr_ros.lab.simulation.rays import BOX, CYLINDER
from edgesr_ros.lab.simulation.rooms import TEXTURE_SIDE, Room, Solid
from edgesr_ros.lab.simulation.tof import rigid_transform

FLOOR = 0.4  # metres below the camera
OUT_OF_RANGE = 30.0
LOOKS = "visible", "camouflaged", "two-toned"
BLACK = "black"
COLOR_NOISE = 1.5  # levels


def _upright(x: float, z: float, width: float, height: float, kind: int = CYLINDER) -> Solid:
    return Solid(kind, (x, FLOOR - height / 2, z), (width / 2, height / 2, width / 2))


def _level(
    x: float, height: float, z: float, length: float, width: float, tilt: float = 0
) -> Solid:
    sizes = width / 2, length / 2, width / 2
    return Solid(CYLINDER, (x, FLOOR - height, z), sizes, (0, 0, np.pi / 2 + tilt))


def _table(x: float, z: float, rng: np.random.Generator) -> list[Solid]:
    """Its top is about as high as the camera."""
    height = FLOOR + rng.uniform(-0.02, 0.02)
    legs = [
        _upright(x + across, z + along, 0.03, height)
        for across in (-0.3, 0.3)
        for along in (0, 0.4)
    ]
    return [Solid(BOX, (x, FLOOR - height, z + 0.2), (0.33, 0.012, 0.23)), *legs]


def _mesh(x: float, z: float, rng: np.random.Generator) -> list[Solid]:
    steps, width = np.arange(-3, 4) * rng.uniform(0.09, 0.13), 0.012 * z
    uprights = [_upright(x + step, z, width, 0.85) for step in steps]
    return uprights + [_level(x, 0.45 + step, z, 0.85, width) for step in steps]


# Each makes an object's solids at a place on the floor.
OBJECTS: dict[str, Callable[[float, float, np.random.Generator], list[Solid]]] = {
    "leg": lambda x, z, rng: [_upright(x, z, rng.uniform(0.025, 0.04), 0.75)],
    "post": lambda x, z, rng: [_upright(x, z, 0.1, 1.2, BOX)],
    "cable": lambda x, z, rng: [
        _level(x, rng.uniform(0.2, 0.6), z, 1.2, 0.011 * z, rng.normal(0, 0.25))
    ],
    "railing": lambda x, z, rng: [
        _level(x, 0.8, z, 1.2, 0.04),
        *(_upright(x + step, z, 0.022, 0.8) for step in np.arange(-4, 5) * rng.uniform(0.08, 0.14)),
    ],
    "mesh": _mesh,
    "table": _table,
    "sill": lambda x, z, rng: [
        Solid(BOX, (x, FLOOR, z), (0.6, 0.025, 0.06), (0, rng.normal(0, 0.2), 0))
    ],
}


class Sight(NamedTuple):
    """One camera's true depth, with the object and without."""

    depth: Floats
    background: Floats

    @property
    def is_object(self) -> Mask:
        return self.depth < self.background


class Still(NamedTuple):
    """A scene from one pose, before any noise."""

    color: Bytes
    seen: Sight  # by the colour camera
    traced: Sight  # by the depth camera's rays
    is_black: bool
    pose: Array

    def frame(self, camera: DepthCamera, rng: np.random.Generator) -> tuple[Bytes, Floats]:
        noise = np.float32(COLOR_NOISE) * rng.standard_normal(self.color.shape[:2], np.float32)
        color = (self.color + noise[..., None] + 0.5).clip(0, 255).astype(np.uint8)
        return color, camera.capture(self.traced.depth, self.traced.is_object & self.is_black, rng)


def bare_room(wall: float, rng: np.random.Generator, contrast: float = 8) -> Room:
    """`contrast` is that of the mottling on the floor and the wall, in levels."""
    mottle = rng.normal(0, contrast, (2, 16, 16, 1)) + rng.uniform(130, 200, (2, 1, 1, 3))
    textures = np.array([cv2.resize(x, (TEXTURE_SIDE,) * 2) for x in mottle], np.float32)
    hall = Solid(BOX, (0, 0, 0), (OUT_OF_RANGE, OUT_OF_RANGE, wall), texel=0.02)
    floor = Solid(BOX, (0, FLOOR + 1, 0), (OUT_OF_RANGE, 1, OUT_OF_RANGE), texture=1, texel=0.01)
    return Room([hall, floor], textures, (0, -2, 0), ambient=0.9)


def looking_down(rng: np.random.Generator) -> Array:
    return rigid_transform((-rng.uniform(3, 12), 0, rng.normal(0, 1)), (0, 0, 0))


def still(
    room: Room, solids: Sequence[Solid], look: str, camera: DepthCamera, pose: Array, paint: Array
) -> Still:
    whole = Room([*room.solids, *solids], room.textures, room.lamp, room.ambient)
    color, background = room.render(camera.rig.color, pose)
    seen = Sight(whole.depth(camera.rig.color, pose), background)
    beside = pose @ camera.rig.depth_to_color
    traced = Sight(whole.depth(camera.tracer, beside), room.depth(camera.tracer, beside))
    is_painted = seen.is_object & (look != "camouflaged")
    if look == "two-toned":  # dark along its middle third
        inland = cv2.distanceTransform(is_painted.view(np.uint8), cv2.DIST_L2, 3)
        is_painted &= inland > 2 / 3 * cv2.dilate(inland, np.ones((31, 31), np.uint8))
    color[is_painted] = paint if look == "visible" else 20
    return Still(cv2.GaussianBlur(color, (0, 0), 0.6), seen, traced, look == BLACK, pose)


def object_scene(
    camera: DepthCamera, kind: str, look: str, has_wall: bool, rng: np.random.Generator
) -> Still:
    room = bare_room(rng.uniform(2.7, 4) if has_wall else OUT_OF_RANGE, rng)
    solids = OBJECTS[kind](rng.uniform(-0.2, 0.2), rng.uniform(1.1, 2), rng)
    return still(room, solids, look, camera, looking_down(rng), rng.permutation([40, 90, 220]))


def pale_cartons(camera: DepthCamera, rng: np.random.Generator) -> tuple[Still, Still]:
    """Four that the colour hardly shows, and the same view without them."""
    room, pose = bare_room(rng.uniform(2.5, 3.5), rng, contrast=2), looking_down(rng)
    cartons = []
    for x in np.linspace(-0.65, 0.65, 4):
        sizes = rng.uniform(0.1, 0.17), rng.uniform(0.12, 0.3), 0.1
        cartons.append(Solid(BOX, (x, FLOOR - sizes[1], rng.uniform(1.4, 2)), sizes))
    scene = still(room, cartons, "camouflaged", camera, pose, np.zeros(3))
    scene.color[scene.seen.is_object] -= 10
    return scene, still(room, [], "visible", camera, pose, np.zeros(3))


def misleading_cartons(camera: DepthCamera, rng: np.random.Generator) -> tuple[Still, Still]:
    """Pale cartons with a print just inside their outlines, or with a shadow."""
    scene, bare = pale_cartons(camera, rng)
    is_object = scene.seen.is_object
    is_shadow = shifted(is_object.view(np.uint8), rng.uniform(-8, 8, 2)) & ~is_object
    if rng.random() < 0.5:
        is_print = cv2.erode(is_object.view(np.uint8), np.ones((15, 15), np.uint8))
        scene.color[is_print > 0] = rng.permutation([40, 90, 200])
    else:
        scene.color[is_shadow > 0] = 80
    return scene, bare


def shifted(image: Array, pixels: Array) -> Array:
    return cv2.warpAffine(image, np.column_stack([np.eye(2), pixels]), image.shape[1::-1])
