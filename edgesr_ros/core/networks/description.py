"""A network as a graph of layers. Its torch module, its integer runtime and its files follow it.

A network works on the *nodes* of a pyramid. Each node of a level is the parent of 2x2 below it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, Literal

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.networks.weight_files import Weights, read_weights, wrong_shapes

# The nodes that a layer reads: the node itself, its 3x3 neighbours, its 2x2 children or its parent.
Taps = Literal["own", "neighbours", "children", "parent"]
KERNEL_SIDE: dict[Taps, int] = {"own": 1, "neighbours": 3, "children": 2, "parent": 1}


@dataclass(frozen=True, eq=False)
class Features:
    """An input: `width` int8 values for each node of a level."""

    width: int
    level: int
    unit: float  # the value of one step


@dataclass(frozen=True, eq=False)
class Layer:
    """`plus + gain * linear(sources)`, with the sources concatenated and gathered by `taps`."""

    name: str
    sources: "tuple[Features | Layer, ...]"
    width: int
    taps: Taps = "own"
    relu: bool = False  # whether the sources go through a ReLU first
    plus: "Layer | None" = None
    gain: float = 1.0
    needs_16_bits: bool = False

    @cached_property
    def level(self) -> int:
        return self.sources[0].level + {"children": 1, "parent": -1}.get(self.taps, 0)

    @cached_property
    def table(self) -> str:
        """The name of its taps' table in `graph.Links`."""
        return f"{self.taps}{self.level}"

    @property
    def inputs(self) -> "tuple[Features | Layer, ...]":
        return (*self.sources, self.plus) if self.plus else self.sources


def residual(name: str, x: Layer, gain: float = 1.0, *, needs_16_bits: bool = False) -> Layer:
    """A pre-activation 3x3 residual block. A ReLU after it would kill the coarse units."""
    return Layer(
        name, (x,), x.width, "neighbours", relu=True, plus=x, gain=gain, needs_16_bits=needs_16_bits
    )


@dataclass(frozen=True)
class Network:
    features: tuple[Features, ...]
    outputs: tuple[Layer, ...]
    is_dense: bool = False  # it runs on whole images, and its weights have torch's Conv2d shapes

    @cached_property
    def layers(self) -> list[Layer]:
        """In an order in which they can run."""
        graph, waiting = {}, list(self.outputs)
        while waiting:
            if (layer := waiting.pop()) not in graph:
                graph[layer] = [x for x in layer.inputs if isinstance(x, Layer)]
                waiting += graph[layer]
        return list(TopologicalSorter(graph).static_order())

    @cached_property
    def last_reader(self) -> dict[Features | Layer, Layer | None]:
        """The layer after which a value's memory is free. An output's never is."""
        readers = {x: layer for layer in self.layers for x in layer.inputs}
        return {**readers, **dict.fromkeys(self.outputs)}

    @cached_property
    def _freed_by(self) -> dict[Layer, set[Features | Layer]]:
        return {y: {x for x in y.inputs if self.last_reader[x] is y} for y in self.layers}

    def run(self, features: Sequence[Any], apply: Callable[..., Any]) -> list[Any]:
        """`apply(layer, sources, plus)` computes one layer from its inputs' values."""
        values: dict[Any, Any] = dict(zip(self.features, features, strict=True))
        for layer in self.layers:
            values[layer] = apply(layer, [values[x] for x in layer.sources], values.get(layer.plus))
            for x in self._freed_by[layer]:
                del values[x]
        return [values[layer] for layer in self.outputs]

    def weight_shape(self, layer: Layer) -> tuple[int, ...]:
        inputs, side = sum(x.width for x in layer.sources), KERNEL_SIDE[layer.taps]
        outputs = 4 * layer.width if layer.taps == "parent" else layer.width
        return (outputs, inputs, side, side) if self.is_dense else (outputs, side * side * inputs)

    def fits(self, weights: Weights) -> bool:
        shapes = {f"{x.name}.weight": self.weight_shape(x) for x in self.layers}
        shapes |= {f"{x.name}.bias": self.weight_shape(x)[:1] for x in self.layers}
        return shapes == {name: array.shape for name, array in weights.items()}

    def matrix(self, layer: Layer, weights: Weights) -> tuple[Array, Array]:
        """Its weight as (outputs, taps, inputs), and its bias; both times the gain.

        The outputs of a `parent` layer are those of the first child, then the second's, and so on.
        """
        weight, bias = weights[f"{layer.name}.weight"], weights[f"{layer.name}.bias"]
        if self.is_dense:
            order = np.arange(len(bias)).reshape(layer.width, -1).T.ravel()
            weight, bias = weight[order].transpose(0, 2, 3, 1), bias[order]
        taps = KERNEL_SIDE[layer.taps] ** 2
        return layer.gain * weight.reshape(len(bias), taps, -1), layer.gain * bias


def read_network(model: str, path: str | Path, *allowed: Network) -> tuple[Network, Weights]:
    """No path means the shipped weights. The kernels check no bounds, so the shapes are checked."""
    weights = read_weights(model, path)
    for network in allowed:
        if network.fits(weights):
            return network, weights
    raise wrong_shapes(path)
