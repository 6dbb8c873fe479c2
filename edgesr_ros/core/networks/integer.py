"""Runs a network on the CPU in integers. It needs no calibration.

Between layers, activations are 16-bit steps of 1/256 up to 128, which the shipped networks keep to.
With 8 bits, a ReLU's outputs become bytes that span this frame's largest, and the weights that read
them or the features are bytes too. That is four fifths of the products.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Literal

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.networks.description import Features, Layer, Network
from edgesr_ros.core.networks.graph import Links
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
from edgesr_ros.core.networks.weight_files import Weights
from edgesr_ros.core.runtime.lanes import FIXED_STEP, LANES, aligned
from edgesr_ros.core.runtime.lanes.products import BYTES, SHORTS, Operands

Bits = Literal[8, 16]

_UNIT_GAIN, _LEAST_FEATURE, _PEAK_BITS = 1 << GAIN_BITS, -128, 3
_MOST_SHORT_GAIN = 2**12  # on a weight of 16 bits; with it, sums of up to 2048 fit 32 bits
_NOTHING = np.empty((0, 0), np.int16)


class IntegerNetwork:
    def __init__(self, network: Network, weights: Weights, bits: Bits) -> None:
        self.network, self._bits = network, bits
        self._matrices = {layer: self._pack(layer, weights) for layer in network.layers}

    def __call__(self, features: Iterable[Array], links: Links) -> Callable[[], list[Array]]:
        """From (nodes, width) of each input, to fixed-point outputs with spare rows and columns."""
        outputs = self.network.run(list(features), partial(self._apply, links))
        return lambda: [x.values for x in outputs]

    def _apply(
        self,
        links: Links,
        layer: Layer,
        sources: list[Array | Activations],
        plus: Activations | None,
    ) -> Activations:
        taps, total = links[layer.table], plus.values if plus else _NOTHING
        is_free = layer.plus and self.network.last_reader[layer.plus] is layer
        values = total if is_free else _rows(len(taps), layer.width)
        for matrix, source in zip(self._matrices[layer], sources, strict=True):
            result = Activations(values, np.ones(1, np.int64))
            given = self._input(layer, source, len(taps))
            if layer.taps == "parent":
                parents = links[f"own{layer.level + 1}"]
                quarters = Activations(_rows(len(parents), 4 * layer.width), np.ones(1, np.int64))
                multiply(len(quarters.values) // BLOCK, matrix, *given, parents, _NOTHING, quarters)
                each = quarters.values.reshape(-1, layer.width)
                add_quarters(len(values) // BLOCK, each, taps, total, result)
            else:
                multiply(len(values) // BLOCK, matrix, *given, taps, total, result)
            total = values
        return result

    def _input(self, layer: Layer, source: Array | Activations, nodes: int) -> tuple[Array, float]:
        """What a matrix reads, and the value of one step of it."""
        operands = BYTES if self._is_in_bytes(layer) else SHORTS
        if not isinstance(source, Activations):
            return _requantised(source, _LEAST_FEATURE, _UNIT_GAIN, operands), 1.0
        if not layer.relu:
            return source.values, FIXED_STEP
        # In a few steps an octave, so that a change in one place seldom rounds all others anew.
        peak = source.peak.item()
        peak += -peak % (1 << max(peak.bit_length() - _PEAK_BITS, 0))
        gain = min(255 * _UNIT_GAIN // peak, _UNIT_GAIN) if self._is_in_bytes(layer) else _UNIT_GAIN
        return _requantised(
            source.values[:nodes], 0, gain, operands
        ), FIXED_STEP * _UNIT_GAIN / gain

    def _is_in_bytes(self, layer: Layer) -> bool:
        return self._bits == 8 and not layer.needs_16_bits

    def _pack(self, layer: Layer, weights: Weights) -> list[Matrix]:
        """A matrix for each source. The first has the bias."""
        weight, bias = self.network.matrix(layer, weights)
        parts = np.split(weight, np.cumsum([x.width for x in layer.sources])[:-1], axis=2)
        matrices = list[Matrix]()
        for source, given in zip(layer.sources, parts, strict=True):
            least = _LEAST_FEATURE if isinstance(source, Features) else 0
            part = given * source.unit if isinstance(source, Features) else given
            if self._is_in_bytes(layer) and (least or layer.relu):
                operands, zero, gains = BYTES, _zero(BYTES, least), _gains(part, 127)
            else:
                most = _MOST_SHORT_GAIN / FIXED_STEP if least else _MOST_SHORT_GAIN
                operands, zero, gains = SHORTS, 0, np.minimum(_gains(part, 32767), most)
            matrices.append(_matrix(part, bias * (not matrices), gains, operands, zero))
        return matrices


def _zero(operands: Operands, least: int) -> int:
    """What stands for 0 among inputs that span a byte from `least` on."""
    return {np.uint8: -least, np.int8: -128 - least}.get(operands.inputs, 0)


def _requantised(given: Array, least: int, gain: int, operands: Operands) -> Array:
    """With one more row, which is an image's padding."""
    result = np.empty((len(given) + 1, given.shape[1]), operands.inputs)
    spans, zero = -(-result.size // SPAN), _zero(operands, least)
    requantise(spans, given.ravel(), least, gain, zero, result.ravel())
    return result


def _gains(weight: Array, largest: int) -> Array:
    """For each output, with room for the rounding."""
    return (largest - 1) / (np.abs(weight).max(axis=(1, 2)).astype(float) + 1e-9)


def _matrix(weight: Array, bias: Array, gains: Array, operands: Operands, zero: int) -> Matrix:
    """`weight` is (outputs, taps, inputs)."""
    whole = _rounded(weight * gains[:, None, None])
    spare = 0, -len(bias) % LANES
    tiles = np.pad(whole, (spare, (0, 0)))
    tiles = tiles.reshape(-1, LANES, whole.shape[1] // operands.group, operands.group).swapaxes(
        1, 2
    )
    packed = aligned((1, tiles.size)).view(operands.weights)[0, : tiles.size].reshape(tiles.shape)
    packed[:] = tiles
    terms = zero * whole.sum(1), 1 / gains, bias
    return Matrix(packed, *(np.pad(x, spare).astype(np.float32) for x in terms))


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


def _rows(nodes: int, width: int) -> Array:
    return np.empty((nodes + -nodes % BLOCK, width + -width % LANES), np.int16)
