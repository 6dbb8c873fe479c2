import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from edgesr_ros.core.runtime.parallel import parallel, parallel_allocating

FRAME = """
import numpy as np
from edgesr_ros import Upsampler

def work(upsample):
    depth = np.where(np.arange(160) < 80, 1.0, 2.0) * np.ones((120, 1))
    return round(float(upsample(np.zeros((480, 640), np.uint8), depth).depth[240, 600]), 3)

upsamplers = [Upsampler(sensor=sensor, device="cpu") for sensor in ("tof", "point")]
"""
FORKED = """
import multiprocessing

def work_with(n):
    return work(upsamplers[n])

work_with(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.map(work_with, [0, 1]))
"""
THREADED = """
from concurrent.futures import ThreadPoolExecutor

with ThreadPoolExecutor(2) as threads:
    print(*list(threads.map(work, 10 * upsamplers))[-2:])
"""


@pytest.mark.parametrize("use", [FORKED, THREADED], ids=["forked", "threaded"])
def test_upsamplers_work_in_forked_workers_and_in_threads(use):
    environment = os.environ | {"NUMBA_THREADING_LAYER": "workqueue"}
    command = [sys.executable, "-c", FRAME + use]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.stdout.split() == ["2.0", "2.0"], run.stderr


@parallel
def _count(n, counts):
    counts[n] += 1


@given(st.integers(0, 5000))
def test_each_item_is_done_once(count):
    _count(count, counts := np.zeros(count + 3, np.int64))
    assert counts.tolist() == [1] * count + [0] * 3


@njit
def _count_twice(counts):
    _count(len(counts), counts)
    _count(len(counts) // 2, counts)


def test_a_kernel_may_call_a_shared_one_while_other_threads_do():
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(_count_twice, all_counts := np.zeros((200, 5000), np.int64)))
    assert (all_counts == [2] * 2500 + [1] * 2500).all()


@parallel_allocating
def _fail_once(n, failing):
    if n == failing:
        raise MemoryError


def test_an_error_in_any_thread_reaches_the_caller():
    for failing in range(0, 4000, 100):
        with pytest.raises(MemoryError):
            _fail_once(4000, failing)
