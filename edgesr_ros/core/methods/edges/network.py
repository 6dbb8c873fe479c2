"""A small U-Net that convolves over a sparse set of cells. The repair uses the same design."""

from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Mask
from edgesr_ros.core.methods.edges.cells import CELL
from edgesr_ros.core.methods.edges.features import FEATURES, STEPS_BELOW, STEPS_BESIDE, WHOLE_CELL
from edgesr_ros.core.methods.edges.keys import DOWN, OUTPUTS, RIGHT
from edgesr_ros.core.networks.description import Features, Layer, Network, read_network, residual
from edgesr_ros.core.networks.graph import link_cells, node_features
from edgesr_ros.core.networks.loader import Loader, Runtime
from edgesr_ros.core.networks.weight_files import Weights
from edgesr_ros.core.runtime.lanes import LANES

# From the present cells' features to a function that waits for their (cells, outputs, 16): float32,
# or fixed point.
CellNetwork = Callable[[Array, Mask], Callable[[], Array]]


def cell_network(width: int, inputs: int = FEATURES, outputs: int = OUTPUTS) -> Network:
    features = Features(inputs, level=0, unit=1 / 64)
    # On cells of 4, 8 and 16 pixels; the last sees across a ratio of 16.
    stem = Layer("stem", (features,), width, needs_16_bits=True)
    x = _level("trunk", stem, 3 * width // 2, 2 * width)
    x = residual("trunk.after.1", x)
    # The head sees the cell's features again: the channels cannot carry 16 pixels' detail.
    hidden = Layer("head.0", (x, features), 3 * width)
    return Network((features,), (Layer("head.2", (hidden,), outputs * LANES, relu=True),))


def _level(name: str, x: Layer, *coarser_widths: int) -> Layer:
    # The first block magnifies the stem's rounding and its own more than all the others do.
    x = residual(f"{name}.before", x, needs_16_bits=x.name == "stem")
    if coarser_widths:
        down = Layer(f"{name}.down", (x,), coarser_widths[0], "children")
        coarser = _level(f"{name}.coarser", down, *coarser_widths[1:])
        x = Layer(f"{name}.up", (coarser,), x.width, "parent", plus=x)
    return residual(f"{name}.after.0", x)


# A camera's frames must be quick; clean maps reward a wider network.
NARROW, WIDE = cell_network(32), cell_network(64)


def on_cells(*runtimes: Runtime) -> CellNetwork:
    """The sum of the runtimes' outputs."""

    def run_cells(features: Array, present: Mask) -> Callable[[], Array]:
        nodes = node_features(features, links := link_cells(present))
        return partial(_summed, [runtime([nodes], links) for runtime in runtimes], len(features))

    return run_cells


def _summed(pending: list[Callable[[], list[Array]]], count: int) -> Array:
    # In fixed point OpenCV's sum saturates, where NumPy's would wrap.
    total = reduce(cv2.add, (wait()[0] for wait in pending))
    return total.reshape(len(total), -1, LANES)[1 : count + 1]


def load_edge_network(model: str, path: str | Path, loader: Loader, *, mirror: bool) -> CellNetwork:
    """With `mirror`, it gives the mean for the frame and for its reflection in the diagonal."""
    network, weights = read_network(model, path, NARROW, WIDE)
    if not mirror:
        return on_cells(loader.load(network, weights))
    weights |= {name: weights[name] / 2 for name in ("head.2.weight", "head.2.bias")}
    views = weights, _reflected(network, weights)
    return on_cells(*(loader.load(network, view, is_precise=True) for view in views))


def _reflected(network: Network, weights: Weights) -> Weights:
    """The weights that see a frame as these see its reflection in the diagonal.

    No other reflection keeps the place that a `point` sample has in its cell.
    """

    def squares(count: int, side: int) -> Array:
        return np.arange(count * side**2).reshape(-1, side, side).swapaxes(1, 2).ravel()

    steps = np.r_[WHOLE_CELL:STEPS_BESIDE, STEPS_BELOW:FEATURES, STEPS_BESIDE:STEPS_BELOW]
    features, outputs = np.r_[squares(WHOLE_CELL // LANES, CELL), steps], squares(OUTPUTS, CELL)
    outputs.reshape(-1, LANES)[[RIGHT, DOWN]] = outputs.reshape(-1, LANES)[[DOWN, RIGHT]]
    reflected = {}
    for layer in network.layers:
        weight, bias = network.matrix(layer, weights)
        weight = weight[:, squares(1, round(weight.shape[1] ** 0.5))]
        if layer.sources[-1] in network.features:
            weight[..., -FEATURES:] = weight[..., features - FEATURES]
        rows = outputs if layer in network.outputs else np.arange(len(bias))
        rows = rows.reshape(4, -1)[squares(1, 2)].ravel() if layer.taps == "parent" else rows
        reflected[f"{layer.name}.weight"] = weight[rows].reshape(len(bias), -1)
        reflected[f"{layer.name}.bias"] = bias[rows]
    return reflected
