"""Puts each sample on its surface."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.attention import sigmoid
from edgesr_ros.core.methods.history.stage import History
from edgesr_ros.core.methods.surfaces.features import describe_levels, describe_sparse
from edgesr_ros.core.methods.surfaces.grid import inner, sample_grid
from edgesr_ros.core.methods.surfaces.network import SAMPLE_OUTPUTS, SURFACE_MODEL, SURFACE_NETWORK
from edgesr_ros.core.methods.surfaces.pyramid import fit_surfaces
from edgesr_ros.core.methods.surfaces.relief import with_relief
from edgesr_ros.core.networks.description import read_network
from edgesr_ros.core.networks.graph import link_images
from edgesr_ros.core.networks.loader import Loader, Runtime
from edgesr_ros.core.networks.weight_files import Weights
from edgesr_ros.core.runtime.lanes import Lanes, where
from edgesr_ros.core.runtime.parallel import elementwise

LEAST_FOCAL = 100  # samples; to a coarser sensor, furniture looks like waves
LOGIT_OFFSET = 0.3  # takes back a third of the caution that training gives the confidence


class Fitted(NamedTuple):
    z: Floats
    confidence: Floats


class SurfaceStage:
    def __init__(self, path: str | Path, loader: Loader, model: str = SURFACE_MODEL) -> None:
        network, weights = read_network(model, path, SURFACE_NETWORK)
        self._describe = describe_levels if model == SURFACE_MODEL else describe_sparse
        self._offset = LOGIT_OFFSET if model == SURFACE_MODEL else 0.0
        self._model: Runtime
        if integers := loader.in_integers(network, _by_sample(weights)):
            self._model = partial(_in_integers, integers)
        else:
            from edgesr_ros.core.methods.surfaces.model import SurfaceModule

            self._model = loader.in_torch(SurfaceModule(network, weights), repeats=True)

    def denoise(
        self, color: Bytes, samples: Samples, trust: Floats, history: History | None
    ) -> Fitted:
        """Holes stay holes. Exact samples, and those too coarse for the model, stay too."""
        lens = samples.lens
        if samples.is_exact or (lens.is_calibrated and lens.fx < LEAST_FOCAL * samples.spacing):
            return Fitted(samples.z, trust)
        z, confidence = _where_measured(samples.z, trust, *self.fit(color, samples, trust))
        return Fitted(z if history and history.has_waves else with_relief(samples.z, z), confidence)

    def fit(self, color: Bytes, samples: Samples, trust: Floats) -> Fitted:
        """Fills the holes within reach too. `trust` is in each sample, from 0 to 1."""
        if not (samples.z > 0).any():
            return Fitted(samples.z, np.zeros_like(samples.z))
        grid, median = sample_grid(color, samples, trust)
        w, logit = self._model(chain([grid], self._describe(grid)))()
        return Fitted(*_as_depth(samples.z, w, logit, median, self._offset))


@elementwise(np.float32, np.float32)
def _as_depth(shape: Lanes, w: Lanes, logit: Lanes, median: float, offset: float) -> Lanes:
    return where(w > 0, median / w, math.nan), sigmoid(logit + offset)


@elementwise(np.float32, np.float32)
def _where_measured(measured: Lanes, trust: Lanes, z: Lanes, confidence: Lanes) -> Lanes:
    return where(measured > 0, z, measured), min(confidence, trust)


def _by_sample(weights: Weights) -> Weights:
    """With each sample's outputs together, where torch has each output's four samples."""
    order = np.arange(4 * SAMPLE_OUTPUTS).reshape(-1, 4).T.ravel()
    return weights | {x: weights[x][order] for x in ("sample_head.weight", "sample_head.bias")}


def _in_integers(network: Runtime, arrays: Iterator[Array]) -> Callable[[], list[Array]]:
    grid = next(arrays)
    by_node = (x.reshape(-1, x.shape[2]) for x in arrays)
    outputs = network(by_node, link_images(*inner(grid).shape[1:]))
    return lambda: list(fit_surfaces(grid, tuple(outputs())))
