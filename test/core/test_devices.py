"""Which device is taken. `test_torch_path.py` runs the GPU's own code."""

from types import SimpleNamespace

import pytest
import torch

from edgesr_ros import InputError, Upsampler
from edgesr_ros.core import devices
from edgesr_ros.core.devices import CPU, GPU
from edgesr_ros.core.networks.loader import Loader
from edgesr_ros.core.runtime import gpu


@pytest.fixture
def with_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(gpu, "has_driver", lambda: True)


@pytest.fixture
def stand_in(monkeypatch, with_gpu):
    """Takes the seconds of a frame in each place that works, on a clock of the test's own."""
    build, clock = devices.build_method, [0]
    monkeypatch.setattr(devices, "perf_counter", lambda: clock[0])

    def install(seconds, wrong=None):
        def build_method(settings, loader):
            place = CPU if loader.device == "cpu" else GPU
            if place not in seconds:
                raise RuntimeError("out of memory")
            method = build(settings, Loader())

            def step(*frame):
                clock[0] += seconds[place]
                output = method.step(*frame)
                output.result.depth[:] *= 1 + (place == wrong)
                return output

            return SimpleNamespace(step=step)

        monkeypatch.setattr(devices, "build_method", build_method)

    return install


def test_cuda_without_a_gpu_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="finds no GPU"):
        Upsampler(device="cuda")


@pytest.mark.parametrize(
    ("device", "seconds", "wrong", "chosen", "reason"),
    [
        ("auto", {GPU: 1}, None, GPU, ""),
        ("auto", {GPU: 1}, GPU, CPU, "differs from the CPU"),
        ("auto", {}, None, CPU, "out of memory"),
        ("auto", {GPU: 3}, None, CPU, "3000 ms at 640x480, and the CPU 2000 ms"),
        ("cuda", {GPU: 3}, None, GPU, ""),
    ],
)
def test_the_gpu_must_be_right_and_for_auto_quicker(
    stand_in, caplog, device, seconds, wrong, chosen, reason
):
    stand_in(seconds | {CPU: 2}, wrong)
    assert Upsampler(device=device).device == chosen
    assert reason in caplog.text and ("steps down" in caplog.text) == bool(reason)


def test_cuda_says_why_it_cannot_run_there(stand_in):
    stand_in({CPU: 2})
    with pytest.raises(InputError, match="out of memory"):
        Upsampler(device="cuda")
