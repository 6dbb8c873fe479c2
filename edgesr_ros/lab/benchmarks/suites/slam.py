"""`slam`: how two odometries track on depth that was reduced, and enlarged again as a stream."""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.lab.benchmarks import mesh, odometry
from edgesr_ros.lab.benchmarks.sequences import Sequence, SequenceFrame, reduced
from edgesr_ros.lab.benchmarks.suites import Run
from edgesr_ros.lab.benchmarks.walks import CAMERAS, walk
from edgesr_ros.report.charts import trajectories
from edgesr_ros.report.document import Table
from edgesr_ros.report.scores import Scores
from edgesr_ros.report.splat import splat
from edgesr_ros.upsampler import Upsampler

FACTORS = 4, 8
FULL = "the full depth"
WALK_WIDTH, WALK_FRAMES = 640, 24

Enlarger = Callable[[SequenceFrame], Floats]
Steps = dict[str, list[Array]]  # by odometry


def run_slam(run: Run, folder: Path, intrinsics: tuple[float, ...] | None) -> None:
    sequence = Sequence(folder, run.settings, intrinsics)
    odometry.load_open3d()
    enlargers: dict[str, Enlarger] = {FULL: lambda frame: frame.depth}
    for factor, name in product(FACTORS, [*run.methods, "bilinear"]):
        enlargers[f"x{factor}, {name}"] = (
            partial(_bilinear, sequence.k, factor)
            if name == "bilinear"
            else partial(_upsampled, run.upsampler(method=name), sequence.k, factor)
        )
    steps = _track(sequence, enlargers)
    rows = {name: _errors(found, sequence.poses) for name, found in steps.items()}
    note = "The trajectory's error after rigid alignment, and that of a step; both RMS, in mm."
    run.report.tables.append(Table(f"slam, {folder.name}", rows, note))
    for kind in steps[FULL] if run.with_pictures else ():
        paths = {name: odometry.aligned_path(s[kind], sequence.poses) for name, s in steps.items()}
        picture = trajectories({"ground truth": sequence.poses[:, :3, 3], **paths})
        run.report.add_picture(f"{folder.name}, {kind}: the aligned trajectories", picture)


def run_mesh(run: Run) -> None:
    """A mesh from a walk through a rendered room, with true poses, for each simulated camera."""
    odometry.load_open3d()
    rows: dict[str, Scores] = {}
    for camera in CAMERAS:
        room, poses, shots = walk(camera, WALK_WIDTH, WALK_FRAMES)
        true_depths = [shot.truth for shot in shots]
        truth = mesh.Truth(room, shots[0].rig.color, poses, true_depths)
        rows = rows or {"the true depth": truth.score(true_depths)}
        rows[f"{camera}, plain registration"] = truth.score(splat(s.depth, s.rig) for s in shots)
        for name in run.methods:
            upsampler = run.upsampler(method=name)
            rows[f"{camera}, {name}"] = truth.score(
                upsampler(s.color, s.depth, s.rig, stamp=n / 30).depth for n, s in enumerate(shots)
            )
    run.report.tables.append(Table("slam, a mesh of a rendered room", rows, mesh.NOTE))


def _track(sequence: Sequence, enlargers: dict[str, Enlarger]) -> dict[str, Steps]:
    steps: dict[str, Steps] = {name: {"features": [], "ICP": []} for name in enlargers}
    frames = sequence.frames()
    before = next(frames)
    depths = {name: enlarge(before) for name, enlarge in enlargers.items()}
    for frame in frames:
        corners = odometry.track_corners(before.color, frame.color)
        for name, enlarge in enlargers.items():
            depth, (features, icp) = enlarge(frame), steps[name].values()
            features.append(odometry.feature_step(corners, depths[name], sequence.k))
            last = icp[-1] if icp else np.eye(4)
            icp.append(odometry.icp_step(depths[name], depth, sequence.k, last))
            depths[name] = depth
        before = frame
    return steps


def _errors(steps: Steps, poses: Array) -> Scores:
    wholes = {kind: 1000 * odometry.trajectory_error(s, poses) for kind, s in steps.items()}
    return wholes | {
        f"{kind}, a step": 1000 * odometry.step_error(s, poses) for kind, s in steps.items()
    }


def _upsampled(upsampler: Upsampler, k: Array, factor: int, frame: SequenceFrame) -> Floats:
    return upsampler(frame.color, *reduced(frame.depth, k, factor), stamp=frame.stamp).depth


def _bilinear(k: Array, factor: int, frame: SequenceFrame) -> Floats:
    kept, rig = reduced(frame.depth, k, factor)
    return cv2.warpAffine(
        np.where(kept > 0, kept, np.float32(np.nan)),
        (k @ np.linalg.inv(rig.depth.k))[:2],
        frame.depth.shape[::-1],
        borderMode=cv2.BORDER_REPLICATE,
    )
