"""`fill_holes` with the methods that have no surface model of their own."""

import numpy as np
import pytest

from edgesr_ros import Upsampler

RATIO = 4
GREY = np.full((60 * RATIO, 80 * RATIO, 3), 128, np.uint8)


@pytest.fixture(
    scope="module", params=[{"sensor": "point"}, {"sensor": "area"}, {"method": "paper"}], ids=str
)
def both(request):
    return [Upsampler(fill_holes=widest, device="cpu", **request.param) for widest in (0, 12)]


def mug(columns):
    return 0.3 - np.sqrt(0.06**2 - (0.001 * (columns - 40)) ** 2)


def with_hole(depth, side):
    depth = np.broadcast_to(depth, (60, 80)).astype(np.float32)
    depth[20 : 20 + side, 34 : 34 + side] = np.nan
    return depth


@pytest.mark.parametrize("side", [5, 12])
def test_a_hole_in_a_curved_surface_follows_it(both, side):
    plain, filled = (upsample(GREY, with_hole(mug(np.arange(80)), side)) for upsample in both)
    hole = np.isnan(plain.depth)
    assert hole.any()
    assert np.abs(filled.depth - mug((np.arange(80 * RATIO) - 1.5) / RATIO))[hole].max() < 0.001
    assert (filled.confidence[hole] > 0).all()
    assert np.array_equal(filled.depth[~hole], plain.depth[~hole])


def test_a_hole_across_an_edge_takes_the_side_that_the_colour_shows(both):
    color = GREY.copy()
    color[:, : 38 * RATIO] = 200, 60, 50
    depth = both[1](color, with_hole(np.where(np.arange(80) < 38, 1, 2), 8)).depth
    is_right = np.isclose(depth, np.where(color[..., 0] == 200, 1, 2), rtol=0.025)
    assert is_right[20 * RATIO : 28 * RATIO, 34 * RATIO : 42 * RATIO].mean() > 0.9


@pytest.mark.parametrize(
    "depth",
    [with_hole(1, 14), with_hole(np.nan, 0), with_hole(1, 0)],
    ids=["too wide", "no depth", "no hole"],
)
def test_other_holes_stay(both, depth):
    assert np.array_equal(*(upsample(GREY, depth).depth for upsample in both), equal_nan=True)
