"""Runs numba-cuda's real compiler and launch path for an H100, with a stand-in for the driver.

It prints a line of JSON per launch.
"""

import json
import re
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import torch
from cuda.core._kernel_arg_handler import ParamHolder
from numba import cuda
from numba.cuda import dispatcher
from numba.cuda.cudadrv import devices, driver

from edgesr_ros import Upsampler
from edgesr_ros.core.backends.cuda.backend import CudaBackend
from edgesr_ros.core.backends.cuda.requirements import check_numba_cuda
from edgesr_ros.core.methods.fast.method import FastMethod
from edgesr_ros.lab.simulation.footage import generated_footage

context = MagicMock(device=SimpleNamespace(id=0, compute_capability=(9, 0)))
devices._runtime.get_or_create_context = lambda *_: context
devices._runtime.ensure_context = nullcontext
driver._to_core_stream = lambda stream: stream
sent, real_launch = [], dispatcher._Kernel.launch


def send(stream, config, kernel, *arguments):
    ParamHolder(arguments)  # which refuses what it cannot pack
    sent.append(len(arguments))


def launch(kernel, *arguments):
    real_launch(kernel, *arguments)
    ptx = kernel.inspect_asm(None)
    bits = re.findall(r"\.param \.[a-z](\d+)", ptx.split(".entry")[1].split(")")[0])
    found = {
        "unmatched": sent.pop() - len(bits),
        "bytes": sum(int(n) // 8 for n in bits),
        "doubles": re.findall(r".*\.f64.*", ptx),
    }
    print(json.dumps(found))


def as_torch_shows_it(tensor):
    model = tensor.detach().cpu().numpy().__array_interface__
    data = tensor.data_ptr() if tensor.numel() else 0, False
    return {key: model[key] for key in ("typestr", "shape", "strides")} | {
        "data": data,
        "version": 2,
    }


dispatcher.launch, dispatcher.LaunchConfig, dispatcher._Kernel.launch = send, MagicMock(), launch
torch.Tensor.__cuda_array_interface__ = property(as_torch_shows_it)
torch.Tensor.is_cuda = True

check_numba_cuda()
color, depth, rig, _ = next(generated_footage(64, 48, 1))
for sensor in "tof", "point":
    upsample = Upsampler(sensor=sensor, device="cpu", precision="float32")
    backend = CudaBackend("cpu", "float32")
    backend._stream = cuda.external_stream(1)
    upsample._pipeline.method = FastMethod(upsample.settings, backend)
    upsample(color, depth, rig)
    for without_edges in np.ones_like(depth), np.zeros_like(depth):
        upsample(color, without_edges)
