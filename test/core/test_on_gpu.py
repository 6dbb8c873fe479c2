"""`make gpu` runs this alone, without conftest.py."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from edgesr_ros import Upsampler
from edgesr_ros.core import devices
from edgesr_ros.core.methods.memory import Memory
from edgesr_ros.core.networks.loader import Loader
from edgesr_ros.lab.simulation.footage import generated_footage
from edgesr_ros.settings import AlgorithmSettings

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(scope="module")
def frames():
    return [shot[:3] for shot in generated_footage(640, 480, 4)]


def agreement(a, b):
    return np.isclose(a.depth, b.depth, rtol=0.005, equal_nan=True).mean()


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_agrees_with_the_cpu(frames, method):
    gpu, cpu = (Upsampler(method=method, device=device) for device in ("cuda", "cpu"))
    assert gpu.device == devices.GPU
    assert min(agreement(gpu(*frame), cpu(*frame)) for frame in frames) > 0.995


def test_every_network_agrees_while_sizes_change_and_graphs_replay():
    gpu, cpu = (
        devices.build_method(AlgorithmSettings(), Loader(x, "int16")) for x in ("cuda", "cpu")
    )
    for seed, width in enumerate(np.repeat([320, 640, 384, 448, 320], 6).tolist()):
        frame = devices.trial_frame(width, 240, 2, seed)
        assert agreement(*(x.step(*frame, None, Memory()).result for x in (gpu, cpu))) > 0.99


def test_a_new_upsampler_starts_while_another_works(frames):
    """As when a parameter of the node changes. Its graph is captured beside the other's frames."""
    upsample = Upsampler(device="cuda")
    expected = upsample(*frames[0])
    with ThreadPoolExecutor(1) as thread:
        other = thread.submit(Upsampler, device="cuda")
        while not other.done():
            assert agreement(upsample(*frames[0]), expected) > 0.9999
    assert agreement(other.result()(*frames[0]), expected) > 0.9999


def test_results_keep_their_order_beside_a_busy_default_stream(frames):
    upsample = Upsampler(device="cuda")
    expected, matrix = [upsample(*frame) for frame in frames], torch.ones(4096, 4096, device="cuda")
    for frame, before in zip(5 * frames, 5 * expected, strict=True):
        for _ in range(10):
            matrix @ matrix
        assert agreement(upsample(*frame), before) > 0.9999


def test_memory_does_not_grow(frames):
    upsample, reserved = Upsampler(device="cuda"), []
    for _ in range(2):
        for frame in 50 * frames:
            upsample(*frame)
        reserved.append(torch.cuda.memory_reserved())
    assert reserved[1] == reserved[0]
