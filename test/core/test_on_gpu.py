import numpy as np
import pytest
import torch

from edgesr_ros import Upsampler
from edgesr_ros.core import devices
from edgesr_ros.lab.simulation.footage import generated_footage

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
