"""`real`: frames of a real depth camera that come with truth, each through one call."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.errors import InputError
from edgesr_ros.files.images import read_color, read_depth
from edgesr_ros.lab.benchmarks.peers import weighted_median
from edgesr_ros.lab.benchmarks.suites import Run
from edgesr_ros.lab.benchmarks.timing import timed
from edgesr_ros.report.document import Table, mean_scores
from edgesr_ros.report.pictures import scene_picture
from edgesr_ros.report.scores import Scores, rig_scores

MEDIAN_RADII = 2.5, 6  # spacings
WIDEST_HOLE, SURE, RIGHT = 100, 0.8, 0.025
LAYOUT = "color.jpg or color.png, depth.png and truth.png"


def run_real(run: Run, folder: Path) -> None:
    places = sorted(path.parent for path in folder.glob("*/truth.png"))
    if not places:
        raise InputError(f"{folder} holds no frames; give a subfolder for each, with {LAYOUT}.")
    upsamplers = {name: run.upsampler(method=name) for name in run.methods}
    unit = np.float32(run.settings.depth_unit)
    scores: dict[str, list[Scores]] = defaultdict(list)
    filling = {name: run.upsampler(method=name, fill_holes=WIDEST_HOLE) for name in run.methods}
    with_holes: dict[str, list[Scores]] = defaultdict(list)
    for place in places:
        color, counts, true_counts = _read_frame(place)
        given = _enlarged(counts * unit, color, cv2.INTER_NEAREST_EXACT)
        # Where the camera gave nothing, a hole is the right answer.
        truth = np.where((given > 0) & (true_counts > 0), true_counts * unit, np.float32(np.nan))
        for name, upsampler in upsamplers.items():
            result, time = timed(partial(upsampler, color, counts))
            scores[name].append(rig_scores(result.depth * unit, truth) | {"time ms": time})
            if run.with_pictures:
                picture = scene_picture(result, given / unit, (truth / unit).astype(np.float32))
                run.report.add_picture(f"{place.name}, {name}", picture)
        whole_truth = np.where(true_counts > 0, true_counts * unit, np.float32(np.nan))
        with_holes["the input"].append(rig_scores(given, whole_truth))
        for name, upsampler in filling.items():
            result = upsampler(color, counts)
            found = rig_scores(result.depth * unit, whole_truth)
            with_holes[name].append(
                found | _sureness(result.depth * unit, result.confidence, whole_truth)
            )
        for name, peer in _peers(color, fill_from_nearest(counts * unit)).items():
            output, time = timed(peer)
            scores[name].append(rig_scores(output, truth) | {"time ms": time})
    rows = {name: mean_scores(rows) for name, rows in scores.items()}
    run.add_comparison(Table(f"real, {folder.name}", rows), "error mm", "time ms")
    rows = {name: mean_scores(rows) for name, rows in with_holes.items()}
    for row in rows.values():
        row["error over the input's"] = row["error mm"] / rows["the input"]["error mm"]
    note = (
        f"With fill_holes={WIDEST_HOLE}, over every pixel with truth. Sure pixels have a "
        f"confidence above {SURE}, and are right within {RIGHT:.1%}."
    )
    run.report.tables.append(Table(f"real, {folder.name}: with holes", rows, note))


def _sureness(depth: Floats, confidence: Floats, truth: Floats) -> Scores:
    is_sure = (confidence > SURE) & (truth > 0)
    right = np.sum(is_sure & (np.abs(depth - truth) < RIGHT * truth))
    return {
        "sure %": 100 * float(is_sure.sum() / max(np.sum(truth > 0), 1)),
        "right of the sure %": 100 * float(right / is_sure.sum()) if is_sure.any() else np.nan,
    }


def _read_frame(place: Path) -> tuple[Bytes, Array, Array]:
    colors = [path for path in (place / "color.png", place / "color.jpg") if path.exists()]
    if not colors or not (place / "depth.png").exists():
        raise InputError(f"{place} is not whole; a frame needs {LAYOUT}.")
    color, truth = read_color(colors[0]), read_depth(place / "truth.png")
    if truth.shape != color.shape[:2]:
        raise InputError(f"{place / 'truth.png'} must have the colour image's size and view.")
    return color, read_depth(place / "depth.png"), truth


def _enlarged(depth: Array, color: Bytes, interpolation: int) -> Floats:
    return cv2.resize(depth, color.shape[1::-1], interpolation=interpolation)


def _peers(color: Bytes, whole: Floats) -> dict[str, Callable[[], Array]]:
    nearest = partial(_enlarged, whole, color, cv2.INTER_NEAREST_EXACT)
    spacing = len(color) / len(whole)
    medians = {
        f"weighted median, {radius:g} spacings": partial(
            weighted_median, color, nearest(), max(int(radius * spacing), 1)
        )
        for radius in MEDIAN_RADII
    }
    return {
        "nearest": nearest,
        "bilinear": partial(_enlarged, whole, color, cv2.INTER_LINEAR),
        **medians,
    }
