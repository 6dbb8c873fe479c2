"""`multizone`: a simulated sensor of 8x8 zones beside a 640x480 camera."""

import math
from collections import defaultdict
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.geometry.camera import Camera, Rig
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.files.scenes import Scene, read_scenes
from edgesr_ros.lab.benchmarks.suites import Run
from edgesr_ros.lab.benchmarks.timing import timed
from edgesr_ros.report.document import Table, mean_scores
from edgesr_ros.report.pictures import scene_picture
from edgesr_ros.report.scores import Scores, rig_scores

ZONES, SIDE = 8, 480  # its 45 degrees span the image's height
FOCAL = SIDE / 2 / math.tan(math.radians(22.5))
NEAR, FAR, NOISE = 1.0, 2.5, 0.01  # metres, and a share of them
CAMERA = Camera(640, SIDE, [FOCAL, 0, 319.5, 0, FOCAL, 239.5, 0, 0, 1])
SENSOR = Camera(SIDE, SIDE, [FOCAL, 0, 239.5, 0, FOCAL, 239.5, 0, 0, 1]).resized(ZONES, ZONES)
SQUARE = np.s_[:, 80:560]


def run_multizone(run: Run, folder: Path) -> None:
    upsampler, rng = run.upsampler(method="fast"), np.random.default_rng(0)
    scores = defaultdict[str, list[Scores]](list)
    for scene in read_scenes(folder):
        color, truth = _view(scene)
        # A zone reports one target: here, the median of what it sees.
        zones = np.median(truth[SQUARE].reshape(ZONES, SIDE // ZONES, ZONES, -1), axis=(1, 3))
        zones = (zones * rng.normal(1, NOISE, zones.shape)).astype(np.float32)
        result, time = timed(partial(upsampler, color, zones, Rig(CAMERA, SENSOR, np.eye(4))), 3)
        enlarge = partial(
            cv2.resize, dsize=CAMERA.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT
        )
        scores["fast"].append(
            rig_scores(enlarge(result.depth)[SQUARE], truth[SQUARE]) | {"time ms": time}
        )
        for name, way in ("nearest", cv2.INTER_NEAREST_EXACT), ("bilinear", cv2.INTER_LINEAR):
            plain, time = timed(partial(cv2.resize, zones, (SIDE, SIDE), interpolation=way))
            scores[name].append(rig_scores(plain, truth[SQUARE]) | {"time ms": time})
        if run.with_pictures:
            given = np.full(CAMERA.shape, np.nan, np.float32)
            given[SQUARE] = zones.repeat(SIDE // ZONES, 0).repeat(SIDE // ZONES, 1)
            small = (enlarge(x, dsize=result.depth.shape[::-1]) for x in (given, truth))
            run.report.add_picture(scene.name, scene_picture(result, *small))
    rows = {name: mean_scores(each) for name, each in scores.items()}
    note = "Scored at 640x480 in the sensor's view, to which the output is enlarged by repetition."
    run.add_comparison(Table(f"multizone, {folder.name}", rows, note), "error mm", "time ms")


def _view(scene: Scene) -> tuple[Bytes, Floats]:
    size = CAMERA.shape[::-1]
    levels = fill_from_nearest(scene.disparity.astype(np.float32))
    levels = cv2.resize(levels, size, interpolation=cv2.INTER_NEAREST_EXACT)
    w = np.interp(levels, (levels.min(), levels.max()), (1 / FAR, 1 / NEAR)).astype(np.float32)
    return cv2.resize(scene.color, size, interpolation=cv2.INTER_AREA), 1 / w
