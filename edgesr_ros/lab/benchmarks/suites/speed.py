"""`speed`: the calls of one stream, or of one frame alone, beside the peers on the same frames."""

import cProfile
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from edgesr_ros.bags.frames import FrameReader
from edgesr_ros.bags.inputs import choose_inputs
from edgesr_ros.bags.reader import open_bag
from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.camera import Rig
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.core.inputs import checked_depth
from edgesr_ros.errors import InputError
from edgesr_ros.files.images import read_color, read_depth
from edgesr_ros.lab.benchmarks import strain
from edgesr_ros.lab.benchmarks.peers import rig_filters
from edgesr_ros.lab.benchmarks.suites import Run
from edgesr_ros.lab.benchmarks.timing import Call, as_stream, timed
from edgesr_ros.lab.simulation.footage import generated_footage
from edgesr_ros.report.document import Table
from edgesr_ros.report.scores import Scores
from edgesr_ros.report.splat import splat

FRAMES = 6
ROUNDS = 10  # each times ours on every frame and the peers on one, so both meet the same machine
DENSE_SPACING = 3  # for a sample in every pixel, which gives the weighted median a radius of 7
PLAIN = "fast, without align and history"
STAGES = {
    "rectify": "rectify colour",
    "rig_samples": "project samples",
    "reduced": "reduce them",
    "fuse_with_history": "fuse them with history",
    "align_samples": "align them",
    "visible_samples": "cull occluded ones",
    "repair": "repair them",
    "denoise": "fit surfaces",
    "guard_samples": "guard them",
    "fit_planes": "fit planes",
    "contested_cells": "find contested cells",
    "describe_cells": "describe them",
    "run_cells": "edge and repair networks",
    "choose_sides": "choose sides",
    "trace_edges": "trace edges",
    "fill": "fill",
    "empty_black_objects": "empty black objects",
}


def run_speed(run: Run, path: Path) -> None:
    if (path / "depth.png").exists():
        frame = read_color(path / "color.jpg"), read_depth(path / "depth.png"), None
        _compare(run, path.name, FRAMES * [frame], run.settings.depth_unit)
        return
    with open_bag(path) as bag:
        inputs = choose_inputs(bag, run.settings, run.topics)
        reader = FrameReader(bag, inputs, run.settings, run.chosen)
        unit = reader.settings.depth_unit
        calls = [(f.color, f.depth, f.rig) for f in islice(reader.frames(), FRAMES)]
    images: list[Call] = [
        (color, depth, rig) for color, depth, rig in calls if isinstance(rig, Rig)
    ]
    if not images:
        raise InputError(f"{path} holds clouds; `edgesr replay` tells their time.")
    _compare(run, path.name, images, unit)


def run_generated_speed(run: Run) -> None:
    for width, height in (640, 480), (1920, 1080):
        calls = [shot[:3] for shot in generated_footage(width, height, 2)]
        _compare(run, "generated", calls, run.settings.depth_unit)


def run_scaling(run: Run) -> None:
    """One scene tiled, so that its share of edges stays; then a frame that is edges everywhere."""
    upsampler, rows = run.upsampler(method="fast"), {}
    color, depth, _, _ = next(generated_footage(630, 480, 1))
    noise = np.random.default_rng(0).choice(np.array([1, 1.5, 2.5], np.float32), (360, 640))
    large = np.tile(color, (3, 4, 1))[:1080, :1920]
    frames = {
        "630x480": (color, depth[:160, :210]),
        "the same, ten times": (np.tile(color, (5, 2, 1)), np.tile(depth[:160, :210], (5, 2))),
        "640x480, edges everywhere": (np.tile(color, (1, 2, 1))[:, :640], noise[:160, :213]),
        "1920x1080, that scene": (large, np.tile(depth[:160, :210], (3, 4))[:360, :640]),
        "1920x1080, edges everywhere": (large, noise),
    }
    for name, frame in frames.items():
        rows[name] = {"median ms": timed(partial(upsampler, *frame), repeats=15)[1]}
    run.report.tables.append(Table("speed: scaling and the worst case, without a rig", rows))


def _compare(run: Run, name: str, calls: Sequence[Call], unit: float) -> None:
    ours = {method: run.upsampler(method=method, depth_unit=unit) for method in run.methods}
    if "fast" in ours:
        for precision in "int16", "float32":
            ours[f"fast, {precision}"] = run.upsampler(
                method="fast", depth_unit=unit, precision=precision
            )
        ours[PLAIN] = run.upsampler(method="fast", depth_unit=unit, align=False, history=0)
    first, streams = next(iter(ours.values())), {label: as_stream(u) for label, u in ours.items()}
    # Each frame comes twice, so that every other call has a history to draw on.
    calls = [call for call in calls for _ in range(2)]
    for label, stream in streams.items():
        for call in calls[:1] if label == "paper" else calls:
            stream(*call)

    times: dict[str, list[float]] = {}
    for turn in range(ROUNDS):
        for label, stream in streams.items():
            batch = calls[:1] if label == "paper" else calls
            times.setdefault(label, []).extend(timed(partial(stream, *c))[1] for c in batch)
        color, depth, rig = calls[2 * turn % len(calls)]
        color = first(color, depth, rig).color
        plain, spacing = _registered(checked_depth(depth, unit), rig, color.shape[1::-1])
        for label, peer in rig_filters(spacing).items():
            times.setdefault(label, []).append(timed(partial(peer, color, plain))[1])

    medians = {label: float(np.median(values)) for label, values in times.items()}
    rows = {
        label: {"median ms": medians[label], "99th percentile": float(np.percentile(values, 99))}
        | {f"x {peer}": medians[peer] / medians[label] for peer in times if peer not in ours}
        for label, values in times.items()
    }
    title = f"speed, {name}, {color.shape[1]}x{len(color)} on {first.device}"
    run.report.tables.append(Table(title, rows, "'x' is how many times as fast."))
    if "fast" in ours:
        run.report.tables.append(Table(f"{title}: stages of fast", _stages(streams["fast"], calls)))
        rows = strain.under_strain(ours["fast"].settings, calls)
        run.report.tables.append(Table(f"{title}: on a robot's computer", rows))


def _registered(depth: Floats, rig: Rig | None, size: tuple[int, ...]) -> tuple[Floats, float]:
    """What the peers get, and the spacing that sets their reach."""
    if rig is None:
        enlarged = cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return fill_from_nearest(enlarged), max(size[0] / depth.shape[1], DENSE_SPACING)
    rig = Rig(rig.color.resized(*size), rig.depth, rig.depth_to_color)
    return fill_from_nearest(splat(depth, rig)), rig.spacing if rig.spacing > 1 else DENSE_SPACING


def _stages(stream: Callable[..., object], calls: list[Call]) -> dict[str, Scores]:
    with cProfile.Profile() as profile:
        for call in 3 * calls:
            stream(*call)
    seconds: dict[str, float] = {}
    for entry in profile.getstats():
        if not isinstance(entry.code, str) and "edgesr_ros" in entry.code.co_filename:
            name = entry.code.co_name
            seconds[name] = max(seconds.get(name, 0), entry.totaltime)
    return {
        label: {"mean ms": 1000 * seconds[name] / (3 * len(calls))}
        for name, label in STAGES.items()
        if name in seconds
    }
