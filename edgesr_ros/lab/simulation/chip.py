"""A stereo camera's chip, imitated on the true disparity. Lengths are in samples."""

from dataclasses import dataclass

import cv2
import numpy as np

from edgesr_ros.core.arrays import Floats, Mask
from edgesr_ros.lab.simulation.faults import frayed, smooth_noise


@dataclass(frozen=True, kw_only=True)
class StereoChip:
    focal_baseline: float  # pixels of disparity at 1 m
    fattening: float = 1.0  # by which near things grow, on average
    fraying: float = 0.5
    smear: float = 1.5  # the deviation of a blur that joins the sides of small steps
    smeared_step: float = 0.7  # pixels of disparity; larger ones stay sharp
    waves: float = 0.05  # pixels of disparity
    wave_width: float = 2.0
    grain: float = 0.01  # pixels of noise that neighbours do not share
    step: float = 1 / 32  # pixels between two values that the chip can give
    shadow: float = 1.0  # samples of shadow per pixel of a jump

    def capture(self, truth: Floats, rng: np.random.Generator) -> Floats:
        """From the true depth in its own view to what it reports, with NaN for holes."""
        disparity = np.float32(self.focal_baseline) / truth
        is_shadow = self._shadows(disparity)
        disparity = self._fattened(disparity, rng)
        if self.fraying:
            disparity = self._frayed(disparity, rng)
        if self.smear:
            disparity = self._smeared(disparity)
        disparity = disparity + self._noise(truth.shape, rng)
        disparity = np.rint(disparity / self.step) * self.step
        disparity[is_shadow | (disparity < max(0.5, self.step))] = np.nan
        return (self.focal_baseline / disparity).astype(np.float32)

    def _shadows(self, disparity: Floats) -> Mask:
        """What the right-hand camera cannot see."""
        there = np.arange(disparity.shape[1]) - self.shadow * disparity
        return there > np.minimum.accumulate(there[:, ::-1], axis=1)[:, ::-1] + 0.5

    def _fattened(self, disparity: Floats, rng: np.random.Generator) -> Floats:
        """Only across jumps: a matcher's window does not lift a slope."""
        reach = self.fattening * (1 + 0.6 * smooth_noise(disparity.shape, 5, rng))
        fattened = disparity
        for radius in range(1, int(reach.max() + 0.5) + 1):
            disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
            grows = (reach > radius - 0.5) & (cv2.dilate(_jumps(disparity), disc) > 0)
            nearest = cv2.dilate(disparity, disc)
            fattened = np.where(grows & (nearest > 1.02 * disparity), nearest, fattened)
        return fattened

    def _frayed(self, disparity: Floats, rng: np.random.Generator) -> Floats:
        near_jump = cv2.dilate(_jumps(disparity), np.ones((3, 3), np.uint8)) > 0
        return np.where(near_jump, frayed(disparity, self.fraying, rng), disparity)

    def _smeared(self, disparity: Floats) -> Floats:
        reach = int(2 * self.smear + 1)
        # Mirrored through the border, where any other rim would bend a slope.
        padded = np.pad(disparity, reach, "reflect", reflect_type="odd")
        smooth = cv2.bilateralFilter(padded, 2 * reach + 1, self.smeared_step, self.smear)
        return smooth[reach:-reach, reach:-reach]

    def _noise(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        """Waves of three widths, stronger in some places than in others, and grain."""
        waves = sum(
            share * smooth_noise(shape, width * self.wave_width, rng)
            for width, share in ((0.5, rng.uniform(0, 0.7)), (1, 0.8), (2.5, rng.uniform(0, 0.6)))
        )
        strength = np.exp(rng.uniform(0, 0.45) * smooth_noise(shape, 12, rng))
        return self.waves * strength * waves + self.grain * rng.standard_normal(shape, np.float32)


def _jumps(disparity: Floats) -> Floats:
    bends = (
        np.abs(cv2.Sobel(disparity, -1, *order, ksize=1, borderType=cv2.BORDER_REPLICATE))
        for order in ((2, 0), (0, 2))
    )
    jumps = np.maximum(*bends) > 0.025 * disparity
    return np.pad(jumps[1:-1, 1:-1], 1).view(np.uint8)
