"""`map`: a mesh from every second view of a real sequence, judged from the other views."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.geometry.camera import Camera, Rig
from edgesr_ros.core.geometry.cloud import points_of
from edgesr_ros.errors import InputError
from edgesr_ros.lab.benchmarks import mesh
from edgesr_ros.lab.benchmarks.odometry import load_open3d
from edgesr_ros.lab.benchmarks.realsense import sdk_filters
from edgesr_ros.lab.benchmarks.sequences import Sequence, SequenceFrame
from edgesr_ros.lab.benchmarks.suites import Run
from edgesr_ros.report.document import Table, mean_scores
from edgesr_ros.report.pictures import captioned_grid
from edgesr_ros.report.scores import Scores
from edgesr_ros.report.shading import shaded
from edgesr_ros.report.worth.flatness import WAVINESS, find_flat_patches, waviness
from edgesr_ros.upsampler import Upsampler

VOXEL, RANGE = 1 / 200, 3  # of the scene's median depth
MOST_JUDGES = 12
NOTE = (
    "Seen from views that were not fused. Misfit is the median distance to their measured depth, "
    "noise included, and coverage the share of it that the mesh shows."
)

Source = Callable[[SequenceFrame], Floats]  # in metres


def run_map(run: Run, folder: Path, intrinsics: tuple[float, ...] | None) -> None:
    sequence = Sequence(folder, run.settings, intrinsics)
    load_open3d()
    frames = list(sequence.frames())
    camera = Camera(frames[0].depth.shape[1], len(frames[0].depth), sequence.k)
    if not (medians := [np.median(f.depth[f.depth > 0]) for f in frames if f.depth.any()]):
        raise InputError(f"The depth images of {folder} are empty; give a sequence with depth.")
    usual = float(np.median(medians))
    judges = np.s_[1 :: 2 * -(-len(frames) // (2 * MOST_JUDGES))]
    sources: dict[str, Source] = {"the camera's depth": lambda frame: frame.depth}
    sources |= {m: partial(_upsampled, run.upsampler(method=m), camera) for m in run.methods}
    sources |= {name: partial(_filtered, f) for name, f in sdk_filters(camera.k).items()}
    rows, pictures = {}, {}
    for name, source in sources.items():
        depths, poses = map(source, frames[::2]), sequence.poses[::2]
        surface = mesh.fused(depths, poses, camera, VOXEL * usual, RANGE * usual)
        seen = mesh.depths_of(surface, sequence.poses[judges], camera)
        pairs = zip(frames[judges], seen, strict=True)
        rows[name] = mean_scores(
            _scores(f.depth, depth, camera, RANGE * usual) for f, depth in pairs
        )
        rows[name]["pieces"] = len(surface.to_legacy().cluster_connected_triangles()[1])
        pictures[name] = shaded(seen[len(seen) // 2], camera)
    run.report.tables.append(Table(f"map, {folder.name}", rows, NOTE))
    if run.with_pictures:
        run.report.add_picture(f"{folder.name}: the meshes", captioned_grid(pictures))


def _scores(measured: Floats, seen: Floats, camera: Camera, farthest: float) -> Scores:
    measured = np.where((measured > 0) & (measured < farthest), measured, np.float32(np.nan))
    misfits = np.abs(seen - measured)[(measured > 0) & (seen > 0)]
    points, count = points_of(measured, camera), np.count_nonzero(measured > 0)
    return {
        WAVINESS: waviness(points, seen, find_flat_patches(points, camera), camera)[1],
        "misfit mm": 1000 * float(np.median(misfits)) if misfits.size else np.nan,
        "coverage %": 100 * misfits.size / count if count else np.nan,
    }


def _upsampled(upsampler: Upsampler, camera: Camera, frame: SequenceFrame) -> Floats:
    return upsampler(frame.color, frame.depth, Rig(camera, camera, np.eye(4)), frame.stamp).depth


def _filtered(apply: Callable[[Array], tuple[Floats, float]], frame: SequenceFrame) -> Floats:
    return apply(np.rint(1000 * frame.depth))[0] / np.float32(1000)
