import numpy as np
import torch

from edgesr_ros import Camera, CloudRig, Upsampler
from edgesr_ros.core.methods.surfaces.grid import W
from edgesr_ros.files.scenes import read_scenes
from edgesr_ros.lab.training import lidar, surfaces
from edgesr_ros.lab.training.surfaces import TRUTH


def test_the_points_lie_on_their_truth_but_for_those_that_shine_through(pairs):
    scenes = read_scenes(pairs)
    pool = lidar.LidarTask(scenes, scenes, 0).training
    w, truth = np.hstack(pool.batch(0) + pool.batch(60))[[W, TRUTH]]
    errors = w[w * truth > 0] / truth[w * truth > 0] - 1
    assert np.median(np.abs(errors)) < 0.01 and 0.002 < np.mean(errors < -0.2) < 0.2
    assert (truth == 0).any()  # the sky


def test_trained_weights_take_the_shipped_ones_place(edgesr, pairs, upsample, monkeypatch):
    monkeypatch.setattr(surfaces, "HELD_OUT_EXAMPLES", 2)
    monkeypatch.setattr(torch, "set_flush_denormal", bool)  # it would outlast this test
    edgesr("train", pairs, "mine", "--lidar", "--start-from", "shipped", "--steps", 2)
    points = np.random.default_rng(0).normal((0, 0, 2), (0.4, 0.4, 0.01), (2000, 3))
    rig = CloudRig(Camera(120, 120, [200, 0, 60, 0, 200, 60, 0, 0, 1]), np.eye(4))
    mine, shipped = (
        each(None, points, rig).depth for each in (Upsampler(weights="mine"), upsample)
    )
    assert 0 < np.nanmean(np.abs(mine - shipped)) < 0.002
