"""The code that a GPU runs, with the CPU as its device. Only `test_on_gpu.py` reaches CUDA."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from edgesr_ros import CloudRig
from edgesr_ros.core import devices, pipeline
from edgesr_ros.core.geometry.cloud import points_of
from edgesr_ros.core.methods.memory import Memory
from edgesr_ros.core.methods.surfaces.features import describe_levels
from edgesr_ros.core.methods.surfaces.grid import sample_grid
from edgesr_ros.core.methods.surfaces.model import SurfaceModule
from edgesr_ros.core.methods.surfaces.network import SURFACE_NETWORK
from edgesr_ros.core.networks.cuda_graphs import MOST_GRAPHS, WARM_UP, Graph, Replayed
from edgesr_ros.core.networks.loader import Loader
from edgesr_ros.core.networks.torch_runner import Runner
from edgesr_ros.lab.simulation.footage import generated_footage
from edgesr_ros.settings import AlgorithmSettings


@pytest.fixture
def calls(monkeypatch):
    """Each run of a torch module: its runner, and the shape of its first output."""
    noted, run = [], Runner.__call__

    def note(runner, *given):
        wait = run(runner, *given)
        noted.append((runner, wait()[0].shape))
        return wait

    monkeypatch.setattr(Runner, "__call__", note)
    return noted


@pytest.mark.parametrize("precision", ["float16", "float32"])
def test_the_check_at_the_start_passes_and_reaches_every_network(calls, precision):
    settings = AlgorithmSettings()
    devices.check_agreement(devices.build_method(settings, Loader("cpu", precision)), settings)
    runners = [runner for runner, _ in calls]
    assert len(set(runners)) == 3 and len({runner._device for runner in runners}) == 1
    dense = [shape for runner, shape in calls if isinstance(runner._forward, SurfaceModule)]
    assert dense[-WARM_UP - 2 :] == dense[-1:] * (WARM_UP + 2)  # a capture, and one more replay


@pytest.mark.parametrize("other", [{"method": "paper"}, {"sensor": "point"}, {"sensor": "area"}])
def test_the_other_methods_pass_that_check_in_half_precision(other):
    settings = AlgorithmSettings(**other)
    devices.check_agreement(devices.build_method(settings, Loader("cpu", "float16")), settings)


@pytest.mark.parametrize("is_lidar", [False, True], ids=["camera", "lidar"])
def test_half_precision_agrees_with_the_integers_through_a_stream(monkeypatch, calls, is_lidar):
    settings = AlgorithmSettings(device="cpu", precision="int16", fill_holes=20)
    integers = pipeline.Pipeline(settings)
    monkeypatch.setattr(devices, "Loader", lambda *_: Loader("cpu", "float16"))
    memories = dict.fromkeys([integers, pipeline.Pipeline(settings)], Memory())
    for n, (color, depth, rig, _) in enumerate(generated_footage(320, 240, 2)):
        if is_lidar:
            depth = np.random.default_rng(n).permutation(
                points_of(depth, rig.depth)[::4].reshape(-1, 3)
            )
            rig = CloudRig(rig.color, rig.depth_to_color)
        results = []
        for each, memory in memories.items():
            result, output = each.step(pipeline.Shot(color, depth, rig, n / 30), memory)
            memories[each] = output.memory
            results.append(result.depth)
        assert np.isclose(*results, rtol=0.005, equal_nan=True).mean() > 0.99
    assert len({runner for runner, _ in calls}) >= 4  # with the hole filler's two


def test_the_surface_model_neither_waits_for_its_device_nor_copies_to_it():
    """A CUDA graph allows neither. The meta device has no values, so waiting for one raises."""
    color, samples = devices.trial_frame(128, 96, 2)
    grid, _ = sample_grid(color, samples, np.ones_like(samples.z))
    inputs = [torch.from_numpy(x).to("meta") for x in (grid, *describe_levels(grid))]
    module, places = SurfaceModule(SURFACE_NETWORK).to("meta", torch.float16), set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            places.update(x.device.type for x in tree_leaves((args, result)) if torch.is_tensor(x))
            return result

    with torch.no_grad(), Watch():
        w, _ = module(*inputs)
    assert places == {"meta"} and w.shape == (64, 64)


def test_a_graph_is_captured_once_warm_and_gets_each_calls_inputs():
    captured = []

    def capture(forward, inputs):
        captured.append(len(inputs[0]))
        outputs = [torch.zeros_like(inputs[0])]  # a capture computes nothing
        return Graph(inputs, lambda: outputs[0].copy_(forward(*inputs)[0]), outputs)

    replayed = Replayed(lambda x: [2 * x], capture)
    steady = [size for size in range(3, 4 + MOST_GRAPHS) for _ in range(WARM_UP + 2)]
    for n, size in enumerate([1, 2] * 5 + steady + [4] + [3] * (WARM_UP + 1)):
        assert replayed(torch.full([size], n))[0].tolist() == [2 * n] * size
    assert captured == [*dict.fromkeys(steady), 3]


BARE = """
import sys
import cv2, pytest

vars(cv2).pop("ximgproc", None)
sys.modules.update(dict.fromkeys(["ruamel", "yaml", "rosbags", "rclpy", "click", "matplotlib"]))
from edgesr_ros import Upsampler
from edgesr_ros.lab.benchmarks import gpu

print(gpu.compare({"cpu": Upsampler(device="cpu")}, 160, 120))
sys.exit(pytest.main(["--noconftest", "-p", "no:cacheprovider", "--collect-only", sys.argv[1]]))
"""


def test_make_gpu_needs_no_ros_no_bags_and_no_yaml():
    command = [sys.executable, "-c", BARE, Path(__file__).with_name("test_on_gpu.py")]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0 and run.stdout.startswith("160x120: cpu "), run.stdout + run.stderr
