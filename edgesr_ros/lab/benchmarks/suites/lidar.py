"""`lidar`: real sweeps beside a camera, against the nearest return."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.interpolate import LinearNDInterpolator

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.geometry.camera import Camera, CloudRig
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.errors import InputError
from edgesr_ros.files.documents import read_yaml
from edgesr_ros.files.images import read_color, read_depth
from edgesr_ros.lab.benchmarks.suites import Run
from edgesr_ros.lab.benchmarks.timing import timed
from edgesr_ros.report.document import Table, mean_scores
from edgesr_ros.report.pictures import scene_picture
from edgesr_ros.report.scores import Scores
from edgesr_ros.report.splat import splat_points

NEAREST = "nearest return"
LAYOUT = "color.jpg, points.npy, and calibration.yaml with fx, fy, cx, cy and lidar_to_camera"
SAME_RING = np.radians(0.03)  # of elevation


class Drive(NamedTuple):
    color: Bytes
    points: Floats
    rig: CloudRig
    truth: Floats  # metres; NaN where unknown


def run_lidar(run: Run, folder: Path) -> None:
    places = sorted(path.parent for path in folder.glob("*/points.npy"))
    if not places:
        raise InputError(f"{folder} holds no sweeps; give a subfolder for each, with {LAYOUT}.")
    upsampler, scores = run.upsampler(method="fast"), defaultdict[str, list[Scores]](list)
    for place in places:
        color, points, rig, truth = read_drive(place)
        result, time = timed(partial(upsampler, color, points, rig), 5)
        given = splat_points(points, rig, 1)
        scores["fast"].append(_scores(result.depth, truth) | {"time ms": time})
        for name, peer in (NEAREST, fill_from_nearest), ("linear in inverse depth", _linear):
            depth, time = timed(partial(peer, given))
            scores[name].append(_scores(depth, truth) | {"time ms": time})
        if run.with_pictures:
            picture = scene_picture(result, splat_points(points, rig, 2))
            run.report.add_picture(place.name, picture)
    rows = {name: mean_scores(each) for name, each in scores.items()}
    for row in rows.values():
        row |= {
            f"{n} over nearest": row[f"{n} mm"] / rows[NEAREST][f"{n} mm"] for n in ("mean", "RMS")
        }
    note = "Sweeps without truth.png give every second ring, and are scored on the others."
    run.add_comparison(Table(f"lidar, {folder.name}", rows, note), "mean mm", "time ms")


def read_drive(place: Path) -> Drive:
    try:
        color, points = read_color(place / "color.jpg"), np.load(place / "points.npy")[:, :3]
        numbers = read_yaml(place / "calibration.yaml")
        k = [numbers["fx"], 0, numbers["cx"], 0, numbers["fy"], numbers["cy"], 0, 0, 1]
        rig = CloudRig(Camera(color.shape[1], len(color), k), numbers["lidar_to_camera"])
    except (OSError, KeyError, ValueError, IndexError) as error:
        raise InputError(f"{place} cannot be read ({error}); a sweep needs {LAYOUT}.") from error
    if not (place / "truth.png").exists():
        is_given = _rings(points) % 2 == 0
        return Drive(color, points[is_given], rig, splat_points(points[~is_given], rig, 1))
    counts = read_depth(place / "truth.png")
    if counts.shape != rig.color.shape:
        raise InputError(f"{place / 'truth.png'} must have the colour image's size and view.")
    return Drive(color, points, rig, np.where(counts > 0, counts / np.float32(1000), np.nan))


def _rings(points: Floats) -> Array:
    """By their elevation; or by their order, where the lasers lie apart as in KITTI's sensor."""
    x, y, z = points.T
    elevations = np.arctan2(z, np.hypot(x, y))
    in_order = np.sort(elevations)
    rings = np.searchsorted(in_order[1:][np.diff(in_order) > SAME_RING], elevations, "right")
    if np.bincount(rings).max() < len(rings) / 8:
        return rings
    azimuths = np.arctan2(y, x) % (2 * np.pi)
    return np.cumsum(np.diff(azimuths, prepend=0) < -np.pi)


def _linear(given: Floats) -> Floats:
    places = np.argwhere(given > 0)
    w = LinearNDInterpolator(places, 1 / given[given > 0])(*np.indices(given.shape))
    return (1 / w).astype(np.float32)


def _scores(depth: Floats, truth: Floats) -> Scores:
    """Empty pixels are judged by the nearest output."""
    errors = 1000 * np.abs(fill_from_nearest(depth) - truth)[truth > 0]
    return {
        "coverage %": 100 * float(np.mean(depth[truth > 0] > 0)),
        "mean mm": float(errors.mean()),
        "RMS mm": float(np.sqrt(np.mean(errors**2))),
    }
