"""Scanned objects in rendered rooms, traced by Embree.

A scan is a folder with `texture.jpg` and `mesh.npz`. The latter has `vertices` in metres with z up,
`triangles`, and `uvs` for each triangle's corners.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.errors import InputError
from edgesr_ros.lab.simulation.rooms import Rendering, Room

UPRIGHT = Rotation.from_euler("x", 90, degrees=True)  # a room's y points down


class Scan:
    def __init__(self, folder: Path) -> None:
        vertices, triangles, self.uvs = _read_mesh(folder / "mesh.npz")
        texture = cv2.imread(str(folder / "texture.jpg"), cv2.IMREAD_COLOR)
        if texture is None:
            raise InputError(
                f"{folder} needs a readable texture.jpg; add it, or remove the folder."
            )
        self.texture = texture[::-1, :, ::-1]
        self.vertices = vertices - (vertices.min(0) + vertices.max(0)) / 2
        self.radius = float(np.linalg.norm(self.vertices, axis=1).max())
        self.scene = _embree_scene(self.vertices, triangles)


def read_scans(folder: Path) -> list[Scan]:
    scans = [Scan(path.parent) for path in sorted(folder.glob("*/mesh.npz"))]
    if not scans:
        raise InputError(
            f"{folder} holds no models; give a subfolder for each, with mesh.npz and texture.jpg."
        )
    return scans


def _read_mesh(path: Path) -> tuple[Floats, Array, Floats]:
    try:
        with np.load(path) as mesh:
            vertices, uvs = (mesh[name].astype(np.float32) for name in ("vertices", "uvs"))
            triangles = mesh["triangles"].astype(np.int32)
        if vertices[triangles].shape[1:] != (3, 3) or uvs.shape != (len(triangles), 3, 2):
            raise ValueError("their shapes do not fit")
    except (OSError, ValueError, LookupError, EOFError, BadZipFile) as error:
        raise InputError(
            f"Cannot read {path} ({error}); it needs vertices (n, 3), triangles (m, 3) and uvs "
            "(m, 3, 2)."
        ) from error
    return vertices, triangles, uvs


def _embree_scene(vertices: Floats, triangles: Array) -> Any:
    try:
        from embreex.mesh_construction import TriangleMesh
        from embreex.rtcore_scene import EmbreeScene
    except ImportError as error:
        raise InputError("Rendering models needs Embree; run `pip install '.[train]'`.") from error
    scene = EmbreeScene()
    TriangleMesh(scene, vertices, triangles)
    return scene


class Prop(NamedTuple):
    """A scan, placed in a room."""

    scan: Scan
    centre: Array
    turn: Array  # 3x3
    scale: float


class FurnishedRoom(Room):
    def __init__(self, room: Room, props: Sequence[Prop]) -> None:
        super().__init__(room.solids, room.textures, room.lamp, room.ambient)
        self.props = props

    def render(self, camera: Camera, pose: Array) -> Rendering:
        view, eye, directions = super().render(camera, pose), *self.sight_lines(camera, pose)
        color, depth = view.color.reshape(-1, 3).astype(np.float32), view.depth.ravel()
        direct = np.full(len(depth), 0.6, np.float32)  # a guess for the room, which is lit already
        for prop, rays, hits in self._hits(eye, directions, depth):
            corners = np.column_stack([1 - hits["u"] - hits["v"], hits["u"], hits["v"]])
            uv = np.einsum("nk,nkc->nc", corners, prop.scan.uvs[hits["primID"]]).clip(0, 0.9999)
            columns, rows = (uv * prop.scan.texture.shape[1::-1]).astype(int).T
            from_lamp = _unit(eye - self.lamp + directions[rays] * depth[rays, None])
            direct[rays] = np.abs((_unit(hits["Ng"] @ prop.turn.T) * from_lamp).sum(1))
            color[rays] = prop.scan.texture[rows, columns] * self._light(direct[rays, None])
        from_lamp = eye - self.lamp + directions * depth[:, None]
        reach = np.full_like(depth, 0.995)
        for _, rays, _ in self._hits(self.lamp, from_lamp, reach):
            color[rays] *= self.ambient / self._light(direct[rays, None])
            direct[rays] = 0
        return Rendering(color.clip(0, 255).astype(np.uint8).reshape(view.color.shape), view.depth)

    def trace(self, origin: Array, directions: Array) -> Floats:
        reach = super().trace(origin, directions)
        list(self._hits(origin, directions, reach))
        return reach

    def _light(self, facing: Array) -> Array:
        return self.ambient + 1.6 * (1 - self.ambient) * facing

    def _hits(
        self, origin: Array, directions: Array, reach: Floats
    ) -> Iterator[tuple[Prop, Array, dict[str, Array]]]:
        """Each prop with the rays that it stops short, and where. Shortens `reach` as it goes."""
        units = _unit(directions.astype(np.float32))
        for prop in self.props:
            towards, radius = prop.centre - origin, prop.scale * prop.scan.radius
            tangent2 = towards @ towards - radius**2
            along = np.einsum("nc,c->n", units, towards.astype(np.float32))
            rays = np.flatnonzero(along > (np.sqrt(tangent2) if tangent2 > 0 else -np.inf))
            ways = (directions[rays] @ prop.turn / prop.scale).astype(np.float32)
            starts = np.tile(-towards @ prop.turn / prop.scale, (len(rays), 1)).astype(np.float32)
            hits = prop.scan.scene.run(starts, ways, output=1)
            stops = hits["tfar"] < reach[rays]
            reach[rays[stops]] = hits["tfar"][stops]
            yield prop, rays[stops], {name: values[stops] for name, values in hits.items()}


def random_props(
    scans: Sequence[Scan], around: Array, spread: float, rng: np.random.Generator
) -> list[Prop]:
    """Standing or lying on the floor near the point `around`, and at times on each other."""
    props = []
    for _ in range(rng.integers(3, 11) if scans else 0):
        scan = scans[int(rng.integers(len(scans)))]
        scale = spread * np.exp(rng.uniform(-2, -0.5)) / scan.radius
        tilt = rng.normal(0, rng.choice([0, 0, 1.5]), 3)
        turn = (Rotation.from_rotvec(np.add(tilt, (0, rng.uniform(0, 7), 0))) * UPRIGHT).as_matrix()
        height = scale * (scan.vertices @ turn[1]).max() + spread * rng.choice([0, 0, 0, 0.4])
        x, z = rng.normal(0, 0.7 * spread, 2)
        props.append(Prop(scan, np.add(around, (x, -height, z)), turn, scale))
    return [
        prop for prop in props if np.linalg.norm(prop.centre) > 2 * prop.scale * prop.scan.radius
    ]


def _unit(vectors: Array) -> Array:
    return vectors / np.sqrt(np.einsum("nc,nc->n", vectors, vectors) + 1e-30)[:, None]
