"""`point` and `area`: clean 8-bit maps, reduced and enlarged again."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats, Mask
from edgesr_ros.core.methods.edges.cells import RADIUS
from edgesr_ros.core.methods.paper.filling import edge_mask, fill
from edgesr_ros.core.methods.paper.grid import RegularGrid
from edgesr_ros.core.methods.sensors import SENSORS
from edgesr_ros.errors import InputError
from edgesr_ros.files.scenes import Scene, eight_bit_levels, read_scenes
from edgesr_ros.lab.benchmarks import peers
from edgesr_ros.lab.benchmarks.suites import Run
from edgesr_ros.lab.benchmarks.timing import timed
from edgesr_ros.lab.simulation.reduction import reduce_map
from edgesr_ros.lab.training.canny import canny_edges
from edgesr_ros.report.document import Table, mean_scores
from edgesr_ros.report.pictures import scene_picture
from edgesr_ros.report.scores import Scores, edge_scores, level_error, true_edges

FACTORS = {"point": (2, 4, 8, 16), "area": (4, 8, 16)}
SHOWN = 4  # the factor of the pictures, the times, the edge scores and the ablation
TIME = f"time ms, x{SHOWN}"
PAPER_SCENES = ["art", "books", "dolls", "laundry", "moebius", "reindeer"]
PUBLISHED = {
    "point": {
        "Ye et al., Table 1 (published)": {"x2": 0.143, "x4": 0.255, "x8": 0.417, "x16": 0.865},
        "their images (published)": {"x2": 0.148, "x4": 0.270, "x8": 0.459, "x16": 0.919},
    },
    "area": {"HCGNet, own crops (published)": {"x4": 0.16, "x8": 0.29, "x16": 0.71}},
}


def run_levels(run: Run, sensor: str, folder: Path) -> None:
    scenes = read_scenes(folder)
    upsamplers = {name: run.upsampler(method=name, sensor=sensor) for name in run.methods}
    errors: dict[str, dict[str, Scores]] = defaultdict(lambda: defaultdict(dict))
    edges, ablation = defaultdict(list), defaultdict(list)
    for scene in scenes:
        color, truth = cropped(scene)
        for factor in FACTORS[sensor]:
            reduced = reduce_map(truth, sensor, factor)
            for name, peer in _peers(color, reduced, factor, sensor).items():
                output, time = timed(peer)
                errors[name][scene.name] |= _row(output, truth, factor, time)
            for name, upsampler in upsamplers.items():
                result, time = timed(partial(upsampler, color, reduced))
                errors[name][scene.name] |= _row(result.depth, truth, factor, time)
                if factor != SHOWN:
                    continue
                share = {"mask %": 100 * float(_mask(name, result.edges).mean())}
                edges[name].append(edge_scores(result.edges, truth) | share)
                if name == "paper" and SENSORS[sensor].is_point:
                    for step, output in _ablation(color, reduced, truth, result.depth).items():
                        ablation[step].append({"error": level_error(output, truth)})
                if run.with_pictures:
                    given = peers.enlarge(reduced, factor, sensor, smoothly=False)
                    picture = scene_picture(result, given, truth.astype(np.float32))
                    run.report.add_picture(f"{scene.name}, {name}, x{factor}", picture)

    rows = {name: mean_scores(per_scene.values()) for name, per_scene in errors.items()}
    rows = {
        name: dict(sorted(row.items(), key=lambda c: c[0] == TIME)) for name, row in rows.items()
    }
    if [scene.name.lower() for scene in scenes] == PAPER_SCENES:
        rows |= PUBLISHED[sensor]
    title = f"{sensor}, {folder.name}"
    table = Table(f"{title}: mean absolute difference over {len(scenes)} scenes", rows)
    run.add_comparison(table, f"x{SHOWN}", TIME)
    for name, scores in (("edges", edges), ("the paper's steps", ablation)):
        if scores:
            means = {method: mean_scores(found) for method, found in scores.items()}
            run.report.tables.append(Table(f"{title}, x{SHOWN}: {name}", means))
    run.report.details[title] = errors


def cropped(scene: Scene) -> tuple[Bytes, Bytes]:
    height, width = (side // 16 * 16 for side in scene.disparity.shape)
    truth = eight_bit_levels(scene.disparity)[:height, :width]
    if not truth.any():
        raise InputError(f"The scene {scene.name} is under 16 pixels a side; remove it.")
    return scene.color[:height, :width].copy(), truth


def _row(output: Array, truth: Bytes, factor: int, time: float) -> Scores:
    return {f"x{factor}": level_error(output, truth)} | ({TIME: time} if factor == SHOWN else {})


def _peers(
    color: Bytes, reduced: Floats, factor: int, sensor: str
) -> dict[str, Callable[[], Array]]:
    nearest = partial(peers.enlarge, reduced, factor, sensor, smoothly=False)
    bicubic = partial(peers.enlarge, reduced, factor, sensor, smoothly=True)
    return {
        "nearest": nearest,
        "bicubic": bicubic,
        "guided filter": lambda: peers.guided_filter(color, bicubic(), factor // 2),
        "fast global smoother": lambda: peers.global_smoother(color, bicubic(), factor / 2),
        "weighted median": lambda: peers.weighted_median(color, nearest(), factor),
    }


def _mask(method: str, edges: Bytes) -> Mask:
    if method == "paper":
        return edge_mask(edges, SHOWN)
    side = 2 * math.ceil(RADIUS * SHOWN) + 1
    return cv2.dilate(edges, np.ones((side, side), np.uint8)) > 0


def _ablation(color: Bytes, reduced: Floats, truth: Bytes, learned: Floats) -> dict[str, Floats]:
    grid = RegularGrid(np.where(reduced > 0, reduced, np.float32(np.nan)), SHOWN, color.shape[:2])
    bicubic = peers.enlarge(reduced, SHOWN, "point", smoothly=True)
    canny, true = canny_edges(bicubic), true_edges(truth)
    return {
        "bicubic": bicubic,
        "Canny plus filling": fill(color, grid, canny, canny.astype(np.float32)),
        "network plus filling": learned,
        "true edges plus filling": fill(color, grid, true, true.astype(np.float32)),
    }
