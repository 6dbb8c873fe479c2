"""The surfaces that a sample may belong to: those of forty others, along eight rays from it."""

import math

import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.methods.attention import squash
from edgesr_ros.core.methods.repair.grid import BLUE, DOUBT, GREEN, RED, W
from edgesr_ros.core.runtime.jit import inlined, single
from edgesr_ros.core.runtime.lanes import Lanes, fma, load, spread, where

RAYS = np.array([(0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, -1), (-1, 1)])
# Steps along each ray. Diagonal steps are longer, so those rays stop sooner.
STOPS = np.array([(1, 2, 4, 7, 13)] * 4 + [(1, 2, 3, 6, 10)] * 4)
RAY_COUNT, STOP_COUNT = STOPS.shape
CANDIDATES = STOPS.size
SLOPE_RUN = 3  # samples over which a candidate's slope is taken, twice
STEEPEST = 0.05  # share of w per sample; a steeper slope is not continued

# A candidate's keys. Their scales bring each to about 1, and are fixed by the shipped weights.
KEYS = 12
FINE_STEP, FINE_SIZE, COARSE_STEP, COARSE_SIZE = range(4)  # its depth against the sample's
RIGHT, DOWN, REMOTENESS, REMOTENESS2 = range(4, 8)  # where it lies
CONTRAST, BARRIER = 8, 9  # its colour against the sample's, and the most on the way there
DOUBTED, DOUBTED_ROOT = 10, 11  # the chance that it is wrong itself
_PLACES = np.array(
    [
        [
            (0.4 * dj * (n + 2), 0.4 * di * (n + 2), 0.7 * (n - 2), 0.3 * (n - 2) ** 2)
            for n in range(STOP_COUNT)
        ]
        for di, dj in RAYS
    ],
    np.float32,
)

# A sample's outputs: its query; the logits of keeping it and of no surface being right,
# beside the candidates'; and, each on its own, that it is wrong and that its camera is not sharp.
KEEP, NONE, WRONG, SOFT_CAMERA = range(KEYS, KEYS + 4)
OUTPUTS = KEYS + 4
LEAST_DOUBT = 0.12  # a sample less likely to be wrong is trusted, and teaches no choice


@inlined
def contrast(channels: Floats, i: int, j: int, di: int, dj: int) -> Lanes:
    """Between the colours of sixteen samples in a row and those at an offset from them."""
    red = load(channels, (RED, i + di, j + dj)) - load(channels, (RED, i, j))
    green = load(channels, (GREEN, i + di, j + dj)) - load(channels, (GREEN, i, j))
    blue = load(channels, (BLUE, i + di, j + dj)) - load(channels, (BLUE, i, j))
    # Hue tells surfaces apart better than brightness, which shadows change too.
    return fma(abs(red + green + blue), 0.5, abs(red - green) + abs(blue - green))


@inlined
def _continued(channels: Floats, i: int, j: int, di: int, dj: int, stop: int) -> Lanes:
    """A candidate's w, carried back along its ray by the gentler of two slopes beyond it."""
    near, far = stop + SLOPE_RUN, stop + 2 * SLOPE_RUN
    w = load(channels, (W, i + stop * di, j + stop * dj))
    beyond = load(channels, (W, i + near * di, j + near * dj))
    first, second = w - beyond, beyond - load(channels, (W, i + far * di, j + far * dj))
    rise = max(min(first, second), 0) + min(max(first, second), 0)
    rise = where(abs(rise) < (STEEPEST * SLOPE_RUN) * w, rise, 0)
    return fma(rise, single(stop / SLOPE_RUN), w)


@inlined
def describe_candidate(
    channels: Floats, i: int, j: int, ray: int, n: int, barrier: Lanes
) -> tuple[tuple[Lanes, ...], Lanes]:
    """The nth on a ray, for the sixteen samples from row i and column j of the channels.

    It gives the keys in their order, and that surface's w at each sample, or 0 if it is a hole.
    `barrier` is the BARRIER of the one before it.
    """
    di, dj, stop = RAYS[ray, 0], RAYS[ray, 1], STOPS[ray, n]
    value = _continued(channels, i, j, di, dj, stop)
    step = min(fma(value, 1 / max(load(channels, (W, i, j)), 1e-30), -1), 9)
    unlike = where(value > 0, 0.4 * math.sqrt(contrast(channels, i, j, stop * di, stop * dj)), 0)
    small, large = squash(step, 0.025), squash(step, 0.15)
    doubt = load(channels, (DOUBT, i + stop * di, j + stop * dj))
    steps = 2 * small, 3 * abs(small), 3 * large, 3 * abs(large)
    place = _PLACES[ray, n]
    places = spread(place[0]), spread(place[1]), spread(place[2]), spread(place[3])
    return (*steps, *places, unlike, max(barrier, unlike), 4 * doubt, 3 * math.sqrt(doubt)), value
