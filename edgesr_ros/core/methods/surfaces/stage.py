"""Puts each sample on its surface."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.history.stage import History
from edgesr_ros.core.methods.surfaces.features import describe_levels, describe_sparse
from edgesr_ros.core.methods.surfaces.grid import sample_grid
from edgesr_ros.core.methods.surfaces.network import SURFACE_MODEL, SURFACE_NETWORK
from edgesr_ros.core.methods.surfaces.pyramid import fit_surfaces
from edgesr_ros.core.methods.surfaces.relief import with_relief
from edgesr_ros.core.networks.description import read_network
from edgesr_ros.core.networks.graph import link_images
from edgesr_ros.core.networks.loader import Loader, Runtime

LEAST_FOCAL = 100  # samples; to a coarser sensor, furniture looks like waves
LOGIT_OFFSET = 0.3  # takes back a third of the caution that training gives the confidence


class Fitted(NamedTuple):
    z: Floats
    confidence: Floats


class SurfaceStage:
    def __init__(self, path: str | Path, loader: Loader, model: str = SURFACE_MODEL) -> None:
        network, weights = read_network(model, path, SURFACE_NETWORK)
        self._describe = describe_levels if model == SURFACE_MODEL else describe_sparse
        self._offset = LOGIT_OFFSET if model == SURFACE_MODEL else 0
        self._model: Runtime
        if integers := loader.in_integers(network, weights):
            self._model = partial(_in_integers, integers)
        else:
            from edgesr_ros.core.methods.surfaces.model import SurfaceModule

            self._model = loader.in_torch(SurfaceModule(network, weights))

    def denoise(
        self, color: Bytes, samples: Samples, trust: Floats, history: History | None
    ) -> Fitted:
        """Holes stay holes. Exact samples, and those too coarse for the model, stay too."""
        lens = samples.lens
        if samples.is_exact or (lens.is_calibrated and lens.fx < LEAST_FOCAL * samples.spacing):
            return Fitted(samples.z, trust)
        z, confidence = self.fit(color, samples, trust)
        z, confidence = np.where(samples.z > 0, z, samples.z), np.minimum(confidence, trust)
        return Fitted(z if history and history.has_waves else with_relief(samples.z, z), confidence)

    def fit(self, color: Bytes, samples: Samples, trust: Floats) -> Fitted:
        """Fills the holes within reach too. `trust` is in each sample, from 0 to 1."""
        if not (samples.z > 0).any():
            return Fitted(samples.z, np.zeros_like(samples.z))
        grid, median = sample_grid(color, samples, trust)
        rows, columns = samples.z.shape
        w, logit = (x[:rows, :columns] for x in self._model(grid, *self._describe(grid)))
        z = np.divide(median, w, out=np.full(w.shape, np.nan, np.float32), where=w > 0)
        return Fitted(z, 1 / (1 + np.exp(-self._offset - logit.clip(-30))))


def _in_integers(network: Runtime, grid: Floats, *features: Array) -> list[Array]:
    """The network works node by node, and the pyramid channel by channel."""
    by_node = (cv2.transpose(x.reshape(len(x), -1)) for x in features)
    outputs = network(*by_node, **link_images(*grid.shape[1:]))
    return list(fit_surfaces(grid, [cv2.transpose(x) for x in outputs]))
