"""The samples as an image on their own sensor, holes included, with a place and a colour each."""

import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.geometry.lookup import color_at
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.surfaces.network import COARSEST
from edgesr_ros.core.runtime.jit import single
from edgesr_ros.core.runtime.parallel import parallel

# A grid's channels. W is inverse depth over its median, and TRUST the repair's; both are 0 in a
# hole. Colours run from 0 to 1. X and Y are in spacings from the output's centre: there a plane is
# exactly linear, whatever the depth camera's lens.
W, TRUST, RED, GREEN, BLUE, X, Y = range(7)
LEAST_TRUST = 0.25  # sets a doubted sample apart from a hole
PROBES = 500  # about how many samples give the median, and the holes their places
_GOLDEN = np.uint32(2654435769)  # Fibonacci hashing


def sample_grid(color: Bytes, samples: Samples, trust: Floats) -> tuple[Floats, float]:
    """The channels, padded to whole top nodes, and the median depth. There must be a sample."""
    known = np.flatnonzero(samples.z > 0)
    # By a hash of their index, so that one more hole does not change them all.
    is_probe = known.astype(np.uint32) * _GOLDEN <= min(PROBES * 2**32 // len(known), 2**32 - 1)
    probes = np.unravel_index(known[is_probe], samples.z.shape)
    median = single(np.median(samples.z[probes]))
    grid = np.empty((7, *(n + -n % COARSEST for n in samples.z.shape)), np.float32)
    _fill_row(grid.shape[1], color, samples, trust, _placement(samples, probes), median, grid)
    return grid, median


def _placement(samples: Samples, probes: tuple[Array, ...]) -> Floats:
    """The affine map from a row, a column and 1 to u and v, by which holes get a place."""
    indices = np.column_stack([*probes, np.ones(len(probes[0]))])
    places = np.column_stack([samples.u[probes], samples.v[probes]])
    cos, sin, (down, across) = np.cos(samples.roll), np.sin(samples.roll), samples.pitch
    # Samples in one line leave the map open, so only its difference from the nominal one is fitted.
    nominal = np.array([[-sin * across, cos * down], [cos * across, sin * down], [0, 0]])
    normal = indices.T @ indices + np.diag([1, 1, 0])
    fit = np.linalg.solve(normal, indices.T @ (places - indices @ nominal))
    return (nominal + fit).astype(np.float32)


@parallel
def _fill_row(
    i: int, color: Bytes, samples: Samples, trust: Floats, at: Floats, median: float, grid: Floats
) -> None:
    (rows, columns), (height, width) = samples.z.shape, samples.shape
    per_spacing, per_level = single(1 / samples.spacing), single(1 / 255)
    for j in range(grid.shape[2]):
        if i < rows and j < columns and samples.z[i, j] > 0:
            u, v = samples.u[i, j], samples.v[i, j]
            grid[W, i, j] = median / samples.z[i, j]
            grid[TRUST, i, j] = single(LEAST_TRUST) + single(1 - LEAST_TRUST) * trust[i, j]
        else:
            u = at[0, 0] * single(i) + at[1, 0] * single(j) + at[2, 0]
            v = at[0, 1] * single(i) + at[1, 1] * single(j) + at[2, 1]
            grid[W, i, j] = grid[TRUST, i, j] = 0
        red, green, blue = color_at(color, u, v)
        grid[RED, i, j], grid[GREEN, i, j] = red * per_level, green * per_level
        grid[BLUE, i, j] = blue * per_level
        grid[X, i, j] = (u - single(width / 2)) * per_spacing
        grid[Y, i, j] = (v - single(height / 2)) * per_spacing
