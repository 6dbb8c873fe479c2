"""Fuses depth images into a mesh with Open3D's TSDF, and scores it against a room's own solids."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.core.geometry.lens import rays
from edgesr_ros.errors import InputError
from edgesr_ros.lab.benchmarks.odometry import load_open3d
from edgesr_ros.lab.simulation.rays import BALL, BOX
from edgesr_ros.lab.simulation.rooms import Room, Solid
from edgesr_ros.report.scores import Scores

VOXEL, RANGE = 0.01, 4.0  # metres
TRUNCATION = 4.0  # voxels
FIRST_BLOCKS = 2000  # the volume grows as needed
CLOSE, STRAY = 0.01, 0.03
SEEN_STEP = 4  # pixels between the true points that the mesh should reach
FACETS = 48  # around a ball or a cylinder
_HALF_PIXEL = np.array([[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]])  # as the volume rounds pixels down
NOTE = (
    f"Error: the mean distance of the mesh's vertices from the room. Stray: those over "
    f"{1000 * STRAY:g} mm from it. Complete: the share of what the camera saw within {RANGE:g} m "
    f"that is within {1000 * CLOSE:g} mm of the mesh."
)


class Truth:
    def __init__(
        self, room: Room, camera: Camera, poses: list[Array], depths: list[Floats]
    ) -> None:
        self._camera, self._poses = camera, poses
        self._solids = _searchable(map(_surface, room.solids))
        some, seen = np.s_[::SEEN_STEP, ::SEEN_STEP], []
        directions = np.dstack([rays(camera), np.ones(camera.shape)])[some]
        for pose, depth in zip(poses, depths, strict=True):
            points = (directions * depth[some][..., None])[depth[some] < RANGE]
            seen.append(points @ pose[:3, :3].T + pose[:3, 3])
        self._seen = np.concatenate(seen)

    def score(self, depths: Iterable[Floats]) -> Scores:
        """Of a depth image for each pose, in metres."""
        mesh = fused(depths, self._poses, self._camera)
        errors = _distances(self._solids, mesh.vertex.positions.numpy())
        return {
            "error mm": 1000 * float(errors.mean()),
            "stray %": 100 * float(np.mean(errors > STRAY)),
            "complete %": 100 * float(np.mean(_distances(_searchable([mesh]), self._seen) < CLOSE)),
        }


def fused(
    depths: Iterable[Floats],
    poses: Iterable[Array],
    camera: Camera,
    voxel: float = VOXEL,
    farthest: float = RANGE,
) -> Any:
    open3d = load_open3d()
    geometry, tensor = open3d.t.geometry, open3d.core.Tensor
    volume = geometry.VoxelBlockGrid(
        ("tsdf", "weight"), [open3d.core.float32] * 2, (1, 1), voxel, block_count=FIRST_BLOCKS
    )
    k = tensor(camera.k + _HALF_PIXEL)
    for pose, depth in zip(poses, depths, strict=True):
        if not ((depth > 0) & (depth < farthest))[::4, ::4].any():  # the pixels that Open3D tries
            continue
        image = geometry.Image(np.nan_to_num(depth))
        view = image, k, tensor(np.linalg.inv(pose)), 1.0, farthest, TRUNCATION
        volume.integrate(volume.compute_unique_block_coordinates(*view), *view)
    try:
        return volume.extract_triangle_mesh()
    except RuntimeError as error:
        raise InputError(
            "The views give no mesh, as a surface must show in four of them; give a longer "
            "sequence with depth in range, and poses in metres."
        ) from error


def depths_of(mesh: Any, poses: Iterable[Array], camera: Camera) -> list[Floats]:
    """As the camera would see the mesh from each pose."""
    scene, directions = _searchable([mesh]), np.dstack([rays(camera), np.ones(camera.shape)])
    depths = []
    for pose in poses:
        lines = np.dstack(np.broadcast_arrays(pose[:3, 3], directions @ pose[:3, :3].T))
        depth = scene.cast_rays(lines.astype(np.float32))["t_hit"].numpy()
        depths.append(np.where(np.isfinite(depth), depth, np.float32(np.nan)))
    return depths


def _surface(solid: Solid) -> Any:
    open3d = load_open3d()
    shapes = open3d.geometry.TriangleMesh
    if solid.kind == BOX:
        mesh = shapes.create_box(2, 2, 2).translate((-1, -1, -1))
    elif solid.kind == BALL:
        mesh = shapes.create_sphere(1, FACETS // 2)
    else:
        mesh = shapes.create_cylinder(1, 2, FACETS)
    upright = np.asarray(mesh.vertices)[:, [1, 2, 0]]  # Open3D's cylinder lies along z
    vertices = Rotation.from_rotvec(solid.turn).apply(upright * solid.half_sizes) + solid.centre
    return open3d.t.geometry.TriangleMesh(vertices.astype(np.float32), np.asarray(mesh.triangles))


def _searchable(meshes: Iterable[Any]) -> Any:
    scene = load_open3d().t.geometry.RaycastingScene()
    for mesh in meshes:
        scene.add_triangles(mesh)
    return scene


def _distances(scene: Any, points: Array) -> Array:
    return np.asarray(scene.compute_distance(points.astype(np.float32)).numpy())
