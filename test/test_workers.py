"""An `Upsampler` in the hands of multiprocessing, Dask or Ray."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from copy import deepcopy
from itertools import count
from pathlib import Path
from threading import Event, Thread

import numpy as np
import pytest
from photographs import motorcycle
from recordings import recording, write_bag

from edgesr_ros import Upsampler, read_frames

COLOR, DEPTH, RIG, _ = motorcycle()


@pytest.mark.parametrize("copy", [deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_goes_on_with_the_stream_by_itself(copy):
    upsample, rng = Upsampler(device="cpu", output_scale=0.5), np.random.default_rng(0)
    depths = [DEPTH * rng.normal(1, 0.003, DEPTH.shape) for _ in range(3)]
    for n in range(2):
        upsample(COLOR, depths[n], RIG, n / 30)
    ours, theirs = (each(COLOR, depths[2], RIG, 0.1) for each in (copy(upsample), upsample))
    np.testing.assert_array_equal(ours.depth, theirs.depth)
    assert not np.array_equal(ours.depth, upsample(COLOR, depths[2], RIG).depth, equal_nan=True)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_that_is_forked_while_a_thread_streams_can_stream():
    def stream():
        while not stop.is_set():
            upsample(COLOR, DEPTH, RIG, next(stamps))
            has_begun.set()

    upsample, stamps, stop, has_begun = Upsampler(device="cpu"), count(0, 0.03), Event(), Event()
    (thread := Thread(target=stream)).start()
    has_begun.wait()
    fork = multiprocessing.get_context("fork")
    children = [fork.Process(target=upsample, args=(COLOR, DEPTH, RIG, 1e3)) for _ in range(4)]
    for child in children:
        child.start()
    stop.set()
    thread.join()
    for child in children:
        child.join(120)
        child.kill()
    assert [child.exitcode for child in children] == [0] * 4


def test_the_manuals_script_shares_bags_out_over_dask(tmp_path):
    pytest.importorskip("dask.bag")
    manual = (Path(__file__).parent.parent / "docs/python.md").read_text()
    (tmp_path / "clean.py").write_text(manual.split("## Many bags")[1].split("```")[1][6:])
    bags = [write_bag(tmp_path / f"bag{n}", recording(n)) for n in (1, 2, 3)]
    environment = os.environ | {"DASK_NUM_WORKERS": "2"}
    subprocess.run([sys.executable, "clean.py", *bags], cwd=tmp_path, env=environment, check=True)
    for bag in bags:
        upsample = Upsampler(device="cpu")
        files = sorted((tmp_path / "clean" / bag.name).iterdir())
        for file, frame in zip(files, read_frames(bag), strict=True):
            np.testing.assert_array_equal(np.load(file), upsample(*frame).depth)
