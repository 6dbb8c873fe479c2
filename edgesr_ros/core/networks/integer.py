"""Runs a network on the CPU in integers. It needs no calibration.

Between layers, activations are 16-bit steps of 1/256 up to 128, which the shipped networks keep to.
With 8 bits, a ReLU's outputs become bytes that span this frame's largest, and the weights that read
them or the features are bytes too. That is nine tenths of the products.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Literal, NamedTuple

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

_UNIT_GAIN = 1 << GAIN_BITS
_MOST_SHORT_GAIN = 2**12  # on a weight of 16 bits; with it, sums of up to 2048 fit 32 bits
_NOTHING = np.empty((0, 0), np.int16)


class _Input(NamedTuple):
    """What a matrix reads."""

    values: Array
    step: float


class IntegerNetwork:
    def __init__(self, network: Network, weights: Weights, bits: Bits) -> None:
        self.network, self._bits = network, bits
        self._operands = BYTES if bits == 8 else SHORTS
        # What stands for 0 among a ReLU's outputs, and among features, so that both fit the dtype.
        least = np.iinfo(self._operands.inputs).min
        self._zeros = (least, least + 128) if self._operands != SHORTS else (0, 0)
        self._matrices = {layer: self._pack(layer, weights) for layer in network.layers}

    def __call__(self, features: Iterable[Array], links: Links) -> Callable[[], list[Array]]:
        """From (nodes, width) of each input, to fixed-point outputs with spare rows and columns."""
        given = [
            _Input(self._requantised(x, -128, _UNIT_GAIN, self._zeros[1]), kind.unit)
            for x, kind in zip(features, self.network.features, strict=True)
        ]
        outputs = self.network.run(given, partial(self._apply, links))
        return lambda: [x.values for x in outputs]

    def _apply(
        self,
        links: Links,
        layer: Layer,
        sources: list[_Input | Activations],
        plus: Activations | None,
    ) -> Activations:
        taps, total = links[layer.table], plus.values if plus else _NOTHING
        is_free = layer.plus and self.network.last_reader[layer.plus] is layer
        values = total if is_free else _rows(len(taps), layer.width)
        for matrix, source in zip(self._matrices[layer], sources, strict=True):
            result = Activations(values, np.ones(1, np.int64))
            given = self._input(source, len(taps) if layer.relu else 0)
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

    def _input(self, source: _Input | Activations, rectified: int) -> _Input:
        """`rectified` is the number of nodes if they go through a ReLU, and else 0."""
        if isinstance(source, _Input):
            return source
        if not rectified:
            return _Input(source.values, FIXED_STEP)
        gain = min(255 * _UNIT_GAIN // source.peak.item(), _UNIT_GAIN)
        gain = gain if self._bits == 8 else _UNIT_GAIN
        values = self._requantised(source.values[:rectified], 0, gain, self._zeros[0])
        return _Input(values, FIXED_STEP * _UNIT_GAIN / gain)

    def _requantised(self, given: Array, least: int, gain: int, zero: int) -> Array:
        """With one more row, which is an image's padding."""
        result = np.empty((len(given) + 1, given.shape[1]), self._operands.inputs)
        requantise(-(-result.size // SPAN), given.ravel(), least, gain, zero, result.ravel())
        return result

    def _pack(self, layer: Layer, weights: Weights) -> list[Matrix]:
        """A matrix for each source. The first has the bias."""
        weight, bias = self.network.matrix(layer, weights)
        parts = np.split(weight, np.cumsum([x.width for x in layer.sources])[:-1], axis=2)
        matrices = list[Matrix]()
        for source, part in zip(layer.sources, parts, strict=True):
            is_feature = isinstance(source, Features)
            is_requantised = is_feature or layer.relu
            if is_requantised and self._bits == 8:
                operands, zero, gains = self._operands, self._zeros[is_feature], _gains(part, 127)
            else:
                most = _MOST_SHORT_GAIN * (
                    source.unit / FIXED_STEP if isinstance(source, Features) else 1
                )
                operands, zero, gains = SHORTS, 0, np.minimum(_gains(part, 32767), most)
            matrices.append(_matrix(part, bias * (not matrices), gains, operands, zero))
        return matrices


def _gains(weight: Array, largest: int) -> Array:
    """For each output, with room for the rounding."""
    return (largest - 1) / (np.abs(weight).max(axis=(1, 2)).astype(float) + 1e-9)


def _matrix(weight: Array, bias: Array, gains: Array, operands: Operands, zero: int) -> Matrix:
    """`weight` is (outputs, taps, inputs)."""
    whole = np.rint(weight * gains[:, None, None]).reshape(len(bias), -1)
    spare = 0, -len(bias) % LANES
    tiles = np.pad(whole, (spare, (0, 0)))
    tiles = tiles.reshape(-1, LANES, whole.shape[1] // operands.group, operands.group).swapaxes(
        1, 2
    )
    packed = aligned((1, tiles.size)).view(operands.weights)[0, : tiles.size].reshape(tiles.shape)
    packed[:] = tiles
    terms = zero * whole.sum(1), 1 / gains, bias
    return Matrix(packed, *(np.pad(x, spare).astype(np.float32) for x in terms))


def _rows(nodes: int, width: int) -> Array:
    return np.empty((nodes + -nodes % BLOCK, width + -width % LANES), np.int16)
