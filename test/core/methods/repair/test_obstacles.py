"""The hard rules, against the worst verdicts that a network could give."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edgesr_ros.core.methods.repair.obstacles import keep_obstacles
from edgesr_ros.core.methods.repair.verdicts import Verdicts

WALL, NEAR = 0.5, 1.0
erased = st.sampled_from([0, WALL])  # dropped, or replaced


def wall():
    return np.full((100, 100), WALL, np.float32)


def guarded(measured, judged, contrast=100):
    """The colour shows just what the verdicts say."""
    channels = np.stack([measured, *[contrast * judged] * 3])
    return keep_obstacles(channels, Verdicts(judged, np.full_like(judged, 0.9)))


@given(st.integers(1, 30), st.integers(1, 30), erased)
def test_a_thing_is_never_erased_whole(height, width, value):
    measured, judged = wall(), wall()
    thing = np.s_[30 : 30 + height, 30 : 30 + width]
    measured[thing], judged[thing] = NEAR, value
    w, trust = guarded(measured, judged)
    assert np.array_equal(w, measured)
    assert trust[thing].max() < 0.11


@given(st.integers(3, 16), st.integers(3, 16), erased)
def test_a_small_thing_keeps_its_outline(height, width, value):
    measured, judged = wall(), wall()
    thing = np.s_[30 : 30 + height, 30 : 30 + width]
    measured[thing], judged[thing] = NEAR, value
    judged[30 + height // 2, 30 + width // 2] = NEAR
    assert np.array_equal(guarded(measured, judged).w, measured)


@given(st.floats(0, np.pi), st.integers(0, 1000), erased)
def test_a_rod_one_sample_wide_is_never_cut(angle, seed, value):
    measured, direction = wall(), np.array([np.sin(angle), np.cos(angle)])
    rod = np.rint(50 + np.outer(np.arange(-25, 26), direction / np.abs(direction).max()))
    measured[tuple(rod.astype(int).T)] = NEAR
    is_cut = (measured == NEAR) & (np.random.default_rng(seed).random(measured.shape) < 0.7)
    assert np.array_equal(
        guarded(measured, np.where(is_cut, np.float32(value), measured)).w, measured
    )


def test_an_outline_retreats_by_seven_samples_at_most():
    measured, judged = wall(), wall()
    measured[30:70, 30:70], judged[41:59, 41:59] = NEAR, NEAR
    assert (guarded(measured, judged).w[37:63, 37:63] == NEAR).all()


@given(st.integers(1, 6))
def test_an_outline_may_retreat_only_to_where_the_colour_shows_it(samples):
    measured, judged = wall(), wall()
    measured[30:70, 30:70] = NEAR
    judged[30 + samples : 70 - samples, 30 + samples : 70 - samples] = NEAR
    assert np.array_equal(guarded(measured, judged).w, judged)
    assert np.array_equal(guarded(measured, judged, contrast=0).w, measured)
