"""The whole pipeline on a real stereo pair, matched as a stereo camera would match it."""

from functools import partial

import numpy as np
from skimage.data import stereo_motorcycle

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.geometry.camera import Camera, Rig
from edgesr_ros.core.geometry.cloud import points_of
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.lab.benchmarks.peers import weighted_median
from edgesr_ros.lab.benchmarks.timing import timed
from edgesr_ros.lab.simulation.stereo import Matcher
from edgesr_ros.report.document import Table
from edgesr_ros.report.scores import Scores, rig_scores
from edgesr_ros.report.shading import before_and_after
from edgesr_ros.report.worth.flatness import WAVINESS, find_flat_patches, waviness
from edgesr_ros.upsampler import Upsampler

# The Middlebury 2014 calibration, as scikit-image documents it for its quarter-size copy.
FOCAL, DISPARITY_OFFSET, BASELINE = 994.978, 31.086, 0.193001
CAMERA = Camera(741, 500, [FOCAL, 0, 311.193, 0, FOCAL, 254.877, 0, 0, 1])
DISPARITIES, MEDIAN_RADIUS = 64, 7


def motorcycle_pair() -> tuple[Bytes, Bytes, Floats]:
    """Both views, and the left one's true disparity with 0 for holes."""
    left, right, disparity = stereo_motorcycle()
    return left, right, np.nan_to_num(disparity, nan=0, posinf=0)


def as_depth(disparity: Floats) -> Floats:
    depth = np.float32(FOCAL * BASELINE) / (disparity + DISPARITY_OFFSET)
    return np.where(disparity > 0, depth, np.float32(np.nan))


def run_demo(upsampler: Upsampler) -> tuple[Table, Bytes]:
    color, right, disparity = motorcycle_pair()
    # The matcher leaves its first columns empty, so they are added ones.
    views = (np.pad(view, ((0, 0), (DISPARITIES, 0), (0, 0)), "edge") for view in (color, right))
    given = as_depth(Matcher().match(next(views), next(views), DISPARITIES)[:, DISPARITIES:])
    truth = np.where(given > 0, as_depth(disparity), np.float32(np.nan))
    points = points_of(given, CAMERA)
    patches = find_flat_patches(points, CAMERA)

    def scores(depth: Floats) -> Scores:
        return {WAVINESS: waviness(points, depth, patches, CAMERA)[1]} | rig_scores(depth, truth)

    result, ours = timed(partial(upsampler, color, given, Rig(CAMERA, CAMERA, np.eye(4))), 5)
    median, theirs = timed(
        partial(weighted_median, color, fill_from_nearest(given), MEDIAN_RADIUS), 5
    )
    rows = {
        "the matcher's depth": scores(given),
        "weighted median": scores(median) | {"time ms": theirs},
        f"edgesr {upsampler.settings.method}": scores(result.depth) | {"time ms": ours},
    }
    title = f"Motorcycle, a real stereo pair of {CAMERA.width}x{CAMERA.height}"
    note = "Against structured-light truth, where the matcher gave a depth."
    return Table(title, rows, note), before_and_after(color, given, result.depth, CAMERA)
