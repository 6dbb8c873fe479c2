import json
import shutil
import sys
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from photographs import motorcycle

from edgesr_ros import InputError, Upsampler
from edgesr_ros.cli.train import GENTLE_RATE
from edgesr_ros.core.methods.edges.network import NARROW
from edgesr_ros.core.networks.torch_weights import load_weights, read_tensors
from edgesr_ros.core.networks.weight_files import read_weights
from edgesr_ros.files.scenes import read_scenes
from edgesr_ros.lab.training import fast, loop
from edgesr_ros.lab.training.fast import FastTask


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, shot = tmp_path_factory.mktemp("scenes"), motorcycle()
    for name, left in ("a", 150), ("b", 400):
        view = np.s_[100:300, left : left + 200]
        (folder / name).mkdir()
        cv2.imwrite(str(folder / name / "color.png"), shot.color[view])
        disparity = np.nan_to_num(9000 / shot.truth[view]).astype(np.uint16)
        cv2.imwrite(str(folder / name / "disparity.png"), disparity)
    return folder


def run(folder, out, steps, stop_after=None, seed=0):
    torch.manual_seed(0)
    task = FastTask("tof", *loop.split_scenes(read_scenes(folder)), seed)
    progress = loop.train(task, loop.Schedule(steps, 0.01, seed), out, {}, torch.device("cpu"))
    return list(islice(progress, stop_after))


def test_training_learns_and_resumes_exactly(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY", 10)
    whole = run(folder, tmp_path / "whole", 20)
    assert whole[19].validation_loss < whole[9].validation_loss
    run(folder, tmp_path / "resumed", 20, stop_after=13)
    with pytest.raises(InputError, match="other options"):
        run(folder, tmp_path / "resumed", 20, seed=1)
    assert run(folder, tmp_path / "resumed", 20)[0].step == 11
    assert (
        read_tensors(tmp_path / "resumed")[1]["sha256"]
        == read_tensors(tmp_path / "whole")[1]["sha256"]
    )


@pytest.mark.parametrize("sensor", ["tof", "point", "area"])
def test_the_shipped_weights_have_a_far_lower_loss_than_random_ones(folder, sensor):
    task, cpu = FastTask(sensor, *loop.split_scenes(read_scenes(folder)), 0), torch.device("cpu")
    batch = task.training.batch(0)
    untrained = task.loss(batch, cpu)
    untrained.backward()
    assert all(p.grad.isfinite().all() and p.grad.any() for p in task.network.parameters())
    load_weights(task.network, task.model)
    assert task.loss(batch, cpu) < 0.7 * untrained


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_fine_tuned_weights_load_and_differ(edgesr, folder, method):
    edgesr("train", folder, "mine", "--method", method, "--start-from", "shipped", "--steps", 3)
    shot = motorcycle()
    mine, shipped = (
        Upsampler(method=method, weights=w)(shot.color[:200, :200], shot.truth[1:200:4, 1:200:4])
        for w in ("mine", "")
    )
    assert not np.array_equal(mine.confidence, shipped.confidence)
    assert np.isclose(mine.depth, shipped.depth, rtol=0.02, equal_nan=True).mean() > 0.9
    assert not Path("mine.checkpoint").exists()


def test_a_checkpoint_of_a_narrow_point_network_resumes(edgesr, folder, monkeypatch):
    command = "train", folder, "mine", "--sensor", "point", "--steps", 3
    with monkeypatch.context() as patch:
        patch.setattr(fast, "WIDE", NARROW)
        patch.setattr(loop, "CHECKPOINT_EVERY", 2)
        patch.setattr(loop, "save_weights", lambda *_: sys.exit())
        edgesr(*command)
    assert Path("mine.checkpoint").exists()
    edgesr(*command)
    assert NARROW.fits(read_weights("fast_point", "mine"))


def test_fine_tuning_is_gentle_and_says_how_it_went(edgesr, folder):
    printed = edgesr("train", folder, "mine", "--start-from", "shipped", "--steps", 2)
    assert "before training" in printed and "after training" in printed
    assert json.loads(read_tensors("mine")[1]["record"])["learning_rate"] == GENTLE_RATE
    rash = "--start-from", "shipped", "--steps", 2, "--learning-rate", 0.3
    assert "worse on the held-out" in edgesr("train", folder, "spoilt", *rash)


def test_depth_gives_the_scenes_that_disparity_does(folder, tmp_path):
    scene = read_scenes(folder)[0]
    (tmp_path / "a").mkdir()
    shutil.copy(folder / "a" / "color.png", tmp_path / "a")
    known = scene.disparity > 0
    millimetres = known * np.rint(9e6 / scene.disparity.clip(1))
    cv2.imwrite(str(tmp_path / "a" / "depth.png"), millimetres.astype(np.uint16))
    disparity = read_scenes(tmp_path)[0].disparity
    assert np.array_equal(disparity > 0, known)
    assert np.ptp(np.log(disparity[known] / scene.disparity[known])) < 0.001
