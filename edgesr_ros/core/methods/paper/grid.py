"""The paper's regular grid of samples, and how any other samples get onto it."""

from dataclasses import dataclass

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.paper.bicubic import bicubic
from edgesr_ros.core.methods.paper.network import FACTORS


@dataclass(frozen=True)
class RegularGrid:
    """Node (i, j) lies on pixel (i, j) * factor + factor // 2 - 1."""

    z: Floats  # NaN for holes
    factor: int
    shape: tuple[int, int]  # of the fine image
    offset: tuple[float, float] = (0, 0)  # rows and columns from the nodes to their samples

    def enlarged(self) -> Floats:
        first = self.factor // 2 - 1
        rows, columns = (
            (np.arange(length) - first - offset) / self.factor
            for length, offset in zip(self.shape, self.offset, strict=True)
        )
        return bicubic(self.z, rows, columns)

    def levels(self, *, invert: bool) -> Floats:
        """The network's input, up to 255. Holes copy a neighbour, so as to make no edges."""
        if np.isnan(self.z).all():
            return np.zeros_like(self.z)
        values = fill_from_nearest(self.z) ** (-1 if invert else 1)
        return (values * (255 / np.percentile(values, 99.9))).astype(np.float32)


def register_grid(samples: Samples, nearest: Array, distance2: Floats) -> RegularGrid:
    """Each node takes its nearest sample. `nearest` and `distance2` are from `nearest_samples`."""
    factor = min(FACTORS, key=lambda factor: abs(np.log(factor / samples.spacing)))
    rows, columns = (
        np.minimum(np.arange(0, length, factor) + factor // 2 - 1, length - 1)
        for length in samples.shape
    )
    nodes = np.ix_(rows, columns)
    index = nearest[nodes]
    found = (index >= 0) & (distance2[nodes] < (0.9 * samples.spacing) ** 2)
    z = np.where(found, samples.z.ravel()[index], np.float32(np.nan))
    if not found.any():
        return RegularGrid(z, factor, samples.shape)
    down = np.median((samples.v.ravel()[index] - nodes[0])[found])
    across = np.median((samples.u.ravel()[index] - nodes[1])[found])
    return RegularGrid(z, factor, samples.shape, (float(down), float(across)))
