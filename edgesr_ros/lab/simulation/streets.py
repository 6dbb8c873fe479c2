"""Rendered streets under a sky, with houses, cars, trees, poles and fences. Axes as in a room."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from edgesr_ros.core.arrays import Array, Bytes
from edgesr_ros.lab.simulation.furnishing import log_uniform
from edgesr_ros.lab.simulation.rays import BALL, BOX, CYLINDER
from edgesr_ros.lab.simulation.rooms import TEXTURE_SIDE, TEXTURES, Room, Solid
from edgesr_ros.lab.simulation.shapes import random_texture

SKY = 1000.0  # metres to a dome that no sensor reaches
_DOME = Solid(BALL, (0, 0, 0), (SKY,) * 3, texture=0, texel=SKY / 100)


def random_street(photographs: Sequence[Bytes], rng: np.random.Generator) -> Room:
    """Seen from the origin, which is as high as a small robot's camera or a car's."""
    ground = rng.uniform(0.4, 1.2) if rng.random() < 0.25 else rng.uniform(1.4, 2.1)
    solids = [
        _DOME,
        Solid(BOX, (0, ground + 1, 0), (SKY, 1, SKY), texture=1, texel=log_uniform(0.01, 0.2, rng)),
    ]
    makers = _house, _car, _car, _tree, _tree, _bush, _pole, _pole, _fence, _person
    things = [(_verge, 0.0, rng.uniform(2, 14)) for _ in range(rng.integers(8))]
    for _ in range(rng.choice([12, 25, 40, 55])):
        make = makers[rng.integers(len(makers))]
        ahead = log_uniform({_house: 14, _tree: 7, _car: 5}.get(make, 1.8 * ground + 1), 75, rng)
        things.append((make, ahead, rng.uniform(0, 0.7) * ahead + 8 * (make is _house)))
    for make, ahead, aside in things:
        place = np.array([aside * rng.choice([-1, 1]), ground, ahead])
        yaw = Rotation.from_rotvec((0, rng.normal(0, rng.choice([0.03, 0.03, 1])), 0))
        paint, texel = int(rng.integers(2, TEXTURES)), log_uniform(0.005, 0.08, rng)
        for kind, centre, sizes, turn, other_paint, _ in make(rng):
            at, turned = place + yaw.apply(centre), yaw * Rotation.from_rotvec(turn)
            texture = 2 + (paint + other_paint) % (TEXTURES - 2)
            solids.append(Solid(kind, at, sizes, turned.as_rotvec(), texture, texel))
    return _under_the_sun(solids, photographs, 0.15, rng)


def random_yard(photographs: Sequence[Bytes], view: float, rng: np.random.Generator) -> Room:
    """Boards, posts and railings before the sky or a wall. `view` is half its width, in radians."""
    solids, near = [_DOME], log_uniform(1.2, 15, rng)
    if rng.random() < 0.4:
        far, turn = near * log_uniform(2, 8, rng), (rng.normal(0, 0.2), rng.normal(0, 0.4), 0)
        solids.append(Solid(BOX, (0, 0, far + 1), (9 * far, 9 * far, 1), turn, 1, far / 300))
    for _ in range(rng.integers(1, 6)):
        ahead = near * rng.uniform(1, 1.8)
        unit, paint = view * ahead, int(rng.integers(1, TEXTURES))
        centre = np.array([*rng.normal(0, 0.5 * unit, 2), ahead])
        roll = rng.choice([0.0, 0.0, 0.0, np.pi / 2, rng.normal(0, 1)])
        turn = Rotation.from_euler("yz", (rng.normal(0, rng.choice([0, 0.5])), roll))
        count = int(rng.choice([1, 1, 2, int(rng.integers(3, 16))]))
        width = unit * (
            log_uniform(0.005, 0.6, rng) if count == 1 else log_uniform(0.008, 0.1, rng)
        )
        sizes = width, unit * log_uniform(0.15, 3, rng), min(width, 0.05)
        apart, kind = 2 * width + unit * log_uniform(0.03, 0.4, rng), rng.choice([BOX, BOX, BALL])
        for n in range(count):
            at = centre + turn.apply((apart * (n - (count - 1) / 2), 0, 0))
            solids.append(Solid(kind, at, sizes, turn.as_rotvec(), paint, ahead / 400))
    return _under_the_sun(solids, photographs, 0.45, rng)


def _under_the_sun(
    solids: list[Solid], photographs: Sequence[Bytes], plain: float, rng: np.random.Generator
) -> Room:
    """`plain` is the share of the surfaces that have one colour."""
    textures = [
        random_texture(TEXTURE_SIDE, photographs, rng, rng.random() < (plain if n else 0.8))
        for n in range(TEXTURES)
    ]
    if rng.random() < 0.7:  # the sky is mostly the brightest thing
        textures[0] = 0.3 * textures[0] + 230
    sun = 0.3 * SKY * np.array([rng.normal(0, 0.7), -1, rng.normal(0, 0.7)]).clip(-2, 2)
    return Room(solids, np.array(textures, np.float32), sun, rng.uniform(0.25, 0.9))


def _verge(rng: np.random.Generator) -> Iterator[Solid]:
    """A pavement, a rail, a bank or a wall along the road."""
    width, height = log_uniform(0.04, 3, rng), log_uniform(0.03, rng.choice([0.2, 2]), rng)
    yield Solid(BOX, (0, 0, 0), (min(width, 1.5), height, 90), (0, 0, rng.normal(0, 0.15)))


def _house(rng: np.random.Generator) -> Iterator[Solid]:
    sizes = rng.uniform((2, 2.5, 2), (6, 14, 10))
    yield Solid(BOX, (0, 0, 0), sizes)
    for _ in range(rng.integers(8)):  # balconies, bays and signs
        centre = sizes * (rng.choice([-1, 1]), -rng.random(), rng.uniform(-1, 1))
        yield Solid(BOX, centre, rng.uniform(0.1, 1.2, 3), texture=int(rng.integers(2)))


def _car(rng: np.random.Generator) -> Iterator[Solid]:
    x, y, z = np.array([0.85, 0.33, 2.1]) * rng.choice([1, 1, 1, 1.5]) * rng.uniform(0.85, 1.2, 3)
    yield Solid(BOX, (0, -0.25 - y, 0), (x, y, z))
    cabin = 0.92 * x, rng.uniform(0.55, 0.9) * 2 * y, rng.uniform(0.5, 0.9) * z
    yield Solid(rng.choice([BOX, BALL]), (0, -0.25 - 2 * y, 0), cabin, texture=int(rng.integers(2)))
    for across, along in np.ndindex(2, 2):
        hub = (2 * across - 1) * (x - 0.08), -0.32, (2 * along - 1) * 0.62 * z
        yield Solid(CYLINDER, hub, (0.32, 0.11, 0.32), (0, 0, np.pi / 2), texture=2)


def _leaves(centre: Array, sizes: Array, rng: np.random.Generator) -> Iterator[Solid]:
    yield Solid(BALL, centre, sizes * rng.uniform(0.3, 0.9), texture=1)
    clump = sizes.mean() * log_uniform(0.05, 0.2, rng)
    for place in rng.normal(0, 0.5, (rng.integers(20, 70), 3)):
        radii = clump * np.exp(rng.normal(0, 0.4, 3))
        yield Solid(BALL, centre + sizes * place, radii, texture=1)


def _tree(rng: np.random.Generator) -> Iterator[Solid]:
    height, radius = rng.uniform(2, 6), log_uniform(0.05, 0.4, rng)
    yield Solid(CYLINDER, (0, 0, 0), (radius, height, radius), rng.normal(0, 0.05, 3))
    yield from _leaves(np.array([0, -height, 0]), height * rng.uniform(0.3, 0.6, 3), rng)


def _bush(rng: np.random.Generator) -> Iterator[Solid]:
    sizes = rng.uniform((0.3, 0.1, 0.3), (1.2, 1.5, 3))
    return _leaves(np.array([0, -sizes[1] / 2, 0]), sizes, rng)


def _pole(rng: np.random.Generator) -> Iterator[Solid]:
    height, radius = log_uniform(0.7, 8, rng), log_uniform(0.015, 0.2, rng)
    yield Solid(CYLINDER, (0, 0, 0), (radius, height, radius))
    if rng.random() < 0.6:
        sizes = log_uniform(0.15, 1.5, rng), log_uniform(0.04, 0.6, rng), 0.03
        centre = rng.choice([0, sizes[0]]), -height * rng.uniform(0.6, 1), -radius
        yield Solid(BOX, centre, sizes, texture=1)


def _fence(rng: np.random.Generator) -> Iterator[Solid]:
    height, apart, bar = (
        rng.uniform(0.6, 2),
        log_uniform(0.12, 2, rng),
        log_uniform(0.01, 0.06, rng),
    )
    count = int(rng.integers(3, 16))
    for n in range(count):
        yield Solid(BOX, (apart * (n - (count - 1) / 2), 0, 0), (bar, height, bar))
    for level in rng.uniform(0.2, 1, rng.integers(4)):
        yield Solid(BOX, (0, -level * height, 0), (apart * count / 2, 1.5 * bar, bar))


def _person(rng: np.random.Generator) -> Iterator[Solid]:
    """Or a crate, a bin or a barrel."""
    if rng.random() < 0.5:
        sizes = rng.uniform(0.15, 0.8, 3) * (1, 2, 1)
        yield Solid(rng.choice([BOX, BOX, CYLINDER]), (0, 0, 0), sizes)
        return
    yield Solid(BALL, (0, -1.62, 0), (0.09, 0.12, 0.1), texture=1)
    yield Solid(BALL, (0, -1.15, 0), (0.24, 0.42, 0.15))
    for side in -1, 1:
        lean = rng.normal(0, 0.15, 3)
        yield Solid(CYLINDER, (0.11 * side, -0.45, 0), (0.075, 0.48, 0.075), lean, texture=2)
        yield Solid(CYLINDER, (0.28 * side, -1.1, 0), (0.045, 0.33, 0.045), -lean)
