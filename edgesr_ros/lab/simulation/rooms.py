"""Rendered rooms with a floor, furniture on thin legs, clutter and shadows, seen from any pose.

The room's axes are those of a level camera at its origin: x right, y down and z ahead, in metres.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.core.geometry.lens import rays
from edgesr_ros.core.runtime.jit import inlined, kernel
from edgesr_ros.lab.simulation.rays import BALL, BOX, CYLINDER, cast, local_normal, mapped
from edgesr_ros.lab.simulation.shapes import random_texture

TEXTURE_SIDE, TEXTURES = 128, 10
Triple = Array | tuple[float, float, float]


class Solid(NamedTuple):
    kind: int  # BOX, CYLINDER or BALL
    centre: Triple
    half_sizes: Triple
    turn: Triple = (0, 0, 0)  # a rotation vector, in radians
    texture: int = 0
    texel: float = 0.005  # metres


class Rendering(NamedTuple):
    color: Bytes
    depth: Floats


class Room:
    """`textures` is (n, TEXTURE_SIDE, TEXTURE_SIDE, 3) RGB. Some solid must enclose the camera."""

    def __init__(
        self, solids: Sequence[Solid], textures: Floats, lamp: Triple, ambient: float = 0.6
    ) -> None:
        self.solids, self.textures = solids, textures
        self.lamp, self.ambient = np.array(lamp, float), ambient
        kinds, centres, sizes, turns, paints, texels = map(np.array, zip(*solids, strict=True))
        to_local = Rotation.from_rotvec(turns).inv().as_matrix() / sizes[..., None]
        to_local = np.concatenate([to_local, -to_local @ centres[..., None]], axis=2)
        self._shapes = kinds, to_local, np.column_stack([centres, np.linalg.norm(sizes, axis=1)])
        self._paints = paints, sizes / texels[:, None]

    def render(self, camera: Camera, pose: Array) -> Rendering:
        """`pose` is 4x4, and maps the camera's points into the room."""
        eye, directions = self.sight_lines(camera, pose)
        depth, hit = cast(*self._shapes, eye, directions)
        from_lamp = pose[:3, 3] - self.lamp + directions * depth[:, None]
        is_lit = cast(*self._shapes, self.lamp, from_lamp)[0] > 0.999
        color = _shade(
            *self._shapes[:2], *self._paints, self.textures, hit, from_lamp, self.lamp, is_lit,
            self.ambient,
        )  # fmt: skip
        return Rendering(color.reshape(*camera.shape, 3), depth.reshape(camera.shape))

    def depth(self, camera: Camera, pose: Array) -> Floats:
        return self.trace(*self.sight_lines(camera, pose)).reshape(camera.shape)

    def trace(self, origin: Array, directions: Array) -> Floats:
        """How many of each of the (n, 3) directions reach a surface."""
        return cast(*self._shapes, origin, directions)[0]

    @staticmethod
    def sight_lines(camera: Camera, pose: Array) -> tuple[Array, Array]:
        """The camera's place, and each pixel's direction per unit of depth."""
        return pose[:3, 3].copy(), rays(camera).reshape(-1, 2) @ pose[:3, :2].T + pose[:3, 2]


def random_room(photographs: Sequence[Bytes], rng: np.random.Generator, things: int = 14) -> Room:
    """The things stand ahead of the origin, and leave a camera there about 0.4 m to move."""
    floor, ceiling = rng.uniform(0.25, 1.3), -rng.uniform(1, 2)
    half_length, half_width = rng.uniform(2.6, 6), rng.uniform(1.5, 4)
    yaw = 0, rng.normal(0, 0.35), 0
    solids = [
        Solid(
            BOX, (0, 0, 0), (half_width, -ceiling, half_length), yaw, 0, rng.uniform(0.004, 0.03)
        ),
        Solid(BOX, (0, floor + 1, 0), (9, 1, 9), yaw, 1, rng.uniform(0.003, 0.02)),
    ]
    for _ in range(things):
        ahead = rng.uniform(1.2, 0.9 * half_length)
        place = np.array([ahead * rng.uniform(-0.55, 0.55), floor, ahead])
        texture, texel = int(rng.integers(TEXTURES)), ahead * np.exp(rng.uniform(-6.8, -5))
        make = (_table, _clutter, _clutter, _rods)[rng.integers(4)]
        solids += [solid._replace(texture=texture, texel=texel) for solid in make(place, rng)]
    textures = [
        random_texture(TEXTURE_SIDE, photographs, rng, rng.random() < 0.1) for _ in range(TEXTURES)
    ]
    lamp = rng.uniform(-0.9, 0.9), 0.9 * ceiling, rng.uniform(-1, 1.5)
    return Room(solids, np.array(textures, np.float32), lamp, rng.uniform(0.35, 0.85))


def _table(place: Array, rng: np.random.Generator) -> Iterator[Solid]:
    """Or a chair, with its back."""
    (x, z), height = rng.uniform(0.15, 0.45, 2), rng.uniform(0.3, 0.8)
    leg, turn = np.exp(rng.uniform(-5.2, -3.4)), (0, rng.uniform(0, 7), 0)
    parts = [(BOX, (0, -height, 0), (x, rng.uniform(0.008, 0.03), z))]
    kind = int(rng.choice([BOX, CYLINDER]))
    for across, along in (-1, -1), (-1, 1), (1, -1), (1, 1):
        foot = across * (x - leg), -height / 2, along * (z - leg)
        parts.append((kind, foot, (leg, height / 2, leg)))
    if rng.random() < 0.5:
        parts.append((BOX, (0, -height - 0.2, z), (x, 0.2, 0.015)))
    rotation = Rotation.from_rotvec(turn).as_matrix()
    return (Solid(kind, place + rotation @ at, sizes, turn) for kind, at, sizes in parts)


def _clutter(place: Array, rng: np.random.Generator) -> Iterator[Solid]:
    """A pile, whose upper parts may lean."""
    for level in range(rng.integers(1, 5)):
        sizes = np.exp(rng.uniform(-3.2, -1.3) + rng.normal(0, 0.4, 3)).clip(max=0.4)
        turn = rng.normal(0, 1, 3) * (1 if level and rng.random() < 0.4 else (0, 1, 0))
        yield Solid(
            int(rng.choice([BOX, BOX, CYLINDER, BALL])), place - (0, sizes[1], 0), sizes, turn
        )
        place = place + np.array([rng.normal(0, sizes[0]), -1.8 * sizes[1], 0])


def _rods(place: Array, rng: np.random.Generator) -> Iterator[Solid]:
    for _ in range(rng.integers(1, 4)):
        radius, half_length = np.exp(rng.uniform(-5.6, -3.5)), rng.uniform(0.2, 0.7)
        turn = 0, 0, rng.normal(0, rng.choice([0.02, 1]))
        centre = place + np.array([rng.normal(0, 0.1), -half_length, 0])
        yield Solid(CYLINDER, centre, (radius, half_length, radius), turn)


@inlined
def _mirrored(place: float) -> tuple[int, float]:
    """The texel before `place`, and the way to the next, on a texture repeated in mirror image."""
    period = 2 * (TEXTURE_SIDE - 1)
    turns = abs(place) / period
    inside = min(abs(turns - int(turns) - 0.5) * period, TEXTURE_SIDE - 1.001)
    return int(inside), inside - int(inside)


@kernel
def _shade(
    kinds: Array,
    to_local: Array,
    paints: Array,
    texels: Array,
    textures: Floats,
    hit: Array,
    from_lamp: Array,
    lamp: Array,
    is_lit: Array,
    ambient: float,
) -> Bytes:
    color = np.empty((len(hit), 3), np.uint8)
    for n in range(len(hit)):
        solid, (x, y, z) = hit[n], (from_lamp[n, 0], from_lamp[n, 1], from_lamp[n, 2])
        p = mapped(to_local, solid, (x + lamp[0], y + lamp[1], z + lamp[2]), 1.0)
        a, b, c = local_normal(kinds[solid], p)
        nx = a * to_local[solid, 0, 0] + b * to_local[solid, 1, 0] + c * to_local[solid, 2, 0]
        ny = a * to_local[solid, 0, 1] + b * to_local[solid, 1, 1] + c * to_local[solid, 2, 1]
        nz = a * to_local[solid, 0, 2] + b * to_local[solid, 1, 2] + c * to_local[solid, 2, 2]
        per_length = 1 / math.sqrt(nx * nx + ny * ny + nz * nz)
        facing = abs(nx * x + ny * y + nz * z) * per_length / math.sqrt(x * x + y * y + z * z)
        # The light from all around comes more from above, so that shaded faces differ too.
        light = ambient * (1 + (0.12 * nx - 0.2 * ny) * per_length)
        light += 1.6 * (1 - ambient) * facing * is_lit[n]
        px, py, pz = p[0] * texels[solid, 0], p[1] * texels[solid, 1], p[2] * texels[solid, 2]
        row, down = _mirrored(1000 + (pz if abs(b) > max(abs(a), abs(c)) else py))
        column, across = _mirrored(1000 + (pz if abs(a) > max(abs(b), abs(c)) else px))
        t = paints[solid]
        for k in range(3):
            upper = textures[t, row, column, k] * (1 - across)
            upper += textures[t, row, column + 1, k] * across
            lower = textures[t, row + 1, column, k] * (1 - across)
            lower += textures[t, row + 1, column + 1, k] * across
            color[n, k] = min(light * (upper + (lower - upper) * down), 255)
    return color
