"""The guard, against the worst that the networks could do."""

from collections import namedtuple

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgesr_ros.core.geometry.projection import grid_samples
from edgesr_ros.core.methods.guard.stage import guard_samples
from edgesr_ros.core.methods.surfaces.stage import Fitted

Guarded = namedtuple("Guarded", "samples confidence fattening")
WALL, NEAR = 2.0, 1.0
erased = st.sampled_from([np.nan, WALL])  # dropped, or replaced
fattenings = st.sampled_from([None, 2.0, 7.0])


def wall():
    return np.full((100, 100), WALL, np.float32)


def guarded(measured, refined, fattening=None, contrast=100):
    """The colour shows just what the networks say."""
    color = np.dstack(3 * [contrast * (refined < 1.5)]).astype(np.uint8)
    samples = grid_samples(wall(), (100, 100), (100, 100), point=False)
    fitted = Fitted(refined, np.ones_like(refined))
    made, fattening = guard_samples(color, samples._replace(z=measured), fitted, None, fattening)
    return Guarded(made.samples, made.confidence, fattening)


def boxes(growth):
    depth = wall()
    for i, j in np.ndindex(3, 3):
        depth[7 + 33 * i :, 7 + 33 * j :][:19, :19] = NEAR
    return cv2.erode(depth, np.ones((2 * growth + 1,) * 2, np.uint8))


@given(st.integers(2, 30), st.integers(1, 30), erased, fattenings)
def test_an_object_is_never_erased_whole(height, width, value, fattening):
    measured, refined = wall(), wall()
    box = np.s_[30 : 30 + height, 30 : 30 + width]
    measured[box], refined[box] = NEAR, value
    samples, confidence, _ = guarded(measured, refined, fattening)
    assert np.array_equal(samples.z, measured)
    assert confidence[box].max() < 0.5


@given(st.integers(3, 16), st.integers(3, 16), erased, fattenings)
def test_a_small_object_keeps_its_outline(height, width, value, fattening):
    measured, refined = wall(), wall()
    box = np.s_[30 : 30 + height, 30 : 30 + width]
    measured[box], refined[box] = NEAR, value
    refined[30 + height // 2, 30 + width // 2] = NEAR
    assert np.array_equal(guarded(measured, refined, fattening).samples.z, measured)


@given(st.floats(0, np.pi), st.integers(0, 1000), erased, fattenings)
def test_a_rod_one_sample_wide_is_never_cut(angle, seed, value, fattening):
    measured, direction = wall(), np.array([np.sin(angle), np.cos(angle)])
    rod = np.rint(50 + np.outer(np.arange(-25, 26), direction / np.abs(direction).max()))
    measured[tuple(rod.astype(int).T)] = NEAR
    is_cut = (measured == NEAR) & (np.random.default_rng(seed).random(measured.shape) < 0.7)
    refined = np.where(is_cut, np.float32(value), measured)
    assert np.array_equal(guarded(measured, refined, fattening).samples.z, measured)


@pytest.mark.parametrize("fattening", [None, 7.0])
def test_a_cable_on_a_slanted_floor_is_not_taken_for_its_outline(fattening):
    floor = 1 / np.linspace(0.3, 1.5, 100, dtype=np.float32)[:, None].repeat(100, 1)
    measured = floor.copy()
    measured[50:52, 20:80] *= 0.94
    assert np.array_equal(guarded(measured, floor, fattening).samples.z, measured)


def test_no_dent_is_made_just_inside_an_outline():
    refined = boxes(0)
    refined[43:45, 44:55] = 1.1
    assert np.array_equal(guarded(boxes(0), refined, 7.0).samples.z, boxes(0))


def test_a_lone_post_cannot_vouch_for_its_own_fattening():
    measured, refined = wall(), wall()
    measured[:, 34:47], refined[:, 38:43] = NEAR, NEAR
    assert np.array_equal(guarded(measured, refined).samples.z, measured)


@pytest.mark.parametrize("growth", [1, 2, 4])
def test_what_a_camera_fattens_everywhere_is_taken_off(growth):
    samples, _, fattening = guarded(boxes(growth), boxes(0))
    assert np.array_equal(samples.z, boxes(0))
    assert fattening == growth
    assert np.array_equal(guarded(boxes(growth), boxes(0), contrast=0).samples.z, boxes(growth))


@pytest.mark.parametrize("growth", [0, 1])
def test_one_outline_retreats_no_farther_than_the_others(growth):
    refined = boxes(0)
    refined[40:59, 40:44] = WALL
    kept = guarded(boxes(growth), refined).samples.z
    assert (kept[42:57, 40:59] == NEAR).all()


def test_a_smeared_step_may_be_sharpened_by_any_camera():
    refined = wall()
    refined[:, 50:] = 1.75
    measured = cv2.blur(refined, (11, 1))
    assert np.array_equal(guarded(measured, refined, 0.0).samples.z, refined)


def test_a_stream_learns_its_fattening_slowly():
    assert 0 < guarded(boxes(4), boxes(0), 0.0).fattening < 1


@given(st.floats(1.3, 1000), fattenings)
def test_no_sample_goes_far_beyond_all_that_was_measured(factor, fattening):
    measured, refined = boxes(2), boxes(0)
    refined[refined != measured] *= factor
    assert np.nanmax(guarded(measured, refined, fattening).samples.z) == WALL
