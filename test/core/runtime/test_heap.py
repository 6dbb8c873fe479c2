import platform
import subprocess
import sys

import pytest

FAULTS = """
import resource
import numpy as np
from edgesr_ros import Upsampler

upsample, color = Upsampler(device="cpu", threads=1), np.zeros((480, 640, 3), np.uint8)
depth = 1 + np.indices((120, 160))[1] // 10 % 2 * 0.5
for _ in range(5):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    upsample(color, depth)
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators have other rules")
def test_a_frame_reuses_the_memory_of_the_last():
    run = subprocess.run([sys.executable, "-c", FAULTS], capture_output=True, text=True)
    assert int(run.stdout) < 300, run.stderr


ONE_CALL = """
import sys
import numpy as np
from edgesr_ros import Upsampler

depth = np.random.default_rng(0).normal(1, 0.003, (240, 320)) + (np.arange(320) > 160)
Upsampler(device="cpu")(np.zeros((480, 640), np.uint8), depth)
print(sorted({"scipy.linalg", "scipy.ndimage", "torch"} & sys.modules.keys()))
"""


def test_one_call_loads_no_large_library_once_compiled():
    for _ in range(2):
        run = subprocess.run([sys.executable, "-c", ONE_CALL], capture_output=True, text=True)
    assert run.stdout == "[]\n", run.stderr
