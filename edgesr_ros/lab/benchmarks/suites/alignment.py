"""`alignment`: what a wrong calibration or a skew between the exposures still costs."""

from pathlib import Path

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.geometry.camera import Rig
from edgesr_ros.errors import InputError
from edgesr_ros.files.scenes import read_scenes
from edgesr_ros.lab.benchmarks.clips import Backdrop, backdrop
from edgesr_ros.lab.benchmarks.sequences import Sequence, reduced
from edgesr_ros.lab.benchmarks.suites import Run
from edgesr_ros.lab.benchmarks.timing import as_stream
from edgesr_ros.lab.simulation.tof import TofSensor, rigid_transform
from edgesr_ros.report.document import Table, mean_scores
from edgesr_ros.report.scores import Scores, rig_scores
from edgesr_ros.upsampler import Upsampler

WIDTH = 640
# The directions of the calibration's errors: mostly a pan and a tilt, which cost the most.
AXIS, WAY = np.array([0.6, -0.64, 0.48]), np.array([0.6, 0.48, 0.64])
# Degrees and metres of the calibration's error, and the largest turn of each depth frame.
FAULTS = {
    "no fault": (0, 0, 0),
    "0.5 degrees off": (0.5, 0, 0),
    "1 degree and 5 mm off": (1, 0.005, 0),
    "2 degrees and 10 mm off": (2, 0.01, 0),
    "skew of up to 0.8 degrees": (0, 0, 0.8),
}
MOVE = np.array([5.6, 4.2])  # pixels across and down: 7 in all
SETTLING, DIFFERENT = 10, 0.04  # frames that are not counted; a share of the depth


def run_alignment(run: Run, path: Path, intrinsics: tuple[float, ...] | None) -> None:
    """On a folder of scenes, or on a TUM-layout sequence."""
    if "fast" not in run.methods:
        raise InputError("Only fast aligns; leave --method out.")
    upsamplers = {
        "with align": run.upsampler(method="fast", align=True),
        "without": run.upsampler(method="fast", align=False),
    }
    if (path / "rgb.txt").exists():
        sequence = Sequence(path, run.settings, intrinsics)
        rows = {name: _moved_sequence(u, sequence) for name, u in upsamplers.items()}
        run.report.tables.append(
            Table(f"alignment, {path.name} with its depth moved by 7 px", rows)
        )
        return
    stages = [backdrop(scene, WIDTH) for scene in read_scenes(path)]
    true = _scores(upsamplers["without"], stages, FAULTS["no fault"])
    for name, upsampler in upsamplers.items():
        scores = {fault: _scores(upsampler, stages, size) for fault, size in FAULTS.items()}
        rows = {
            fault: {key: row[key] for key in ("error mm", "bad %")}
            | {"x error": row["error mm"] / true["error mm"], "x bad": row["bad %"] / true["bad %"]}
            for fault, row in scores.items()
        }
        note = "'x' is over the same stream with no fault and no align."
        run.report.tables.append(Table(f"alignment, {path.name}, {name}", rows, note))


def _scores(upsampler: Upsampler, stages: list[Backdrop], fault: tuple[float, ...]) -> Scores:
    """The scenes twice as one stream; the second round counts."""
    degrees, metres, skew = fault
    noise, turns = np.random.default_rng(0), np.random.default_rng(1)
    upsampler.reset()
    stream, scores = as_stream(upsampler), []
    for n, stage in enumerate(2 * stages):
        color, truth = stage.view(0)
        exposed = _off(stage.rig, np.array([*turns.uniform(-skew, skew, 2), 0]), np.zeros(3))
        depth = TofSensor().capture(color, truth, exposed, noise)
        result = stream(color, depth, _off(stage.rig, degrees * AXIS, metres * WAY))
        if n >= len(stages):
            scores.append(rig_scores(result.depth, truth))
    return mean_scores(scores)


def _off(rig: Rig, degrees: Array, metres: Array) -> Rig:
    return Rig(rig.color, rig.depth, rigid_transform(degrees, metres) @ rig.depth_to_color)


def _moved_sequence(upsampler: Upsampler, sequence: Sequence) -> Scores:
    """Two streams from half the depth's resolution: as recorded, and with the depth turned."""
    (fx, fy), other, rows = np.diag(sequence.k)[:2], Upsampler(**vars(upsampler.settings)), []
    turn = np.degrees([-MOVE[1] / fy, MOVE[0] / fx, 0])
    for stamp, color, full in sequence.frames():
        depth, rig = reduced(full, sequence.k, 2)
        plain = upsampler(color, depth, rig, stamp)
        moved = other(color, depth, _off(rig, turn, np.zeros(3)), stamp)
        changes = np.abs(moved.depth / plain.depth - 1)
        rows.append(
            {
                "pixels that differ %": 100 * float(np.mean(changes[changes >= 0] > DIFFERENT)),
                "correction as recorded, px": plain.alignment.pixels if plain.alignment else 0,
            }
        )
    return mean_scores(rows[SETTLING:] or rows)
