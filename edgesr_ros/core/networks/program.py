"""Runs all of a network's passes in one kernel, as Python would take longer than the small ones."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.networks.layer_kernels import (
    BLOCK,
    GAIN_BITS,
    SPAN,
    Activations,
    Matrix,
    add_quarters,
    multiply,
    requantise,
)
from edgesr_ros.core.runtime.jit import inlined, kernel
from edgesr_ros.core.runtime.lanes import FIXED_STEP, LANES
from edgesr_ros.core.runtime.lanes.products import BYTES, SHORTS

# A pass multiplies one source of a layer. Values are numbered: the features, and then the layers.
PASS = np.dtype(
    [
        ("source", np.int64),
        ("plus", np.int64),  # the value that is added, or -1
        ("result", np.int64),
        ("table", np.int64),  # of the result's taps
        ("parents", np.int64),  # the table of the parents that give a quarter each, or -1
        ("outputs", np.int64),  # of the matrix, in whole lanes
        ("first_output", np.int64),  # among the program's terms
        ("first_weight", np.int64),
        ("zero", np.int64),  # what stands for 0 among the inputs
        ("relu", np.bool_),
        ("in_bytes", np.bool_),
        ("frees_source", np.bool_),
        ("overwrites_plus", np.bool_),
    ],
    align=True,
)

_UNIT_GAIN = 1 << GAIN_BITS
_PEAK_BITS = 3  # so that a change in one place seldom rounds all others anew
_BYTE, _BYTE_GROUP, _SHORT_GROUP = BYTES.inputs, BYTES.group, SHORTS.group


class Program(NamedTuple):
    passes: Array
    bytes: Array  # the weights of the passes that are `in_bytes`, one after another
    shorts: Array  # and of the others
    terms: Floats  # (3, outputs of all passes): as a `Matrix` has them


@kernel
def run_program(
    program: Program, features: tuple[Array, ...], tables: tuple[Array, ...]
) -> list[Array]:
    """Every value that no pass freed; the others are empty."""
    nothing = np.empty((0, 0), np.int16)
    values = [nothing for _ in range(program.passes[-1].result + 1)]
    peaks = np.ones((len(values) + 1, 1), np.int64)
    for step in program.passes:
        taps, plus = tables[step.table], values[step.plus] if step.plus >= 0 else nothing
        has_parents = step.parents >= 0
        width = step.outputs // 4 if has_parents else step.outputs
        values[step.result] = plus if step.overwrites_plus else _rows(len(taps), width)
        peaks[step.result, 0] = 1
        result = Activations(values[step.result], peaks[step.result])
        own, added, target = taps, plus, result
        if has_parents:
            own, added = tables[step.parents], nothing
            target = Activations(_rows(len(own), step.outputs), peaks[-1])
        if step.source < len(features):
            _narrowed(program, step, features[step.source], -128, 1.0, 1, (own, added, target))
        elif step.relu:
            source, peak = values[step.source][: len(own)], peaks[step.source, 0]
            _narrowed(program, step, source, 0, FIXED_STEP, peak, (own, added, target))
        else:
            job = own, added, target
            _multiply(
                program, step, program.shorts, _SHORT_GROUP, values[step.source], FIXED_STEP, job
            )
        if has_parents:
            quarters = target.values.reshape(-1, width)
            add_quarters(len(result.values) // BLOCK, quarters, taps, plus, result)
        if step.frees_source:
            values[step.source] = nothing
        if step.overwrites_plus and step.plus != step.result:
            values[step.plus] = nothing
    return values


@partial(inlined, allocates=True)
def _rows(nodes: int, width: int) -> Array:
    return np.empty((nodes + -nodes % BLOCK, width), np.int16)


@partial(inlined, allocates=True)
def _narrowed(
    program: Program, step: Any, source: Array, least: int, unit: float, peak: int, job: Any
) -> None:
    """Multiplies the source from `least` on, with one more row for an image's padding."""
    shape = len(source) + 1, source.shape[1]
    spans, given = -(-shape[0] * shape[1] // SPAN), source.reshape(-1)
    if step.in_bytes:
        coarse = 1
        while coarse << _PEAK_BITS <= peak:
            coarse *= 2
        gain, inputs = (
            min(255 * _UNIT_GAIN // (peak + -peak % coarse), _UNIT_GAIN),
            np.empty(shape, _BYTE),
        )
        requantise(spans, given, least, gain, step.zero, inputs.reshape(-1))
        _multiply(program, step, program.bytes, _BYTE_GROUP, inputs, unit * _UNIT_GAIN / gain, job)
    else:
        shorts = np.empty(shape, np.int16)
        requantise(spans, given, least, _UNIT_GAIN, step.zero, shorts.reshape(-1))
        _multiply(program, step, program.shorts, _SHORT_GROUP, shorts, unit, job)


@kernel
def _multiply(
    program: Program, step: Any, weights: Array, group: int, inputs: Array, unit: float, job: Any
) -> None:
    (taps, plus, result), first, terms = job, step.first_output, program.terms
    weights = weights[step.first_weight :][: step.outputs * taps.shape[1] * inputs.shape[1]]
    tiles = weights.reshape(step.outputs // LANES, -1, LANES, group)
    matrix = Matrix(tiles, terms[0][first:], terms[1][first:], terms[2][first:])
    multiply(len(result.values) // BLOCK, matrix, inputs, unit, taps, plus, result)
