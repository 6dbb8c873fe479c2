"""Sparse depth in a colour-sized image."""

import numpy as np
import pytest
from analytic import Panel, directions, ground_truth, make_rig, photograph
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from edgesr_ros import Camera, Rig, Upsampler
from edgesr_ros.core.geometry.lattice import find_lattice
from edgesr_ros.core.geometry.projection import rig_samples

COLOR = Camera(320, 240, [300, 0, 159.5, 0, 300, 119.5, 0, 0, 1])
REGISTERED = Rig(COLOR, COLOR, np.eye(4))
SCENE = [Panel(2.0, tilt=0.5), Panel(1.0, (200, 60, 50), x=(-0.2, 0.1), y=(-0.15, 0.15))]


def assert_dense_and_right(depth, where=True):
    truth = ground_truth(SCENE, REGISTERED, COLOR)[0]
    judged = np.pad(np.ones((220, 300), bool), 10) & where
    assert np.isfinite(depth[judged]).mean() > 0.98
    assert (np.abs(depth - truth)[judged] > 0.01).mean() < 0.01


@pytest.mark.parametrize("rig", [REGISTERED, None])
@pytest.mark.parametrize("steps", [(4, 4), (2, 2), (3, 5), (1, 4), (6, 1), (2, 1), (12, 12)])
def test_every_nth_pixel_gives_dense_depth(upsample, rig, steps):
    color, depth = photograph(SCENE, REGISTERED)
    sparse, kept = np.zeros_like(depth), np.s_[1 :: steps[0], :: steps[1]]
    sparse[kept] = depth[kept]
    assert_dense_and_right(upsample(color, sparse, rig).depth)


@pytest.mark.parametrize(
    ("focal", "roll"), [(70, 0), (70, 2), (110, 1), (135, 0), (190, 1), (40, 8)]
)
def test_depth_that_a_driver_registered_sample_by_sample(upsample, focal, roll):
    width, height = round(1.4 * focal), round(1.3 * focal)
    sensor = Camera(
        width,
        height,
        [focal, 0, width / 2, 0, focal, height / 2, 0, 0, 1],
        [-0.05, 0, 0.001, 0.001],
    )
    pose = np.eye(4) + 0.032 * np.eye(4, k=3)
    pose[:3, :3] = Rotation.from_euler("z", roll, degrees=True).as_matrix()
    color, depth = photograph(SCENE, rig := Rig(COLOR, sensor, pose))
    points = (directions(sensor) * depth[..., None]).reshape(-1, 3) @ pose[:3, :3].T + pose[:3, 3]
    sparse = np.zeros(COLOR.shape, np.float32)
    for u, v, z in sorted(points @ COLOR.k.T, key=lambda point: -point[2]):
        if 0 <= round(u / z) < 320 and 0 <= round(v / z) < 240:
            sparse[round(v / z), round(u / z)] = z
    seen = ground_truth(SCENE, rig, COLOR)[1]
    assert_dense_and_right(upsample(color, sparse, REGISTERED).depth, seen)


def test_a_hole_is_measured_in_the_spacing_of_each_direction(upsample):
    sparse = np.zeros(COLOR.shape, np.float32)
    sparse[::6] = photograph(SCENE, REGISTERED)[1][::6]
    sparse[:, 40:48] = 0
    depth = upsample(np.zeros(COLOR.shape, np.uint8), sparse, REGISTERED).depth
    assert np.isnan(depth[:, 42:46]).all() and np.isfinite(depth[:, :40]).all()


@settings(max_examples=200)
@given(st.floats(0.002, 0.95), st.integers(0, 99))
def test_a_dense_cameras_dropouts_are_no_lattice(share, seed):
    kept = np.random.default_rng(seed).random((120, 160)) < share
    assert find_lattice(np.where(kept, np.float32(2), np.float32(np.nan))) is None


@pytest.mark.parametrize("pitch", [4, 8, 15])
@pytest.mark.parametrize("way", [(0, 1), (1, 0), (1, 1)], ids=["upright", "level", "aslant"])
@pytest.mark.parametrize("dropouts", [0, 0.2])
def test_a_railing_before_nothing_keeps_its_bars_and_its_gaps(upsample, pitch, way, dropouts):
    rng, (rows, columns) = np.random.default_rng(0), np.indices((120, 160))
    phase = (way[0] * rows + way[1] * columns) % (pitch * sum(way))
    bars = (phase == 0) & (rng.random(phase.shape) >= dropouts)
    depth = np.where(bars, rng.normal(2000, 6, bars.shape), 0).astype(np.uint16)
    found = upsample(np.full((240, 320), 120, np.uint8), depth).depth[::2, ::2]
    assert (np.abs(found[bars] - 2000) < 40).mean() > 0.95
    assert np.isnan(found[phase == pitch * sum(way) // 2]).mean() > 0.9


def test_a_step_in_a_railing_does_not_make_it_a_wall(upsample):
    depth = np.zeros((120, 160), np.uint16)
    depth[:80, 1::6], depth[80:, 1::6] = 2000, 1500
    assert np.isnan(upsample(np.zeros((240, 320), np.uint8), depth).depth[:, 8::12]).all()


def test_samples_too_far_apart_to_join_are_kept_as_they_are(upsample):
    depth = np.zeros((120, 160), np.uint16)
    depth[5::12, 5::12] = 2000
    found = upsample(np.zeros((240, 320), np.uint8), depth).depth[::2, ::2]
    assert (found[depth > 0] == 2000).all() and np.mean(found > 0) < 0.2


@pytest.mark.parametrize("max_gap", [1.5, 2, 4])
@pytest.mark.parametrize("share", [0.02, 0.1])
def test_scattered_samples_keep_their_pixels(max_gap, share):
    rig, rng = make_rig(), np.random.default_rng(0)
    color, depth = photograph([Panel(0.8)], rig)
    depth[rng.random(depth.shape) > share] = np.nan
    u, v, z, *_ = rig_samples(depth, rig)
    seen = (z > 0) & (u > 0) & (u < 479) & (v > 0) & (v < 359)
    found = Upsampler(device="cpu", max_gap=max_gap)(color, depth, rig).depth
    assert (found[np.rint(v[seen]).astype(int), np.rint(u[seen]).astype(int)] > 0).mean() > 0.98
