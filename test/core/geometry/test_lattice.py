"""Sparse depth in a colour-sized image."""

import numpy as np
import pytest
from analytic import Panel, directions, ground_truth, photograph
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from edgesr_ros import Camera, Rig
from edgesr_ros.core.geometry.lattice import find_lattice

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
    sparse[:, 100:108] = 0
    depth = upsample(np.zeros(COLOR.shape, np.uint8), sparse, REGISTERED).depth
    assert np.isnan(depth[:, 102:106]).all() and np.isfinite(depth[:, :100]).all()


@settings(max_examples=200)
@given(st.floats(0.002, 0.95), st.integers(0, 99))
def test_a_dense_cameras_dropouts_are_no_lattice(share, seed):
    kept = np.random.default_rng(seed).random((120, 160)) < share
    assert find_lattice(np.where(kept, np.float32(2), np.float32(np.nan))) is None
