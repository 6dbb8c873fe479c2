"""The shapes of the network's layers, for those who run it without torch."""

from pathlib import Path
from typing import NamedTuple

from edgesr_ros.core.methods.fast.affinity import OUTPUTS
from edgesr_ros.core.methods.fast.survey import FEATURES
from edgesr_ros.core.methods.repair import candidates, features, grid
from edgesr_ros.core.methods.weight_files import Weights, misfit, read_weights
from edgesr_ros.core.runtime.lanes import LANES

# Channels per cell. A camera's frames must be quick; clean maps reward a wider network.
NARROW, WIDE = 32, 64
FEATURE_UNIT = 1 / 64  # what one step of an int8 feature is to the network


class Architecture(NamedTuple):
    width: int
    features: int = FEATURES
    outputs: int = OUTPUTS  # of 16 numbers each


EDGE_NETWORKS = Architecture(NARROW), Architecture(WIDE)
# The same design, on cells of samples where the edge network has cells of pixels.
REPAIR_MODEL, REPAIR_HEADROOM = "repair", 2
REPAIR_NETWORK = Architecture(
    NARROW, features.FEATURES, grid.CELL_SAMPLES**2 * candidates.OUTPUTS // LANES
)


def read_repair_network(path: str | Path = "") -> Weights:
    """With smaller values in its trunk, which fixed point needs, and the very same outputs."""
    weights = read_network(REPAIR_MODEL, path, (REPAIR_NETWORK,))
    for name, values in weights.items():
        if name.startswith("stem") or (name.startswith("trunk") and name.endswith("bias")):
            values /= REPAIR_HEADROOM
    weights["head.0.weight"][:, : REPAIR_NETWORK.width] *= REPAIR_HEADROOM
    return weights


def read_network(
    model: str,
    path: str | Path = "",
    allowed: tuple[Architecture, ...] = EDGE_NETWORKS,
) -> Weights:
    """No path means the shipped weights. The kernels check no bounds, so the shapes are checked."""
    weights = read_weights(model, path)
    if {name: array.shape for name, array in weights.items()} not in map(_shapes, allowed):
        raise misfit(path)
    return weights


def _shapes(architecture: Architecture) -> dict[str, tuple[int, ...]]:
    width, inputs, outputs = architecture
    fine, middle, coarse = width, 3 * width // 2, 2 * width
    outputs_and_inputs = {
        "stem": (fine, inputs),
        "trunk.before": (fine, 9 * fine),
        "trunk.down": (middle, 4 * fine),
        "trunk.coarser.before": (middle, 9 * middle),
        "trunk.coarser.down": (coarse, 4 * middle),
        "trunk.coarser.coarser.before": (coarse, 9 * coarse),
        "trunk.coarser.coarser.after.0": (coarse, 9 * coarse),
        "trunk.coarser.up": (4 * middle, coarse),
        "trunk.coarser.after.0": (middle, 9 * middle),
        "trunk.up": (4 * fine, middle),
        "trunk.after.0": (fine, 9 * fine),
        "trunk.after.1": (fine, 9 * fine),
        "head.0": (3 * fine, fine + inputs),
        "head.2": (outputs * LANES, 3 * fine),
    }
    return {
        f"{layer}.{part}": shape[:axes]
        for layer, shape in outputs_and_inputs.items()
        for part, axes in (("weight", 2), ("bias", 1))
    }
