"""The CUDA kernels' results, on any machine."""

import os
import subprocess
import sys

import pytest

# Numba chooses its simulator when it is imported, hence a process of its own.
COMPARISON = """
import sys
import numpy as np
from edgesr_ros import Upsampler
from edgesr_ros.core.backends.cuda.backend import CudaBackend
from edgesr_ros.core.methods.fast.method import FastMethod
from edgesr_ros.lab.simulation.footage import generated_footage

upsample = Upsampler(sensor=sys.argv[1], device="cpu", precision="float32")
frame = next(generated_footage(30, 21, 1))[:3]
expected = list(vars(upsample(*frame)).values())[:3]
upsample._pipeline.method = FastMethod(upsample.settings, CudaBackend("cpu", "float32"))
simulated = vars(upsample(*frame)).values()
assert expected[1].any()
for ours, theirs in zip(simulated, expected):
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
"""


@pytest.mark.parametrize("sensor", ["tof", "point"])
def test_cuda_kernels_match_the_cpu_kernels_in_the_simulator(sensor):
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}
    run = subprocess.run(
        [sys.executable, "-c", COMPARISON, sensor], env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
