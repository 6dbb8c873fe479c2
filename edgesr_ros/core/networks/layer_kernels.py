"""The passes of a layer in integers. Arrays are (nodes, channels), in whole tiles of nodes."""

from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.runtime.jit import inlined, unsigned
from edgesr_ros.core.runtime.lanes import (
    FIXED_STEP,
    LANES,
    Lanes,
    greatest,
    load,
    spread,
    stack_allocator,
    store,
)
from edgesr_ros.core.runtime.lanes.products import (
    TILE_ROWS,
    TILE_VECTORS,
    multiply_narrow_tile,
    multiply_tile,
)
from edgesr_ros.core.runtime.native import fetch_max, read
from edgesr_ros.core.runtime.parallel import parallel

BLOCK = 24  # nodes: whole tiles on every processor
SPAN, GAIN_BITS = 8192, 16  # the values in an item of `requantise`, and its gain's fraction

_new_sums = stack_allocator(TILE_ROWS, TILE_VECTORS)


class Matrix(NamedTuple):
    """An output is `(products - offset) * scale * the inputs' step + bias`."""

    weights: Array  # as `multiply_tile` takes them
    offsets: Floats  # what inputs of zero give
    scales: Floats
    biases: Floats


class Activations(NamedTuple):
    values: Array  # in fixed point
    peak: Array  # one int64: at least 1, and about the largest of them, in steps


@parallel
def multiply(
    block: int,
    matrix: Matrix,
    inputs: Array,
    step: float,
    taps: Array,
    plus: Array,
    result: Activations,
) -> None:
    """`plus` may be empty, or the result's own values."""
    sums, peak, vectors = _new_sums(), spread(0), len(matrix.weights)
    for first in range(block * BLOCK, (block + 1) * BLOCK, TILE_ROWS):
        for vector in range(0, vectors, TILE_VECTORS):
            if vector + TILE_VECTORS <= vectors:
                multiply_tile(matrix.weights, inputs, taps, (first, vector), sums)
            else:
                multiply_narrow_tile(matrix.weights, inputs, taps, (first, vector), sums)
            for n in range(min(TILE_VECTORS, vectors - vector)):
                c = (vector + n) * LANES
                offset, scale = load(matrix.offsets, (c,)), load(matrix.scales, (c,)) * step
                bias = load(matrix.biases, (c,))
                for row in range(TILE_ROWS):
                    value = (load(sums, (row, n, 0)) - offset) * scale + bias
                    if len(plus):
                        value += load(plus, (first + row, c))
                    store(result.values, (first + row, c), value)
                    peak = max(peak, value)
    _note_peak(result, peak)


@parallel
def add_quarters(
    block: int, quarters: Array, taps: Array, plus: Array, result: Activations
) -> None:
    """Each node's quarter of what its parent gives."""
    peak = spread(0)
    for node in range(block * BLOCK, (block + 1) * BLOCK):
        quarter = taps[unsigned(min(node, len(taps) - 1)), 0]
        for c in range(0, quarters.shape[1], LANES):
            value = load(plus, (node, c)) + load(quarters, (quarter, c))
            store(result.values, (node, c), value)
            peak = max(peak, value)
    _note_peak(result, peak)


@inlined
def _note_peak(result: Activations, values: Lanes) -> None:
    peak = int(min(greatest(values) / FIXED_STEP + 1, 32767))
    if peak > read(result.peak, 0):
        fetch_max(result.peak, 0, peak)


@parallel
def requantise(span: int, given: Array, least: int, gain: int, zero: int, result: Array) -> None:
    """Of flat arrays: `max(given, least) * gain + zero`, rounded; past the given ones, `zero`."""
    source, target = given[span * SPAN :][:SPAN], result[span * SPAN :][:SPAN]
    offset = (2 * zero + 1) << GAIN_BITS - 1
    for n in range(len(source)):
        target[n] = np.int32(max(np.int32(source[n]), np.int32(least)) * gain + offset) >> GAIN_BITS
    for n in range(len(source), len(target)):
        target[unsigned(n)] = zero
