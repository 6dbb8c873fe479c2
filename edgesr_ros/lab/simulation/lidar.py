"""Where a LiDAR's returns fall in a camera's image."""

import numpy as np

from edgesr_ros.core.arrays import Array, Mask


def ring_pattern(side: int, apart: float, along: float, rng: np.random.Generator) -> Mask:
    """A spinning LiDAR's: bent lines so many pixels `apart`, with a return every `along`."""
    x = np.arange(0, side, along) + rng.uniform(0, along, (int(3 * side / apart), 1))
    t = x / side - rng.random()
    rings = apart * (np.arange(len(x))[:, None] + rng.normal(0, 0.1, (len(x), 1))) - side
    return _marked(side, x, rings + side * t * (rng.normal(0, 0.03) + rng.normal(0, 0.06) * t))


def rosette_pattern(side: int, share: float, rng: np.random.Generator) -> Mask:
    """A Livox's, whose two prisms draw petals. About `share` of the pixels get a return."""
    turn = np.arange(int(4 * share * side**2)) * rng.uniform(1.5, 4) / side
    places = np.exp(1j * turn) + np.exp(-1j * rng.uniform(0.55, 0.7) * turn)
    places = side * (0.6 * places + complex(*rng.uniform(0.2, 0.8, 2)))
    return _marked(side, places.real, places.imag)


def _marked(side: int, x: Array, y: Array) -> Mask:
    return np.histogram2d(y.ravel(), x.ravel(), side, [(0, side)] * 2)[0] > 0


def ring_rays(elevations: Array, azimuths: Array) -> Array:
    """(rings, firings, 3) unit vectors on a camera's axes, from radians up and to the right."""
    up, right = np.broadcast_arrays(elevations[:, None], azimuths)
    return np.dstack([np.cos(up) * np.sin(right), -np.sin(up), np.cos(up) * np.cos(right)])


def rosette_rays(count: int, step: float, half_angle: float, rng: np.random.Generator) -> Array:
    """(count, 3): a Livox's petals, with about `step` radians from one return to the next."""
    turn = np.arange(count) * step / half_angle + rng.uniform(0, 100)
    places = half_angle / 2 * (np.exp(1j * turn) + np.exp(-1j * rng.uniform(0.55, 0.7) * turn))
    return ring_rays(places.imag, places.real[:, None])[:, 0]
