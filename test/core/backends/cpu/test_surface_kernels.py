"""The integer network and the Numba pyramid, against the torch model that defines them."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from edgesr_ros.core.backends.cpu.backend import CpuBackend
from edgesr_ros.core.geometry.projection import grid_samples, rig_samples
from edgesr_ros.core.methods.surfaces.layout import read_surface_network
from edgesr_ros.core.methods.surfaces.model import SurfaceNetwork
from edgesr_ros.core.methods.surfaces.stage import fit_samples
from edgesr_ros.core.methods.weights import as_arrays
from edgesr_ros.lab.demo import motorcycle


def untrained():
    torch.manual_seed(0)
    return as_arrays(SurfaceNetwork().state_dict())


def runtimes(weights):
    return [CpuBackend("cpu", kind).load_surfaces(weights) for kind in ("auto", "float32")]


@pytest.fixture(scope="module", params=[read_surface_network, untrained])
def models(request):
    return runtimes(request.param())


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
    ours, theirs = (fit_samples(shot.color, samples, np.ones_like(samples.z), m) for m in models)
    errors = np.abs(ours.z / theirs.z - 1)
    assert np.median(errors) < 3e-4
    assert np.percentile(errors[samples.z > 0], 99) < 3e-3 and np.percentile(errors, 99) < 0.02
    assert np.abs(ours.confidence - theirs.confidence).max() < 0.03


@settings(max_examples=10)
@given(st.floats(-0.004, 0.004), st.floats(-0.004, 0.004), st.floats(0, 0.9), st.integers(0, 99))
def test_a_plane_comes_back_whatever_the_network_and_the_holes(across, down, lost, seed):
    rng, (rows, columns) = np.random.default_rng(seed), np.indices((70, 90))
    plane = (1 / (1 + across * columns + down * rows)).astype(np.float32)
    samples = grid_samples(plane, (140, 180), (140, 180), point=False)
    samples = samples._replace(z=np.where(rng.random(plane.shape) < lost, np.float32("nan"), plane))
    color = rng.integers(256, size=(140, 180, 3), dtype=np.uint8)
    for model in runtimes(untrained()):
        fitted = fit_samples(color, samples, np.ones_like(plane), model)
        assert np.abs(fitted.z / plane - 1).max() < 1e-4
