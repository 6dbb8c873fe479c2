"""The samples as an image on their own sensor, holes included, with a place and a colour each."""

import math
from typing import Any

import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.geometry.lookup import color_at
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.surfaces.network import COARSEST
from edgesr_ros.core.runtime.jit import kernel, single
from edgesr_ros.core.runtime.lanes import (
    LANES,
    columns_from,
    fma,
    load_row,
    rimmed,
    spread,
    store,
    where,
)
from edgesr_ros.core.runtime.parallel import parallel

# A grid's channels. W is inverse depth over its median, and TRUST the repair's; both are 0 in a
# hole. Colours run from 0 to 1. X and Y are in spacings from the output's centre: there a plane is
# exactly linear, whatever the depth camera's lens. One more channel is the pyramid's to fill.
W, TRUST, RED, GREEN, BLUE, X, Y = range(CHANNELS := 7)
RIM = 4  # holes around a grid and its levels, so that no window leaves them
LEAST_TRUST = 0.25  # sets a doubted sample apart from a hole
PROBES = 500  # about how many samples give the median, and the holes their places
_GOLDEN = 2654435769  # Fibonacci hashing
_RIDGE = np.diag([1.0, 1, 0])


def sample_grid(color: Bytes, samples: Samples, trust: Floats) -> tuple[Floats, float]:
    """In whole top nodes, within the rim; and the median depth. There must be a sample."""
    probes = _probe(samples.u, samples.v, samples.z)
    median = single(np.median(probes[:, -1]))
    rows, columns = (n + -n % COARSEST for n in samples.z.shape)
    grid = rimmed(CHANNELS + 1, rows, columns, RIM)
    _fill_row(rows, color, samples, trust, _placement(samples, probes), median, grid)
    return grid, median


def inner(grid: Any) -> Any:
    """The channels without the rim, as torch takes them."""
    return grid[:CHANNELS, RIM:-RIM, RIM:-RIM]


def with_rim(channels: Floats) -> Floats:
    return np.pad(channels, ((0, 0), (RIM, RIM), (RIM, RIM)))


@kernel
def _probe(u: Floats, v: Floats, z: Floats) -> Array:
    """The row, the column, 1, u, v and z of some samples."""
    depths, known, count = z.reshape(-1), 0, 0
    for n in range(len(depths)):
        known += depths[n] > 0
    limit, probes = PROBES * 2**32 // known, np.empty((4 * PROBES, 6))
    # By a hash of their index, so that one more hole does not change them all.
    for n in range(len(depths)):
        if n * _GOLDEN & 2**32 - 1 <= limit and depths[n] > 0 and count < len(probes):
            i, j = divmod(n, z.shape[1])
            for k, value in enumerate((single(i), single(j), single(1), u[i, j], v[i, j], z[i, j])):
                probes[count, k] = value
            count += 1
    return probes[:count]


def _placement(samples: Samples, probes: Array) -> Floats:
    """The affine map from a row, a column and 1 to u and v, by which holes get a place."""
    cos, sin, (down, across) = math.cos(samples.roll), math.sin(samples.roll), samples.pitch
    # Samples in one line leave the map open, so only its difference from the nominal one is fitted.
    nominal = np.array([[-sin * across, cos * down], [cos * across, sin * down], [0, 0]])
    products = probes[:, :3].T @ probes
    normal, moments = products[:, :3], products[:, 3:5]
    fit = np.linalg.solve(normal + _RIDGE, moments - normal @ nominal)
    return (nominal + fit).astype(np.float32)


@parallel
def _fill_row(
    i: int, color: Bytes, samples: Samples, trust: Floats, at: Floats, median: float, grid: Floats
) -> None:
    (height, width), per_spacing = samples.shape, single(1 / samples.spacing)
    for j in range(0, grid.shape[2] - 2 * RIM, LANES):
        z = u = v = trusted = spread(0)
        if i < len(trust):
            z, trusted = load_row(samples.z, (i, j)), load_row(trust, (i, j))
            u, v = load_row(samples.u, (i, j)), load_row(samples.v, (i, j))
        u = where(z > 0, u, fma(columns_from(j), at[1, 0], at[0, 0] * i + at[2, 0]))
        v = where(z > 0, v, fma(columns_from(j), at[1, 1], at[0, 1] * i + at[2, 1]))
        red, green, blue = color_at(color, u, v)
        channels = (
            where(z > 0, median / z, 0),
            where(z > 0, fma(trusted, 1 - LEAST_TRUST, LEAST_TRUST), 0),
            red * (1 / 255),
            green * (1 / 255),
            blue * (1 / 255),
            (u - width / 2) * per_spacing,
            (v - height / 2) * per_spacing,
        )
        for c in range(CHANNELS):
            store(grid, (c, i + RIM, j + RIM), channels[c])
