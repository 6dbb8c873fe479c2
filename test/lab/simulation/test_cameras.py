import numpy as np
import pytest

from edgesr_ros.core.geometry.projection import grid_samples
from edgesr_ros.lab.simulation import faults
from edgesr_ros.lab.simulation.stereo import (
    Matcher,
    Pair,
    random_dots,
    seen_from_right,
    structured_light,
    with_dots,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def blank_box():
    """A box at a disparity of 20 before a wall at 8, with nothing on either to match."""
    disparity = np.full((60, 160), 8, np.float32)
    disparity[15:45, 90:130] = 20
    grey = np.full((60, 160, 3), 128, np.uint8)
    return Pair(grey, grey, disparity, seen_from_right(disparity))


def test_the_right_view_has_the_box_further_left(blank_box):
    assert np.flatnonzero(blank_box.right_disparity[30] == 20)[[0, -1]].tolist() == [70, 109]


def test_dots_let_a_matcher_see_blank_surfaces(blank_box, rng):
    def share_right(pair):
        matched = Matcher().match(pair.left, pair.right, 32)
        return (np.abs(matched - pair.disparity) < 0.6)[:, 32:].mean()

    assert share_right(blank_box) == 0
    assert share_right(with_dots(blank_box, random_dots((60, 160), 0.06, rng), 0.6)) > 0.85


def test_structured_light_leaves_a_shadow_on_one_side(blank_box, rng):
    pair = structured_light(blank_box, random_dots((60, 160), 0.11, rng))
    matched = Matcher(block=7, smoothness=0).match(pair.left, pair.right, 32)
    assert np.nanmedian(matched[20:40, 95:125]) == pytest.approx(20, abs=0.2)
    assert (
        np.isnan(matched[20:40, 81:86]).mean() > 0.7 > 10 * np.isnan(matched[20:40, 135:145]).mean()
    )


def test_smear_and_streaks_lie_between_the_two_surfaces(blank_box, rng):
    depth = 20 / blank_box.disparity
    depth[0, 0] = np.nan
    for faulty, between in (
        (faults.smeared(depth, 5, is_box=True), 8),
        (faults.with_streaks(depth, 1, rng), 4),
    ):
        assert np.array_equal(np.isnan(faulty), np.isnan(depth))
        assert (np.nanmin(faulty), np.nanmax(faulty)) == pytest.approx((1, 2.5))
        assert ((faulty > 1.01) & (faulty < 2.49))[20:40].sum(1).mean() == pytest.approx(
            between, rel=0.2
        )


def test_waves_grow_with_the_square_of_the_depth(rng):
    depth = np.repeat(np.float32([1, 2, 3]), 100) * np.ones((200, 1), np.float32)
    noise = faults.with_waves(depth, 0.01, 2, rng) - depth
    assert noise[:, 200:].std() / noise[:, :100].std() == pytest.approx(9, rel=0.2)
    assert np.corrcoef(noise[1:].ravel(), noise[:-1].ravel())[0, 1] > 0.9


@pytest.mark.parametrize(("side", "covered"), [(2, 4 / 9), (3, 1)])
def test_registration_with_small_squares_leaves_a_mesh(side, covered):
    samples = grid_samples(np.ones((10, 10), np.float32), (30, 30), (30, 30), point=False)
    assert (faults.registered(samples, side) == 1).mean() == pytest.approx(covered)
