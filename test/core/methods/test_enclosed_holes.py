"""`fill_holes` without the surface model."""

import numpy as np
import pytest

from edgesr_ros import Upsampler

RATIO = 3
GREY = np.full((60 * RATIO, 80 * RATIO, 3), 128, np.uint8)


@pytest.fixture(scope="module")
def filling():
    return Upsampler(fill_holes=12, sensor="point", device="cpu")


@pytest.fixture(scope="module")
def upsample():
    return Upsampler(sensor="point", device="cpu")


def mug(columns):
    return 0.3 - np.sqrt(0.06**2 - (0.001 * (columns - 40)) ** 2)


def with_hole(depth, side):
    depth = np.broadcast_to(depth, (60, 80)).astype(np.float32)
    depth[20 : 20 + side, 34 : 34 + side] = np.nan
    return depth


@pytest.mark.parametrize("side", [5, 12])
def test_a_hole_in_a_curved_surface_follows_it_at_low_confidence(upsample, filling, side):
    depth = with_hole(mug(np.arange(80)), side)
    plain, filled = upsample(GREY, depth), filling(GREY, depth)
    hole = np.isnan(plain.depth)
    assert hole.any()
    assert np.abs(filled.depth - mug((np.arange(80 * RATIO) - 1) / RATIO))[hole].max() < 0.001
    assert (filled.confidence[hole] == np.float32(0.1)).all()
    assert np.array_equal(filled.depth[~hole], plain.depth[~hole])


@pytest.mark.parametrize(
    "depth",
    [
        pytest.param(with_hole(1, 14), id="too wide"),
        pytest.param(with_hole(np.where(np.arange(80) < 38, 1, 2), 8), id="across an edge"),
        pytest.param(with_hole(np.where(np.arange(80) < 38, 1, 1.08), 8), id="across a low step"),
        pytest.param(np.roll(with_hole(1, 8), -20, axis=0), id="open to the border"),
        pytest.param(with_hole(np.nan, 0), id="no depth"),
        pytest.param(with_hole(1, 0), id="no hole"),
    ],
)
def test_other_holes_stay(upsample, filling, depth):
    assert np.array_equal(filling(GREY, depth).depth, upsample(GREY, depth).depth, equal_nan=True)


def test_a_ring_of_holes_around_a_near_thing_stays(filling):
    depth = with_hole(2, 20)
    depth[27:33, 41:47] = 1
    assert np.isnan(filling(GREY, depth).depth[23 * RATIO + 1, 44 * RATIO])


def test_min_confidence_removes_what_was_filled():
    upsample = Upsampler(fill_holes=12, min_confidence=0.2, sensor="point")
    assert np.isnan(upsample(GREY, with_hole(1, 8)).depth).any()
