"""The integer network and the Numba pyramid, against the torch model that defines them."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from photographs import motorcycle

from edgesr_ros.core.geometry.projection import grid_samples, rig_samples
from edgesr_ros.core.methods.surfaces.network import SURFACE_MODEL, SURFACE_NETWORK
from edgesr_ros.core.methods.surfaces.stage import SurfaceStage
from edgesr_ros.core.networks.loader import Loader
from edgesr_ros.core.networks.torch_network import TorchNetwork
from edgesr_ros.core.networks.torch_weights import save_weights


def runtimes(path):
    return [SurfaceStage(path, Loader(precision=kind)) for kind in ("int16", "float32")]


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    torch.manual_seed(0)
    path = tmp_path_factory.mktemp("weights") / "untrained"
    save_weights(TorchNetwork(SURFACE_NETWORK), SURFACE_MODEL, path, {})
    return runtimes(path)


@pytest.fixture(scope="module", params=["shipped", "untrained"])
def models(request, untrained):
    return runtimes("") if request.param == "shipped" else untrained


@pytest.mark.parametrize(
    "part", [np.s_[:, :], np.s_[40:73, 60:161], np.s_[80:81, 100:103]], ids=str
)
def test_the_kernels_give_the_torch_models_answer(models, part):
    shot = motorcycle()
    shot.depth[50:90, 150:190] = np.nan
    samples = rig_samples(shot.depth, shot.rig)
    samples = samples._replace(
        **{n: getattr(samples, n)[part].copy() for n in ("u", "v", "z", "size")}
    )
    ours, theirs = (m.fit(shot.color, samples, np.ones_like(samples.z)) for m in models)
    errors = np.abs(ours.z / theirs.z - 1)
    assert np.median(errors) < 3e-4
    assert np.percentile(errors[samples.z > 0], 99) < 3e-3 and np.percentile(errors, 99) < 0.02
    assert np.abs(ours.confidence - theirs.confidence).max() < 0.03


@settings(max_examples=10)
@given(st.floats(-0.004, 0.004), st.floats(-0.004, 0.004), st.floats(0, 0.9), st.integers(0, 99))
def test_a_plane_comes_back_whatever_the_network_and_the_holes(untrained, across, down, lost, seed):
    rng, (rows, columns) = np.random.default_rng(seed), np.indices((70, 90))
    plane = (1 / (1 + across * columns + down * rows)).astype(np.float32)
    samples = grid_samples(plane, (140, 180), (140, 180), point=False)
    samples = samples._replace(z=np.where(rng.random(plane.shape) < lost, np.float32("nan"), plane))
    color = rng.integers(256, size=(140, 180, 3), dtype=np.uint8)
    for model in untrained:
        fitted = model.fit(color, samples, np.ones_like(plane))
        assert np.abs(fitted.z / plane - 1).max() < 1e-4
