"""Judges the depth between a LiDAR's returns, by hiding some of them from the upsampler."""

import math
from functools import lru_cache

import numpy as np

from edgesr_ros.core.geometry.camera import CloudRig
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.core.geometry.projection import point_samples
from edgesr_ros.core.result import Result
from edgesr_ros.report.splat import splat_points
from edgesr_ros.upsampler import Upsampler

HELD_OUT = "held-out error %"
BLOCK = 2  # sample spacings a side; a single point is too easily told from those on its ring
WORST = 0.25  # of the depth; a return that the camera cannot see is wrong by more, for both
FEWEST = 100  # hidden returns


def held_out_errors(result: Result) -> tuple[float, float]:
    """The mean error at the hidden returns: of the nearest other return, and of the output."""
    camera, observed = result.camera, result._observed
    assert camera and observed and observed.sweep is not None
    points, rig = observed.sweep, CloudRig(camera, np.eye(4))
    u, v, z = (values[0] for values in point_samples(points, camera)[:3])
    columns, rows = (np.rint(np.nan_to_num(at).clip(-1, 1e6)).astype(int) for at in (u, v))
    in_view = (z > 0) & (np.minimum(rows, columns) >= 0)
    in_view &= (rows < camera.height) & (columns < camera.width)
    side = math.ceil(BLOCK * observed.samples.spacing)
    is_hidden = in_view & (rows // side % 2 == 0) & (columns // side % 2 == 0)
    settings = observed.settings
    is_scored = is_hidden & (z >= settings.min_depth) & (z <= (settings.max_depth or np.inf))
    if is_scored.sum() < FEWEST or (in_view & ~is_hidden).sum() < FEWEST:
        return math.nan, math.nan
    rest, at = points[~is_hidden], (rows[is_scored], columns[is_scored])
    output = _upsampler(settings.weights, settings.max_gap)(result.color, rest, rig)
    before, after = (
        100
        * float(np.minimum(np.abs(fill_from_nearest(depth)[at] / z[is_scored] - 1), WORST).mean())
        for depth in (splat_points(rest, rig, 1), output.depth)
    )
    return before, after


@lru_cache(maxsize=1)
def _upsampler(weights: str, max_gap: float) -> Upsampler:
    """The sweep is already in metres, and the colour at the output's size."""
    return Upsampler(weights=weights, max_gap=max_gap, float_unit=1, device="cpu")
