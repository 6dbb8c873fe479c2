"""The surface model's sizes, which its torch definition and its CPU kernels share."""

from itertools import pairwise
from pathlib import Path

from edgesr_ros.core.methods.weight_files import Weights, misfit, read_weights

SURFACE_MODEL = "surfaces"

# Level 0 holds the samples, and each further one a node for 2x2 of the last. The network convolves
# from level 1 up; these are its channels there, and its convolutions on the way up and back.
WIDTHS = 32, 48, 64, 64, 64
ENCODERS, DECODERS = (1, 1, 2, 2, 1), (2, 2, 2, 2, 1)
LEVELS = len(WIDTHS) + 1
COARSEST = 2 ** (LEVELS - 1)  # samples along a top node's side; a grid's sides are multiples
FEATURES, HIDDEN = 16, 64
RESIDUAL_GAIN = 0.6  # keeps training steady
FEATURE_UNIT = 1 / 128  # what one step of an int8 feature is to the network

# Where each of a node's outputs begins. All are logits, or queries that give logits with the keys.
PARENTS, OWN, PARENT_QUERY = 0, 9, 10  # whose plane it takes: of its 3x3 parents, or its own
WORTH = 14  # how much it counts in its parents' fits
CONFIDENCE = 15  # on level 0: that the result is within RIGHT_WITHIN of the truth
CHILDREN, CHILD_QUERY = 16, 32  # above level 0: which of its 4x4 children it stands for
SAMPLE_OUTPUTS, NODE_OUTPUTS = 16, 35
RIGHT_WITHIN = 0.025  # a share of the depth

# The differences that fill half of a key's range: shares of inverse depth, and of full colour.
SIGNED_KNEE, CHILD_KNEE, FINE_KNEE, COARSE_KNEE, COLOR_KNEE = 0.03, 0.02, 0.003, 0.05, 0.1
QUERY_GAIN, OWN_GAIN = 4.0, 2.0
ABSENT = -1e4  # the logit of a node that holds no sample
LEAST_W = 0.01  # of the median inverse depth; keeps ratios finite


def ridge(level: int) -> float:
    """How strongly a node's slope is drawn to its parents', in squared spacings.

    That biases no true plane. The top has no parents and is drawn to 0, so only very weakly.
    """
    return 0.01 if level == LEVELS - 1 else 0.01 * 4.0**level


def read_surface_network(path: str | Path = "") -> Weights:
    """No path means the shipped weights. The kernels check no bounds, so the shapes are checked."""
    weights = read_weights(SURFACE_MODEL, path)
    if {name: array.shape for name, array in weights.items()} != _shapes():
        raise misfit(path)
    return weights


def _shapes() -> dict[str, tuple[int, ...]]:
    layers: dict[str, tuple[int, ...]] = {
        "detail": (HIDDEN, FEATURES, 2, 2),
        "context": (HIDDEN, WIDTHS[0], 1, 1),
        "sample_head": (4 * SAMPLE_OUTPUTS, HIDDEN, 1, 1),
    }
    for n, (finer, width) in enumerate(pairwise((FEATURES, *WIDTHS))):
        layers[f"stems.{n}"], layers[f"downs.{n}"] = (width, FEATURES, 1, 1), (width, finer, 2, 2)
        layers[f"heads.{n}"] = NODE_OUTPUTS, width, 1, 1
        layers |= {f"ups.{n - 1}": (4 * finer, width, 1, 1)} if n else {}
        for name, depth in ("encoders", ENCODERS[n]), ("decoders", DECODERS[n]):
            layers |= {f"{name}.{n}.{k}": (width, width, 3, 3) for k in range(depth)}
    biases = {f"{name}.bias": shape[:1] for name, shape in layers.items()}
    return {f"{name}.weight": shape for name, shape in layers.items()} | biases
