"""`flat`: how flat a real camera's planes become. docs/results.md defines the scores."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats, Mask
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.core.geometry.cloud import points_of
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.errors import InputError
from edgesr_ros.files.documents import read_documents
from edgesr_ros.files.images import read_color, read_depth
from edgesr_ros.lab.benchmarks.peers import bilateral_filter, guided_filter, weighted_median
from edgesr_ros.lab.benchmarks.realsense import REPEATS, sdk_filters
from edgesr_ros.lab.benchmarks.suites import Run
from edgesr_ros.lab.benchmarks.timing import timed
from edgesr_ros.report.document import Table
from edgesr_ros.report.pictures import captioned_grid, in_rgb
from edgesr_ros.report.scores import Scores
from edgesr_ros.report.shading import before_and_after, grid_normals, shaded
from edgesr_ros.upsampler import Upsampler

LAYOUT = "color.jpg, depth.png in millimetres, calibration.yaml and regions.png"
NOTE = (
    "Waviness and normals are over the input's. Drift and tile are the worst frame's, and the "
    "time is the median frame's."
)
NORMAL_REACH, TILE_REACH = 1 / 150, 1 / 40  # of the focal length
TILE_DEVIATIONS, LOWEST_TILE = 6, 5.0  # the latter in millimetres
LEAST_POINTS = 10

Filter = Callable[[Array], tuple[Array, float]]  # millimetres in and out, and the time in ms


class FlatFrame(NamedTuple):
    color: Bytes
    depth: Array
    camera: Camera
    regions: Array  # 1, 2, ... for each plane


def run_flat(run: Run, folder: Path) -> None:
    places = sorted(path.parent for path in folder.glob("*/regions.png"))
    if not places:
        raise InputError(f"{folder} holds no frames; give a subfolder for each, with {LAYOUT}.")
    upsamplers = {name: run.upsampler(method=name, align=False) for name in run.methods}
    regions: dict[str, list[Scores]] = defaultdict(list)
    tiles: dict[str, list[float]] = defaultdict(list)
    times: dict[str, list[float]] = defaultdict(list)
    for place in places:
        frame, outputs = read_flat_frame(place), {}
        for name, apply in _filters(upsamplers, frame).items():
            outputs[name], time = apply(frame.depth)
            regions[name] += region_scores(frame, outputs[name])
            tiles[name].append(tile_kept(frame, outputs[name], apply))
            times[name].append(time)
        if run.with_pictures:
            pair = before_and_after(frame.color, frame.depth, outputs[run.methods[0]], frame.camera)
            run.report.add_picture(f"{place.name}, {run.methods[0]}", pair)
            run.report.add_picture(f"{place.name}, each filter", _each_filter(frame, outputs))
    rows = {
        name: summary(regions[name], tiles[name]) | {"time ms": float(np.median(times[name]))}
        for name in regions
    }
    run.report.tables.append(Table(f"flat, {folder.name}", rows, NOTE))


def read_flat_frame(place: Path) -> FlatFrame:
    color, depth = read_color(place / "color.jpg"), read_depth(place / "depth.png")
    regions = read_depth(place / "regions.png")
    if not color.shape[:2] == depth.shape == regions.shape or not (regions == 1).any():
        raise InputError(f"{place} needs {LAYOUT}, all of one size, and a region numbered 1.")
    fields = read_documents(path := place / "calibration.yaml")[0]
    try:
        fx, fy, cx, cy = (float(fields[name]) for name in ("fx", "fy", "cx", "cy"))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} needs the numbers fx, fy, cx and cy, in pixels.") from error
    return FlatFrame(
        color, depth, Camera(depth.shape[1], len(depth), [fx, 0, cx, 0, fy, cy, 0, 0, 1]), regions
    )


def summary(regions: list[Scores], tiles: list[float]) -> Scores:
    if not regions:
        raise InputError("No marked region has depth; mark the planes where the camera measured.")
    return {
        "waviness": float(np.exp(np.mean(np.log([r["waviness"] for r in regions])))),
        "normals": float(np.exp(np.mean(np.log([r["normals"] for r in regions])))),
        "drift ‰": max(r["drift ‰"] for r in regions),
        "tile": float(np.fmin.reduce(tiles)),
    }


def region_scores(frame: FlatFrame, output: Array) -> list[Scores]:
    clouds = [_cloud(depth, frame.camera) for depth in (frame.depth, output)]
    normals = [_normals(cloud, frame.camera) for cloud in clouds]
    has_depth, scores = (frame.depth > 0) & (output > 0), []
    has_normals = np.isfinite(normals[0] + normals[1]).all(axis=2)
    for label in np.unique(frame.regions[frame.regions > 0]):
        region = has_depth & (frame.regions == label)
        if np.sum(region & has_normals) < LEAST_POINTS:
            continue
        figures = []
        for cloud, directions in zip(clouds, normals, strict=True):
            deviation, normal = _plane(cloud[region])
            angles = np.arccos(np.abs(directions[region & has_normals] @ normal).clip(max=1))
            figures.append([deviation, np.median(angles), cloud[region][:, 2].mean()])
        waviness, angle, depth = np.maximum(figures[1], 1e-9) / np.maximum(figures[0], 1e-9)
        scores.append({"waviness": waviness, "normals": angle, "drift ‰": 1000 * abs(depth - 1)})
    return scores


def tile_kept(frame: FlatFrame, output: Array, apply: Filter) -> float:
    """The share of a low tile's height that is left, if only the depth shows it."""
    centre = np.rint(np.argwhere(frame.regions == 1).mean(axis=0)).astype(int)
    reach, known = round(TILE_REACH * frame.camera.k[0, 0]), frame.depth > 0

    def square(half_side: int) -> Mask:
        inside = np.zeros_like(known)
        inside[tuple(slice(max(at - half_side, 0), at + half_side) for at in centre)] = True
        return inside & known

    if square(reach // 2).sum() < LEAST_POINTS:
        return np.nan
    deviation, _ = _plane(_cloud(frame.depth, frame.camera)[square(3 * reach)])
    height = round(max(TILE_DEVIATIONS * deviation, LOWEST_TILE))
    raised = np.where(square(reach), frame.depth.clip(height) - height, frame.depth)
    return float(np.median(np.nan_to_num(output - apply(raised)[0])[square(reach // 2)]) / height)


def _filters(upsamplers: dict[str, Upsampler], frame: FlatFrame) -> dict[str, Filter]:
    color, radius = frame.color, max(frame.camera.width // 64, 1)

    def ours(upsampler: Upsampler, depth: Array) -> tuple[Array, float]:
        return timed(lambda: upsampler(color, depth).depth, REPEATS)

    def opencvs(apply: Callable[[Floats], Array], depth: Array) -> tuple[Array, float]:
        output, time = timed(partial(apply, fill_from_nearest(depth.astype(np.float32))), REPEATS)
        return output * (depth > 0), time

    peers: dict[str, Callable[[Floats], Array]] = {
        "weighted median": lambda depth: weighted_median(color, depth, radius),
        "guided filter": lambda depth: guided_filter(color, depth, radius),
        "bilateral filter": lambda depth: bilateral_filter(depth, radius),
    }
    return (
        {name: partial(ours, upsampler) for name, upsampler in upsamplers.items()}
        | {name: partial(opencvs, peer) for name, peer in peers.items()}
        | sdk_filters(frame.camera.k)
    )


def _each_filter(frame: FlatFrame, outputs: dict[str, Array]) -> Bytes:
    depths = {"input": frame.depth} | outputs
    images = {name: shaded(depth, frame.camera) for name, depth in depths.items()}
    return captioned_grid({"colour": in_rgb(frame.color)} | images)


def _cloud(depth: Array, camera: Camera) -> Array:
    return points_of(np.where(depth > 0, depth, np.nan).astype(np.float32), camera).astype(float)


def _plane(points: Array) -> tuple[float, Array]:
    """The points' RMS distance from their plane, and its normal."""
    variances, axes = np.linalg.eigh(np.cov(points.T))
    return float(np.sqrt(max(variances[0], 0))), axes[:, 0]


def _normals(cloud: Array, camera: Camera) -> Array:
    normals = grid_normals(cloud, max(round(NORMAL_REACH * camera.k[0, 0]), 1))
    return normals / np.linalg.norm(normals, axis=2, keepdims=True)
