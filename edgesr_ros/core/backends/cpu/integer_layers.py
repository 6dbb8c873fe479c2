"""A network's layers in 16-bit fixed point, on nodes whose neighbours a table names.

Each layer is one pass that gathers, multiplies, adds and rectifies, where torch makes five. It
needs no calibration: activations are steps of 1/256 up to 128, which the shipped networks keep to.
"""

from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.runtime.jit import inlined, kernel
from edgesr_ros.core.runtime.lanes import FIXED_STEP, LANES, aligned, load, store
from edgesr_ros.core.runtime.lanes.products import GROUP, TILE_COLUMNS, TILE_ROWS, apply_tile
from edgesr_ros.core.runtime.parallel import parallel_allocating

_MOST_BITS = 12  # of a weight's fraction; with them, sums of up to 2048 fit 32 bits
_NODES_PER_JOB = 96  # whole tiles on every processor
NOTHING = np.empty((0, 0), np.int16)


class Layer(NamedTuple):
    weights: Array
    biases: Array
    bits: int
    width: int  # how many outputs it has


class State(NamedTuple):
    x: Array  # (nodes, channels) int16
    active: Array  # its ReLU


def packed_layer(weight: Array, bias: Array) -> Layer:
    spare = -len(weight) % TILE_COLUMNS
    weights = np.pad(weight, ((0, spare), (0, 0)))
    bits = int(np.clip(np.log2(32767 / (np.abs(weights).max() + 1e-9)), 0, _MOST_BITS))
    tiles = weights.reshape(-1, TILE_COLUMNS, weights.shape[1] // GROUP, GROUP).swapaxes(1, 2)
    packed = aligned((1, tiles.size // 2)).view(np.int16).reshape(tiles.shape)
    packed[:] = np.rint(tiles * 2**bits)
    # The half makes the final shift round to the nearest.
    biases = (np.pad(bias, (0, spare)) / FIXED_STEP + 0.5) * 2**bits
    return Layer(packed, np.rint(biases).astype(np.int32), bits, len(bias))


def jobs_for(nodes: Array) -> int:
    return -(-len(nodes) // _NODES_PER_JOB)


def empty_state(nodes: int, width: int) -> State:
    return State(*np.empty((2, nodes, width), np.int16))


@kernel
def own_rows(count: int) -> Array:
    return np.arange(count).astype(np.int32).reshape(-1, 1)


@kernel
def apply_layer(
    layer: Layer, inputs: Array, taps: Array, plus: Array, x: Array, active: Array
) -> None:
    for first in range(0, len(taps), TILE_ROWS):
        for tile in range(len(layer.weights)):
            apply_tile(layer, inputs, taps, first, tile, (plus, x, active))


@inlined
def job_part(job: int) -> slice:
    return slice(job * _NODES_PER_JOB, (job + 1) * _NODES_PER_JOB)


@parallel_allocating
def run_layer(
    job: int, layer: Layer, inputs: Array, taps: Array, plus: Array, result: State
) -> None:
    part = job_part(job)
    apply_layer(layer, inputs, taps[part], plus[part], result.x[part], result.active[part])


@kernel
def add_context(context: Array, places: Array, state: State) -> None:
    x, active = state
    for node in range(len(places)):
        for channel in range(0, x.shape[1], LANES):
            value = load(x, (node, channel)) + load(context, (places[node], channel))
            store(x, (node, channel), value)
            store(active, (node, channel), max(value, 0))
