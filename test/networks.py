import numpy as np

from edgesr_ros.core.methods.edges.features import FEATURES


def random_cells(seed, shape=(13, 17), share=0.6):
    """Their features, and which are present."""
    rng = np.random.default_rng(seed)
    present = rng.random(shape) < share
    return rng.integers(-128, 128, (present.sum(), FEATURES), np.int8), present
