"""How fast the scene moves past the colour camera, from corners tracked through three frames."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from edgesr_ros.core.arrays import Array, Bytes
from edgesr_ros.core.geometry.rigid import TWIST, Gaussian, flow_jacobian, gauss_newton
from edgesr_ros.core.geometry.samples import Samples

CORNERS, LEAST_CORNERS = 400, 25
LONGEST_SPAN = 0.5  # seconds; over more, a hand's motion is no longer steady
ROUND_TRIP = 1.0  # pixels that a corner may miss by when it is tracked there and back
SCATTER = 1.0  # pixels that a corner may stray from the rigid motion, over the span
LEAST_AGREEMENT = 0.5  # of the corners; fewer means a cut, or a scene that itself moves
LARGEST_TWIST, ROUNDS = 0.2, 8  # the former in radians and metres, over the span


class Moment(NamedTuple):
    grey: Bytes  # in the output camera
    time: float  # seconds


def scene_velocity(before: Moment, now: Moment, after: Moment, samples: Samples) -> Array:
    """A motion per second, or zeros if it cannot be told. `samples` give the corners' depth."""
    span, known, lens = after.time - before.time, samples.z > 0, samples.lens
    corners = cv2.goodFeaturesToTrack(now.grey, CORNERS, 0.01, 8)
    if corners is None or not known.any() or not 0 < span < LONGEST_SPAN:
        return np.zeros(TWIST)
    (start, was_found), (end, is_found) = (
        _track(now.grey, m.grey, corners) for m in (before, after)
    )
    kept = was_found & is_found
    if kept.sum() < max(LEAST_CORNERS, LEAST_AGREEMENT * len(corners) / 2):
        return np.zeros(TWIST)
    places, focals = corners[kept, 0], np.array([lens.fx, lens.fy])
    nearest = KDTree(
        np.column_stack([samples.u[known], samples.v[known]]), balanced_tree=False
    ).query(places)[1]
    x, y = ((places - (lens.cx, lens.cy)) / focals).T
    across, down = map(np.array, flow_jacobian(x, y, 1 / samples.z[known][nearest]))
    jacobian, moved = np.hstack([across * lens.fx, down * lens.fy]).T, (end - start)[kept].T.ravel()

    def linearise(twist: Array, n: int) -> Gaussian:
        """Cauchy's weights shed the corners on moving objects and on depth edges."""
        weights = 1 / (SCATTER**2 + (n > 0) * (jacobian @ twist - moved) ** 2)
        return Gaussian.of_measurements(jacobian, moved, weights)

    prior = Gaussian.around_zero(np.full(TWIST, LARGEST_TWIST))
    twist, _ = gauss_newton(linearise, np.zeros(TWIST), prior, ROUNDS)
    is_inlier = np.abs(jacobian @ twist - moved) < 3 * SCATTER
    return twist / span if is_inlier.mean() > LEAST_AGREEMENT else np.zeros(TWIST)


def _track(source: Bytes, target: Bytes, corners: Array) -> tuple[Array, Array]:
    there, is_found, _ = cv2.calcOpticalFlowPyrLK(source, target, corners, None, maxLevel=4)
    back, _, _ = cv2.calcOpticalFlowPyrLK(target, source, there, None, maxLevel=4)
    returns = np.linalg.norm(back - corners, axis=2)[:, 0] < ROUND_TRIP
    return there[:, 0], (is_found[:, 0] > 0) & returns
