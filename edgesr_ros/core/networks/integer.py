"""Runs a network on the CPU in integers. It needs no calibration.

Between layers, activations are 16-bit steps of 1/256 up to 128, which the shipped networks keep to.
With 8 bits, a ReLU's outputs become bytes that span this frame's largest, and the weights that read
them or the features are bytes too. That is four fifths of the products.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.networks.description import Features, Layer, Network
from edgesr_ros.core.networks.graph import Links
from edgesr_ros.core.networks.program import PASS, Program, run_program
from edgesr_ros.core.networks.weight_files import Weights
from edgesr_ros.core.runtime.lanes import FIXED_STEP, LANES, aligned
from edgesr_ros.core.runtime.lanes.products import BYTES, SHORTS, Operands

_MOST_SHORT_GAIN = 2**12  # on a weight of 16 bits; with it, sums of up to 2048 fit 32 bits


class IntegerNetwork:
    def __init__(self, network: Network, weights: Weights, bits: Literal[8, 16]) -> None:
        self.network, layers = network, network.layers
        self._numbers = {x: n for n, x in enumerate((*network.features, *layers))}
        parents = [f"own{x.level + 1}" for x in layers if x.taps == "parent"]
        self._tables = list(dict.fromkeys([x.table for x in layers] + parents))
        self._program = _program(
            [x for layer in layers for x in self._passes(layer, weights, bits)]
        )

    def __call__(self, features: Iterable[Array], links: Links) -> Callable[[], list[Array]]:
        """From (nodes, width) of each input, to fixed-point outputs with spare rows and columns."""
        values = run_program(self._program, tuple(features), tuple(map(links.get, self._tables)))
        return lambda: [values[self._numbers[x]] for x in self.network.outputs]

    def _passes(self, layer: Layer, weights: Weights, bits: int) -> Iterator[tuple[Array, ...]]:
        """One for each source, with its weights and its terms. The first has the bias."""
        (weight, bias), last_reader = self.network.matrix(layer, weights), self.network.last_reader
        parts = np.split(weight, np.cumsum([x.width for x in layer.sources])[:-1], axis=2)
        plus = layer.plus
        for source, part in zip(layer.sources, parts, strict=True):
            unit, least = (source.unit, -128) if isinstance(source, Features) else (1, 0)
            step = np.zeros(1, PASS).view(np.recarray)
            step.in_bytes = bits == 8 and not layer.needs_16_bits and bool(least or layer.relu)
            step.source, step.result, step.relu = (
                self._numbers[source],
                self._numbers[layer],
                layer.relu,
            )
            step.plus, step.table = (
                self._numbers[plus] if plus else -1,
                self._tables.index(layer.table),
            )
            step.parents = (
                self._tables.index(f"own{layer.level + 1}") if layer.taps == "parent" else -1
            )
            step.frees_source = last_reader[source] is layer
            step.overwrites_plus = plus is layer or (
                plus is not None and last_reader[plus] is layer
            )
            if step.in_bytes:
                operands, step.zero, gains = BYTES, _zero(BYTES, least), _gains(unit * part, 127)
            else:
                most = _MOST_SHORT_GAIN / FIXED_STEP if least else _MOST_SHORT_GAIN
                operands, gains = SHORTS, np.minimum(_gains(unit * part, 32767), most)
            yield (
                step,
                *_packed(unit * part, bias * (plus is not layer), gains, operands, step.zero),
            )
            plus = layer


def _program(passes: list[tuple[Array, ...]]) -> Program:
    steps, weights, terms = zip(*passes, strict=True)
    table, joined = np.concatenate(steps).view(np.ndarray), []
    table["outputs"] = [x.shape[1] for x in terms]
    table["first_output"] = table["outputs"].cumsum() - table["outputs"]
    for operands, is_own in (BYTES, table["in_bytes"]), (SHORTS, ~table["in_bytes"]):
        own = [weights[n] for n in np.flatnonzero(is_own)]
        ends = np.cumsum([0] + [len(x) for x in own])
        table["first_weight"][is_own] = ends[:-1]
        joined.append(aligned((1, int(ends[-1]))).view(operands.weights)[0, : ends[-1]])
        joined[-1][:] = np.hstack([[], *own])
    return Program(table, joined[0], joined[1], np.hstack(terms).astype(np.float32))


def _zero(operands: Operands, least: int) -> int:
    """What stands for 0 among inputs that span a byte from `least` on."""
    return {np.uint8: -least, np.int8: -128 - least}.get(operands.inputs, 0)


def _gains(weight: Array, largest: int) -> Array:
    """For each output, with room for the rounding."""
    return (largest - 1) / (np.abs(weight).max(axis=(1, 2)).astype(float) + 1e-9)


def _packed(
    weight: Array, bias: Array, gains: Array, operands: Operands, zero: Array
) -> tuple[Array, Array]:
    """From (outputs, taps, inputs), to the order in which a tile reads them; and their terms."""
    whole, spare = _rounded(weight * gains[:, None, None]), (0, -len(bias) % LANES)
    groups = whole.shape[1] // operands.group
    tiles = np.pad(whole, (spare, (0, 0))).reshape(-1, LANES, groups, operands.group)
    return tiles.swapaxes(1, 2).ravel(), np.pad(
        [zero * whole.sum(1), 1 / gains, bias], ((0, 0), spare)
    )


def _rounded(weight: Array) -> Array:
    """(outputs, taps * inputs), keeping the sum over each input's taps, and then the sum of all.

    Neighbours are alike and a ReLU's outputs are positive, so plain rounding would leave a bias.
    """
    whole = np.rint(weight)
    for shape in weight.shape, (len(weight), -1):
        whole, errors = whole.reshape(shape), (weight.reshape(shape) - whole.reshape(shape))
        short = np.rint(errors.sum(1, keepdims=True))
        ranks = (-errors * np.sign(short)).argsort(1, kind="stable").argsort(1)
        whole = whole + np.sign(short) * (ranks < np.abs(short))
    return whole
