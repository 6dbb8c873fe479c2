"""The surfaces that a sample may belong to: those of forty others, along eight rays from it."""

import math

import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.methods.attention import squash
from edgesr_ros.core.methods.repair.grid import BLUE, DOUBT, GREEN, RED, W
from edgesr_ros.core.runtime.jit import inlined, single
from edgesr_ros.core.runtime.lanes import Lanes, fma, load, spread, stack_allocator, store, where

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
VALUE = KEYS  # after a candidate's keys, its surface's w at the sample; 0 if it is a hole
new_candidates = stack_allocator(CANDIDATES, KEYS + 1)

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
def describe_candidates(channels: Floats, i: int, j: int, found: Floats) -> None:
    """Fills `found` for the sixteen samples from row i and column j of the channels."""
    own = load(channels, (W, i, j))
    scale = 1 / max(own, 1e-30)
    for ray in range(RAY_COUNT):
        di, dj, barrier = RAYS[ray, 0], RAYS[ray, 1], spread(0)
        for n in range(STOP_COUNT):
            stop, k = STOPS[ray, n], ray * STOP_COUNT + n
            value = _continued(channels, i, j, di, dj, stop)
            step = min(fma(value, scale, -1), 9)
            unlike = where(value > 0, math.sqrt(contrast(channels, i, j, stop * di, stop * dj)), 0)
            barrier = max(barrier, unlike)
            small, large = squash(step, 0.025), squash(step, 0.15)
            doubt = load(channels, (DOUBT, i + stop * di, j + stop * dj))
            store(found, (k, FINE_STEP, 0), 2 * small)
            store(found, (k, FINE_SIZE, 0), 3 * abs(small))
            store(found, (k, COARSE_STEP, 0), 3 * large)
            store(found, (k, COARSE_SIZE, 0), 3 * abs(large))
            store(found, (k, RIGHT, 0), single(0.4 * dj * (n + 2)))
            store(found, (k, DOWN, 0), single(0.4 * di * (n + 2)))
            store(found, (k, REMOTENESS, 0), single(0.7 * (n - 2)))
            store(found, (k, REMOTENESS2, 0), single(0.3 * (n - 2) ** 2))
            store(found, (k, CONTRAST, 0), 0.4 * unlike)
            store(found, (k, BARRIER, 0), 0.4 * barrier)
            store(found, (k, DOUBTED, 0), 4 * doubt)
            store(found, (k, DOUBTED_ROOT, 0), 3 * math.sqrt(doubt))
            store(found, (k, VALUE, 0), value)
