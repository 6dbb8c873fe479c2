"""An information filter for the bias: the calibration's error, which a stream's frames share.

Each frame adds jitter of its own, which is the camera's motion between the two exposures.
"""

import math
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.geometry.rigid import Gaussian, X, Z
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.align.motion import FATTENING, UNKNOWNS, pixels_moved, rigid_part

# What to expect of each unknown, in radians and metres. A roll or a fattening could often stand
# in for a shift, so they are held back.
BIAS_SIGMA = np.array([*np.radians([5, 5, 1]), 0.007, 0.007, 0.007, math.radians(0.1)])
JITTER_SIGMA = np.array([*np.radians([0.5, 0.5, 0.3]), 0.0005, 0.0005, 0.0005, math.radians(0.03)])
LEAST_TRANSLATION = 0.0015  # metres; a scene's blur and thin objects pass for a smaller one
# Chi-squares between which a correction fades in. The rounding of a box's four sides gives 12.
FADE = 16.0, 30.0
MOST_LINES = 22  # independent measurements in a frame; its errors move all of them alike
LARGE_JITTER = 3  # sigmas; with more, the bias says little of the next frame
HORIZON, JITTER_HORIZON = 150, 30  # frames over which the bias is averaged, and the jitter's size
# A rig has been knocked if this many frames in a row agree on a place this many jitters away.
KNOCK_FRAMES, KNOCK_JITTERS = 3, 3

_NOTHING = Gaussian(np.zeros((UNKNOWNS, UNKNOWNS)), np.zeros(UNKNOWNS))
_PRIOR = Gaussian.around_zero(BIAS_SIGMA)
_CAUTIOUS_PRIOR = Gaussian.around_zero(np.minimum(BIAS_SIGMA, math.radians(1)))


class ImageScale(NamedTuple):
    """Measures how far a motion moves a frame's image."""

    samples: Samples
    w: float  # the silhouettes' usual inverse depth
    sigma: float  # of a silhouette point about its colour edge, on the plane z = 1

    def pixels(self, motion: Array) -> float:
        return pixels_moved(self.samples, self.w, motion)

    def sigmas(self, motion: Array) -> float:
        return self.pixels(motion) / (self.sigma * self.samples.lens.fx)


class BiasFilter(NamedTuple):
    likelihood: Gaussian = _NOTHING  # of all frames, fading
    bias: Array = np.zeros(UNKNOWNS)  # its mean
    next_frame: Gaussian = _PRIOR.widened(JITTER_SIGMA)  # what it leads one to expect
    usual: Gaussian = _NOTHING  # the mean of single frames' likelihoods
    frames: int = 0  # that matched, since the rig was last knocked
    jitter2: float = 0.0  # the jitter's mean square, in sigmas
    outliers: tuple[Gaussian, ...] = ()  # the latest frames in a row that lay far from the bias
    correction: Array = np.zeros(UNKNOWNS)  # the bias, as far as it is significant

    @property
    def has_jitter(self) -> bool:
        return self.frames >= KNOCK_FRAMES and self.jitter2 > LARGE_JITTER**2

    def correction_for(self, frame: Gaussian, scale: ImageScale) -> Array:
        """Bias and jitter together, for the frame of the last update."""
        jitter = (self.next_frame + frame).mean - self.correction
        # Where every frame is off, even a small estimate is real.
        return self.correction + _significant(jitter, frame, 0 if self.has_jitter else scale.sigma)

    def updated(self, frame: Gaussian, scale: ImageScale) -> "BiasFilter":
        own = (self.next_frame + frame).mean
        jitter = own - self.bias if self.frames else np.zeros(UNKNOWNS)
        is_outlier = rigid_part(_significant(jitter, frame, scale.sigma)).any()
        is_outlier &= scale.sigmas(jitter) ** 2 > KNOCK_JITTERS**2 * self.jitter2
        outliers = (*self.outliers, frame)[-KNOCK_FRAMES:] if is_outlier else ()
        if len(outliers) == KNOCK_FRAMES:
            spread = max(scale.sigmas((self.next_frame + f).mean - own) for f in outliers)
            if spread < scale.sigmas(jitter) / 4:
                fresh = BiasFilter(jitter2=self.jitter2)
                for earlier in outliers:
                    fresh = fresh._including(earlier, scale)
                return fresh
        jitter2 = self.jitter2
        # The first outliers may be a knock, and so do not count as jitter yet.
        if self.frames <= KNOCK_FRAMES or len(outliers) in (0, KNOCK_FRAMES):
            rate = 1 / min(max(self.frames, 1), JITTER_HORIZON)
            jitter2 += rate * (scale.sigmas(jitter) ** 2 - jitter2)
        return self._including(frame, scale)._replace(jitter2=jitter2, outliers=outliers)

    def _including(self, frame: Gaussian, scale: ImageScale) -> "BiasFilter":
        likelihood = self.likelihood * (1 - 1 / HORIZON) + frame.widened(JITTER_SIGMA)
        posterior, share = _posterior(likelihood), 1 / min(self.frames + 1, HORIZON)
        usual = self.usual * (1 - share) + frame * share
        # Judged by one frame's information, since a still scene repeats its errors in every frame.
        correction = _significant(bias := posterior.mean, usual, scale.sigma)
        return self._replace(
            likelihood=likelihood,
            bias=bias,
            next_frame=posterior.widened(JITTER_SIGMA),
            usual=usual,
            frames=self.frames + 1,
            correction=correction,
        )


def _posterior(likelihood: Gaussian) -> Gaussian:
    """With a prior that allows a translation only along the axes where one clearly shows.

    Among objects at one distance, a large turn and a large translation cancel. So the translation
    is judged with the turn held back, and the turn is then let free.
    """
    cautious = likelihood + _CAUTIOUS_PRIOR
    covariance = np.linalg.inv(cautious.information)
    translation, variance = cautious.mean[X : Z + 1], covariance.diagonal()[X : Z + 1]
    shown = np.maximum(translation**2 - LEAST_TRANSLATION**2 - variance, 1e-10)
    deviations = BIAS_SIGMA.copy()
    deviations[X : Z + 1] = np.minimum(2 * np.sqrt(shown), BIAS_SIGMA[X : Z + 1])
    return likelihood + Gaussian.around_zero(deviations)


def _significant(unknowns: Array, frame: Gaussian, sigma: float) -> Array:
    """Without a motion that the silhouettes' own scatter or their fattening could explain."""
    rigid, fattening = rigid_part(unknowns), frame.information[FATTENING]
    explained = (fattening @ rigid) ** 2 / (fattening[FATTENING] + BIAS_SIGMA[FATTENING] ** -2)
    lines = fattening[FATTENING] * sigma**2
    chi2 = (rigid @ frame.information @ rigid - explained) * MOST_LINES / max(lines, MOST_LINES)
    return unknowns - rigid * np.clip((FADE[1] - chi2) / (FADE[1] - FADE[0]), 0, 1)
