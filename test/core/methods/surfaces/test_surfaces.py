"""What the surface model does to scenes with known answers, through the whole product."""

import cv2
import numpy as np
import pytest
from analytic import Panel, ground_truth, make_rig, photograph

from edgesr_ros import Camera, Rig
from edgesr_ros.core.geometry.projection import grid_samples
from edgesr_ros.core.geometry.reduction import detail_stride
from edgesr_ros.lab.simulation.chip import StereoChip

GREY = np.full((480, 640, 3), 140, np.uint8)
ROWS, COLUMNS = np.indices((480, 640), np.float32)
WALL = 1 / (0.5 + 2e-4 * COLUMNS - 1e-4 * ROWS)


def floor(focal=450.0, height=0.4):
    """Below a level camera, up to 5 m."""
    depth = focal * height / (ROWS - 239.5).clip(1e-3)
    return np.where(depth < 5, depth, np.float32(np.nan))


def through_chip(truth, **faults):
    chip = StereoChip(focal_baseline=25, wave_width=4, **faults)
    return chip.capture(truth, np.random.default_rng(0))


def test_a_stereo_cameras_waves_are_flattened(upsample):
    depth = through_chip(WALL)
    assert np.std(upsample(GREY, depth).depth - WALL) < 0.35 * np.std(depth - WALL)


@pytest.mark.parametrize("side", [24, 60])
def test_a_low_tile_that_the_colour_does_not_show_stays(upsample, side):
    depth = through_chip(WALL)
    height, raised = 6 * np.std(depth - WALL), depth.copy()
    raised[200 : 200 + side, 300 : 300 + side] -= height
    change = upsample(GREY, depth).depth - upsample(GREY, raised).depth
    assert (
        np.median(change[200 + side // 4 :, 300 + side // 4 :][: side // 2, : side // 2])
        > 0.85 * height
    )


def test_folds_as_low_as_a_tof_cameras_noise_stay(upsample):
    folds = np.sin(COLUMNS / 9) * (COLUMNS < 200)
    depth = (WALL + 0.008 * folds)[1::3, 1::3] * np.random.default_rng(0).normal(
        1, 0.003, (160, 213)
    )
    result = upsample(GREY[:, :639], depth).depth - WALL[:, :639]
    assert np.sum(result * folds[:, :639]) / np.sum(folds**2) > 0.7 * 0.008


@pytest.mark.parametrize("ratio", [1, 3, 8])
@pytest.mark.parametrize("tilt", [0, 0.5, -0.9])
def test_an_exact_plane_stays_exact(upsample, ratio, tilt):
    rig, scene = make_rig(ratio, (640, 480)), [Panel(2.0, tilt=tilt)]
    result = upsample(*photograph(scene, rig), rig)
    truth, is_seen, _ = ground_truth(scene, rig, result.camera)
    assert np.abs(result.depth - truth)[is_seen & (truth < 3)].max() < 0.001


def test_a_simulators_dense_depth_keeps_every_pixel_of_its_outlines(upsample):
    depth = cv2.circle(WALL.copy(), (301, 203), 77, 1.0, -1)
    color = np.where(depth[..., None] == 1, np.uint8(30), GREY)
    assert np.sum(np.abs(upsample(color, depth).depth - depth) > 0.001) < 10


def test_an_exact_corner_stays_where_it_is(upsample):
    rig, scene = make_rig(), [Panel(2.0, tilt=0.7), Panel(2.0, tilt=-0.7)]
    result = upsample(*photograph(scene, rig), rig)
    truth, is_seen, _ = ground_truth(scene, rig, result.camera)
    assert np.percentile(np.abs(result.depth - truth)[is_seen], 95) < 0.001


@pytest.mark.parametrize("stride", [1, 2])
def test_whole_pixel_disparity_makes_no_terraces(upsample, stride):
    truth = floor()
    depth = (450 * 0.075 / np.rint(450 * 0.075 / truth))[stride // 2 :: stride, ::stride]
    result = upsample(GREY, np.ascontiguousarray(depth))
    assert not result.edges.any()
    if stride == 1:
        assert np.nanmean(np.abs(result.depth / truth - 1)) < 0.3 * np.nanmean(
            np.abs(depth / truth - 1)
        )


@pytest.mark.parametrize("distance", [1.0, 1.8])
def test_a_sill_of_25_mm_stays_on_a_noisy_floor(upsample, distance):
    top = floor(height=0.375)
    front = np.where((floor() > distance) & (top < distance), np.float32(distance), floor())
    truth = np.where((top >= distance) & (top < distance + 0.1), top, front)
    depth = cv2.resize(truth, (213, 160), interpolation=cv2.INTER_NEAREST_EXACT)
    depth *= 1 + 0.005 * np.random.default_rng(0).standard_normal(depth.shape, np.float32)
    heights = 0.4 - upsample(GREY, depth).depth * (ROWS - 239.5) / 450
    assert np.median(heights[truth == top]) == pytest.approx(0.025, abs=0.005)


@pytest.mark.parametrize("size", [(640, 480), (1280, 720)])
@pytest.mark.parametrize("slope", [0, 0.3, 1])
@pytest.mark.parametrize("shade", [140, 30], ids=["camouflaged", "dark"])
def test_a_wire_one_sample_wide_survives_a_dense_cameras_reduction(upsample, size, slope, shade):
    camera = Camera(*size, [0.8 * size[0], 0, size[0] / 2, 0, 0.8 * size[0], size[1] / 2, 0, 0, 1])
    color, depth = np.full((*camera.shape, 3), 140, np.uint8), np.full(camera.shape, 2, np.float32)
    rows = np.arange(40, 400)
    wire = rows, np.rint(101 + slope * rows).astype(int)
    color[wire], depth[wire] = shade, 1
    depth *= 1 + 0.003 * np.random.default_rng(0).standard_normal(depth.shape, np.float32)
    result = upsample(color, depth, Rig(camera, camera, np.eye(4)))
    is_near = np.abs(result.depth - 1) < 0.03
    assert is_near[wire].mean() > 0.9
    assert is_near.sum() < 2.5 * (size[0] // 320) * len(rows)  # about two blocks where it slants


@pytest.mark.parametrize(
    ("depth", "color", "stride"),
    [
        ((480, 640), (480, 640), 2),
        ((720, 1280), (720, 1280), 4),
        ((480, 848), (720, 1280), 2),
        ((424, 512), (424, 512), 1),
        ((576, 640), (2160, 3840), 1),
    ],
)
def test_only_dense_cameras_are_reduced(depth, color, stride):
    assert detail_stride(grid_samples(np.ones(depth, "f4"), color, color, point=False)) == stride
