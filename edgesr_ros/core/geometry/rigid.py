"""Small rigid motions, and the solver by which alignment and `calibrate` find them.

A twist is a rotation vector in radians and then a translation, both in the camera's frame.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numba.extending import register_jitable

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.geometry.samples import Pinhole
from edgesr_ros.core.runtime.lanes import Lanes

TILT, PAN, ROLL, X, Y, Z = range(TWIST := 6)
_IDENTITY = np.eye(4)


@dataclass(frozen=True)
class Gaussian:
    """In information form, in which independent measurements add up."""

    information: Array  # the inverse covariance
    weighted: Array  # the information times the mean

    @classmethod
    def around_zero(cls, deviations: Array) -> "Gaussian":
        return cls(np.diag(deviations**-2.0), np.zeros(len(deviations)))

    @classmethod
    def of_measurements(cls, jacobian: Array, values: Array, weights: Array) -> "Gaussian":
        """For `jacobian @ unknowns = values`, where `weights` are inverse variances."""
        weighted = jacobian.T * weights
        return cls(weighted @ jacobian, weighted @ values)

    @property
    def mean(self) -> Array:
        return np.linalg.solve(self.information, self.weighted)

    def __add__(self, other: "Gaussian") -> "Gaussian":
        return Gaussian(self.information + other.information, self.weighted + other.weighted)

    def __mul__(self, weight: float) -> "Gaussian":
        return Gaussian(weight * self.information, weight * self.weighted)

    def widened(self, deviations: Array) -> "Gaussian":
        """With so much process noise added."""
        factor = np.linalg.inv(np.eye(len(deviations)) + self.information * deviations**2)
        return Gaussian(factor @ self.information, factor @ self.weighted)


def gauss_newton(
    linearise: Callable[[Array, int], Gaussian], start: Array, prior: Gaussian, rounds: int
) -> tuple[Array, Gaussian]:
    """The estimate, and the last round's likelihood.

    `linearise(estimate, round)` gives the likelihood around an estimate, with robust weights.
    """
    for n in range(rounds):
        likelihood = linearise(start, n)
        start = (prior + likelihood).mean
    return start, likelihood


@register_jitable
def flow_jacobian(x: Lanes, y: Lanes, w: Lanes) -> tuple[tuple[Lanes, ...], tuple[Lanes, ...]]:
    """How a twist moves the ray (x, y, 1) of a point at inverse depth w: across, and down."""
    zero, one = x - x, np.float32(1)
    across = -x * y, one + x * x, -y, w, zero, -w * x
    return across, (-one - y * y, x * y, x, zero, w, -w * y)


def as_matrix(twist: Array) -> Array:
    matrix = _IDENTITY.copy()
    matrix[:3, :3], matrix[:3, 3] = cv2.Rodrigues(twist[:X])[0], twist[X:TWIST]
    return matrix


def intrinsics(lens: Pinhole) -> Array:
    """K as 4x4, so that it carries the inverse depth along."""
    k = np.diag([lens.fx, lens.fy, 1, 1])
    k[:2, 2] = lens.cx, lens.cy
    return k
