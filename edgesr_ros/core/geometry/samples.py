"""Measured depths, placed in the output image."""

from typing import NamedTuple

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.runtime.jit import single

MOST_ZONES = 8  # along a side


class Pinhole(NamedTuple):
    """The output camera."""

    fx: float
    fy: float
    cx: float
    cy: float
    is_calibrated: bool  # else it is a typical camera's, and the depth has no known unit


class Samples(NamedTuple):
    """Arrays in the sensor's own order, so that neighbours on it stay neighbours."""

    u: Floats  # column in the output image; may lie outside it
    v: Floats  # row
    z: Floats  # depth; NaN where there is no sample, and then u and v mean nothing
    size: Floats  # of each sample's footprint, as a share of the pitch
    pitch: tuple[float, float]  # output pixels from one sample to the next, down and across
    spacing: float  # the same along the sensor's sparser axis: the unit of every reach
    shape: tuple[int, int]  # the output image's height and width
    parallax: tuple[float, float] = (0.0, 0.0)  # how far u and v move per unit of inverse depth
    roll: float = 0.0  # radians from the output's rows to the sensor's
    lens: Pinhole = Pinhole(1.0, 1.0, 0.0, 0.0, False)
    noise: float = single(0)  # one deviation, as a share of z
    is_exact: bool = False  # they are a simulator's, without any noise
    stride: int = 1  # each stands for a block of this many a side of the sensor's own

    @property
    def is_multizone(self) -> bool:
        """So coarse a sensor that each sample may lie on an object of its own."""
        return min(self.z.shape) > 1 and max(self.z.shape) <= MOST_ZONES

    @property
    def sensor_lens(self) -> Pinhole:
        """The depth sensor taken as a pinhole, in samples."""
        (rows, columns), (down, across), lens = self.z.shape, self.pitch, self.lens
        focals = lens.fx / across, lens.fy / down
        return Pinhole(*focals, (columns - 1) / 2, (rows - 1) / 2, lens.is_calibrated)
