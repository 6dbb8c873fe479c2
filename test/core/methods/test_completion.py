"""`fill_holes` on a real camera's frames."""

import numpy as np
import pytest
from analytic import Panel, ground_truth, make_rig, photograph

from edgesr_ros import Rig, Upsampler
from edgesr_ros.lab.simulation.tof import rigid_transform

RIG = make_rig(baseline=0.08)
SCENE = [Panel(2.5, tilt=0.3), Panel(1.0, (200, 60, 50), x=(-0.2, 0.15), y=(-0.15, 0.15))]


@pytest.fixture(scope="module")
def filling():
    return Upsampler(fill_holes=16, device="cpu")


@pytest.fixture(scope="module")
def frame():
    """With a hole across the box's upper edge, one in the wall, and a wide one."""
    color, depth = photograph(SCENE, RIG)
    depth *= 1 + 0.003 * np.random.default_rng(0).standard_normal(depth.shape, np.float32)
    depth[38:50, 66:78] = depth[20:30, 130:140] = depth[95:120, 125:155] = np.nan
    return color, depth, RIG


def test_shadows_and_holes_get_the_surface_that_the_colour_shows(upsample, filling, frame):
    plain, filled = upsample(*frame), filling(*frame)
    truth, _, is_shadow = ground_truth(SCENE, RIG, plain.camera)
    hole = np.isnan(plain.depth)
    hole[270:, 350:] = False
    assert (hole & is_shadow).sum() > 1000 and (hole & (truth < 2)).sum() > 100
    is_right = np.abs(filled.depth / truth - 1) < 0.025
    for part in is_shadow, truth < 2, ~is_shadow & (truth > 2):
        assert is_right[hole & part].mean() > 0.85
    assert (filled.confidence[hole & is_right] > 0).all()
    assert np.median(filled.confidence[hole & is_right]) > 0.5
    assert filled.confidence[hole].mean() < filled.confidence[plain.depth > 0].mean()


def test_measured_pixels_and_wide_holes_stay(upsample, filling, frame):
    plain, filled = upsample(*frame), filling(*frame)
    assert np.array_equal(filled.depth[plain.depth > 0], plain.depth[plain.depth > 0])
    assert np.isnan(filled.depth[300:320, 400:430]).all()


def test_filled_pixels_are_no_obstacles(upsample, filling, frame):
    assert np.array_equal(filling(*frame).obstacles(), upsample(*frame).obstacles())


def test_a_stuck_colour_image_guides_no_fill(filling):
    upsample = Upsampler(fill_holes=16, history=0, device="cpu")
    boxes = [*SCENE, Panel(1.6, (40, 180, 90), x=(0.35, 0.7), y=(-0.5, -0.1))]
    color = photograph(boxes, RIG)[0]
    for n in range(8):
        turned = Rig(
            RIG.color, RIG.depth, rigid_transform((0, 0.5 * n, 0), (0, 0, 0)) @ RIG.depth_to_color
        )
        depth = photograph(boxes, turned)[1]
        result = upsample(color, depth, RIG, n / 30)
    assert result.alignment.is_color_stuck
    assert np.array_equal(result.depth, filling(None, depth, RIG).depth, equal_nan=True)


def test_the_range_holds_for_filled_pixels(frame):
    assert np.nanmax(Upsampler(fill_holes=16, max_depth=2, device="cpu")(*frame).depth) < 2


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (5, 7)])
def test_a_tiny_or_empty_frame_is_no_error(filling, shape):
    color, depth = np.zeros((3 * shape[0], 3 * shape[1], 3), np.uint8), np.zeros(shape)
    assert np.isnan(filling(color, depth).depth).all()
    depth[0, 0] = 1
    assert not (np.abs(filling(color, depth).depth - 1) > 1e-3).any()
