import cv2
import numpy as np
import pytest
from skimage.data import stereo_motorcycle

from edgesr_ros import Upsampler
from edgesr_ros.core.geometry.projection import grid_samples
from edgesr_ros.files.scenes import read_scenes
from edgesr_ros.lab.simulation.faults import smeared
from edgesr_ros.lab.simulation.holes import fill_with_background
from edgesr_ros.lab.training import realignment, repair
from edgesr_ros.lab.training.cameras import KINDS, CameraSource
from edgesr_ros.lab.training.repair import TOLERANCE, TRUTH, W, example_of


@pytest.mark.parametrize("kind", KINDS)
def test_most_samples_of_each_kind_of_camera_agree_with_their_truth(pairs, kind):
    source = CameraSource(read_scenes(pairs))
    planes = [example_of(source.draw(np.random.default_rng(n), kind)).channels for n in range(12)]
    w, truth, tolerance = np.hstack(planes)[[W, TRUTH, TOLERANCE]]
    is_judged = w * truth > 0
    assert is_judged.mean() > 0.5
    assert 0.55 < (np.abs(w * truth - 1) < tolerance)[is_judged].mean() < 0.999


def test_alignment_undoes_an_examples_fault(monkeypatch):
    color, _, disparity = stereo_motorcycle()
    depth = 96 / (fill_with_background(np.nan_to_num(disparity, posinf=0))[1::3, 1::3] + 30)
    samples = grid_samples(depth[:166], (498, 741), (498, 741), point=False)
    monkeypatch.setattr(realignment, "FAULT_PIXELS", [4])
    monkeypatch.setattr(realignment, "UNNOTICED_PIXELS", [0])
    for seed in range(4):
        left = realignment.realigned(color[:498], samples, np.random.default_rng(seed))
        assert 0 < np.hypot(left.u - samples.u, left.v - samples.v).mean() < 1.5


def test_trained_repair_weights_take_the_shipped_ones_place(edgesr, pairs, upsample, monkeypatch):
    monkeypatch.setattr(repair, "HELD_OUT_EXAMPLES", 6)
    edgesr("train", pairs, "mine", "--repair", "--start-from", "shipped", "--steps", 2)
    depth = np.full((60, 60), 1.5, np.float32)
    depth[20:40, 20:40] = 1
    color = cv2.resize(depth * 100, (120, 120)).astype(np.uint8)
    mine, shipped = (
        call(color, smeared(depth, 4)) for call in (Upsampler(weights="mine"), upsample)
    )
    assert not np.array_equal(mine.confidence, shipped.confidence)
    assert np.isclose(mine.depth, shipped.depth, rtol=0.02, equal_nan=True).mean() > 0.98


def test_repair_with_a_clean_sensor_is_refused(edgesr, pairs):
    assert "--repair" in edgesr("train", pairs, "mine", "--repair", "--sensor", "area", fails=True)
