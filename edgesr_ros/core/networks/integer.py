"""Runs a network on the CPU in 16-bit fixed point.

Each layer is one pass that gathers, multiplies, adds and rectifies, where torch makes five. It
needs no calibration: activations are steps of 1/256 up to 128, which the shipped networks keep to.
"""

from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.networks.description import Features, Layer, Network
from edgesr_ros.core.networks.graph import Links, link_cells, link_images
from edgesr_ros.core.networks.weight_files import Weights
from edgesr_ros.core.runtime.lanes import FIXED_STEP, LANES, aligned, load, store
from edgesr_ros.core.runtime.lanes.products import GROUP, TILE_COLUMNS, TILE_ROWS, apply_tile
from edgesr_ros.core.runtime.parallel import parallel

LARGEST_ERROR = 0.25  # of an output; as a logit, it tips only choices that were close
_MOST_BITS = 12  # of a weight's fraction; with them, sums of up to 2048 fit 32 bits
_NOTHING = np.empty((0, 0), np.int16)


class _Packed(NamedTuple):
    weights: Array
    biases: Array
    bits: int


class _Activations(NamedTuple):
    """(nodes, channels) int16 and 16 rows of zero padding; or empty if no layer reads it."""

    plain: Array
    rectified: Array = _NOTHING


class IntegerNetwork:
    def __init__(self, network: Network, weights: Weights) -> None:
        self._network, layers = network, network.layers
        self._matrices = {layer: network.matrix(layer, weights) for layer in layers}
        self._packed = {layer: _pack(layer, *self._matrices[layer]) for layer in layers}
        self._rectified = {x for layer in layers if layer.relu for x in layer.sources}
        self._plain = {x for layer in layers if not layer.relu for x in layer.sources}
        self._plain |= {*network.outputs, *(layer.plus for layer in layers if layer.plus)}

    def __call__(self, *features: Array, **links: Array) -> list[Array]:
        """From (nodes, width) of each input, to fixed-point outputs with spare rows and columns."""
        given = [_Activations(x.astype(np.int16, copy=False)) for x in features]
        return [x.plain for x in self._network.run(given, lambda *a: self._apply(links, *a))]

    def is_accurate(self) -> bool:
        """False if the activations outgrow fixed point, as after training at a high rate."""
        network, rng = self._network, np.random.default_rng(0)
        links = link_images(32, 32) if network.is_dense else link_cells(np.ones((12, 12), bool))
        shapes = ((len(links[f"own{x.level}"]), x.width) for x in network.features)
        features = [rng.integers(-128, 128, shape, np.int8) for shape in shapes]
        scaled = [x * np.float32(f.unit) for x, f in zip(features, network.features, strict=True)]
        exact = network.run(scaled, lambda *a: self._apply_floats(links, *a))
        return all(
            np.abs(FIXED_STEP * ours[: len(x), : x.shape[1]] - x).max() < LARGEST_ERROR
            for ours, x in zip(self(*features, **links), exact, strict=True)
        )

    def _apply(
        self, links: Links, layer: Layer, sources: list[_Activations], plus: _Activations | None
    ) -> _Activations:
        taps, total = links[layer.table], plus.plain if plus else _NOTHING
        *others, last = (
            (packed, x.rectified if layer.relu else x.plain)
            for packed, x in zip(self._packed[layer], sources, strict=True)
        )
        for term in others:
            total = _multiply(*term, taps, total, _Activations(_rows(taps, layer.width))).plain
        rectified = _rows(taps, layer.width) if layer in self._rectified else _NOTHING
        result = _Activations(_NOTHING, rectified)
        if layer in self._plain:
            is_free = layer.plus and self._network.last_reader[layer.plus] is layer
            result = result._replace(plain=total if is_free else _rows(taps, layer.width))
        if layer.taps != "parent":
            return _multiply(*last, taps, total, result)
        parents = links[f"own{layer.level + 1}"]
        quarters = _multiply(
            *last, parents, _NOTHING, _Activations(_rows(parents, 4 * layer.width))
        )
        _add_quarter(len(taps), quarters.plain.reshape(-1, layer.width), taps, total, result)
        return result

    def _apply_floats(
        self, links: Links, layer: Layer, sources: list[Array], plus: Array | None
    ) -> Array:
        (weight, bias), taps = self._matrices[layer], links[layer.table]
        x = np.pad(np.hstack(sources), ((0, 1), (0, 0))).clip(0 if layer.relu else -np.inf)
        # Not by BLAS, whose threads would go on spinning through the first frames.
        y = (
            np.einsum("nti,oti->no", x[:, None] if layer.taps == "parent" else x[taps], weight)
            + bias
        )
        y = y.reshape(-1, layer.width)[taps[:, 0]] if layer.taps == "parent" else y
        return y if plus is None else y + plus


def _pack(layer: Layer, weight: Array, bias: Array) -> list[_Packed]:
    """A matrix for each source, in the order in which a tile reads it. The first has the bias."""
    packed, spare = [], -len(bias) % TILE_COLUMNS
    parts = np.split(weight, np.cumsum([x.width for x in layer.sources])[:-1], axis=2)
    for n, (source, part) in enumerate(zip(layer.sources, parts, strict=True)):
        scale = source.unit / FIXED_STEP if isinstance(source, Features) else 1
        matrix = np.pad(scale * part.reshape(len(bias), -1), ((0, spare), (0, 0)))
        bits = int(np.clip(np.log2(32767 / (np.abs(matrix).max() + 1e-9)), 0, _MOST_BITS))
        tiles = matrix.reshape(-1, TILE_COLUMNS, matrix.shape[1] // GROUP, GROUP).swapaxes(1, 2)
        shorts = aligned((1, tiles.size // 2)).view(np.int16).reshape(tiles.shape)
        shorts[:] = np.rint(tiles * 2**bits)
        # The half makes the final shift round to the nearest.
        biases = (np.pad(bias, (0, spare)) * (n == 0) / FIXED_STEP + 0.5) * 2**bits
        packed.append(_Packed(shorts, np.rint(biases).astype(np.int32), bits))
    return packed


def _rows(taps: Array, width: int) -> Array:
    rows = np.empty((len(taps) + LANES, width + -width % LANES), np.int16)
    rows[-LANES:] = 0
    return rows


def _multiply(
    matrix: _Packed, inputs: Array, taps: Array, plus: Array, result: _Activations
) -> _Activations:
    _multiply_nodes(-(-len(taps) // TILE_ROWS), matrix, inputs, taps, (plus, *result))
    return result


@parallel
def _multiply_nodes(
    group: int, matrix: _Packed, inputs: Array, taps: Array, outputs: tuple[Array, ...]
) -> None:
    for tile in range(len(matrix.weights)):
        apply_tile(matrix, inputs, taps, group * TILE_ROWS, tile, outputs)


@parallel
def _add_quarter(
    node: int, quarters: Array, taps: Array, plus: Array, result: _Activations
) -> None:
    for c in range(0, quarters.shape[1], LANES):
        value = load(plus, (node, c)) + load(quarters, (taps[node, 0], c))
        if len(result.plain):
            store(result.plain, (node, c), value)
        if len(result.rectified):
            store(result.rectified, (node, c), max(value, 0))
