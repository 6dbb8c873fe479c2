"""How far a network in integers is from the same in floats, on random features."""

from functools import partial

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.networks.description import Layer, Network
from edgesr_ros.core.networks.graph import Links, link_cells, link_images
from edgesr_ros.core.networks.integer import IntegerNetwork
from edgesr_ros.core.networks.weight_files import Weights
from edgesr_ros.core.runtime.lanes import FIXED_STEP


def output_errors(integers: IntegerNetwork, weights: Weights) -> Array:
    """Large if the activations outgrow fixed point, as after training at a high rate."""
    network, rng = integers.network, np.random.default_rng(0)
    links = link_images(32, 32) if network.is_dense else link_cells(np.ones((12, 12), bool))
    shapes = ((len(links[f"own{x.level}"]), x.width) for x in network.features)
    features = [rng.integers(-128, 128, shape, np.int8) for shape in shapes]
    scaled = [x * np.float32(f.unit) for x, f in zip(features, network.features, strict=True)]
    exact = network.run(scaled, partial(_in_floats, network, weights, links))
    pairs = zip(integers(features, links)(), exact, strict=True)
    return np.hstack([(FIXED_STEP * ours[: len(x), : x.shape[1]] - x).ravel() for ours, x in pairs])


def _in_floats(
    network: Network,
    weights: Weights,
    links: Links,
    layer: Layer,
    sources: list[Array],
    plus: Array | None,
) -> Array:
    (weight, bias), taps = network.matrix(layer, weights), links[layer.table]
    x = np.pad(np.hstack(sources), ((0, 1), (0, 0))).clip(0 if layer.relu else -np.inf)
    # Not by BLAS, whose threads would go on spinning through the first frames.
    y = np.einsum("nti,oti->no", x[:, None] if layer.taps == "parent" else x[taps], weight) + bias
    y = y.reshape(-1, layer.width)[taps[:, 0]] if layer.taps == "parent" else y
    return y if plus is None else y + plus
