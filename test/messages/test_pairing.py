"""One set of tests for both matchers."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import START, header

from edgesr_ros.messages.matching import NearestMatcher
from edgesr_ros.messages.pairing import Pairing
from edgesr_ros.node.filters import FiltersMatcher
from edgesr_ros.settings import Settings

MS = 10**6


@pytest.fixture(scope="module", params=[NearestMatcher, FiltersMatcher])
def matcher(request):
    if request.param is FiltersMatcher:
        pytest.importorskip("message_filters", reason="the ROS wheels lack message_filters")
    return request.param


def feed(matcher, events, **settings):
    """Events are (stream, stamp) or (stream, stamp, time of receipt), in ms; None is unstamped."""
    pairing, pairs = Pairing(Settings(**settings), 15, matcher), []
    for stream, stamp, *received in events:
        message = SimpleNamespace(
            header=header(0 if stamp is None else START + stamp * MS), ms=stamp
        )
        pairs += pairing.add(stream, message, START + (received or [stamp])[0] * MS)
    return pairing, pairs + pairing.flush()


def stamps(pairs):
    return [(pair.color.ms, pair.depth.ms) for pair in pairs]


def interleaved(colors, depths, depth_delay=0):
    events = [(0, t, t) for t in colors] + [(1, t, t + depth_delay) for t in depths]
    return sorted(events, key=lambda event: event[2])


@given(
    st.sets(st.integers(4, 40), max_size=5),
    st.sets(st.integers(4, 40), max_size=5),
    st.integers(0, 14),
    st.integers(-10, 100),
)
def test_dropped_frames_never_shift_later_pairs(matcher, lost_colors, lost_depths, skew, delay):
    colors = [33 * n for n in range(45) if n not in lost_colors]
    depths = [33 * n + skew for n in range(45) if n not in lost_depths]
    _, pairs = feed(matcher, interleaved(colors, depths, delay))
    assert stamps(pairs) == [(t, t + skew) for t in colors if t + skew in depths]


def test_unequal_rates_pair_the_nearest(matcher):
    _, pairs = feed(matcher, interleaved(range(0, 1000, 33), range(105, 900, 200)))
    assert stamps(pairs) == [(99, 105), (297, 305), (495, 505), (693, 705)]


def test_a_generous_max_skew_still_pairs_the_nearest(matcher):
    colors, depths = range(0, 400, 33), [t + 2 for t in range(0, 400, 33) if t != 132]
    _, pairs = feed(matcher, interleaved(colors, depths), max_skew=0.2)
    assert stamps(pairs) == [(t - 2, t) for t in depths]


def test_zero_max_skew_means_equal_stamps(matcher):
    _, pairs = feed(matcher, interleaved([0, 100, 200], [0, 101, 200]), max_skew=0)
    assert stamps(pairs) == [(0, 0), (200, 200)]


def test_a_looping_bag_goes_on_pairing(matcher):
    once = interleaved(range(0, 600, 100), range(3, 600, 100), depth_delay=150)
    _, pairs = feed(matcher, 3 * once)
    assert stamps(pairs) == 3 * [(t, t + 3) for t in range(0, 600, 100)]


def test_repeated_and_stale_stamps_are_dropped(matcher):
    _, pairs = feed(matcher, [(s, t) for t in (0, 100, 100, 50, 200) for s in (0, 1)])
    assert stamps(pairs) == [(0, 0), (100, 100), (200, 200)]


def test_another_clock_is_measured_and_can_be_offset(matcher):
    events = [event for t in range(0, 500, 100) for event in ((0, t, t), (1, t + 7000, t))]
    pairing, pairs = feed(matcher, events)
    assert not pairs and "set stamp_offset to -7.000" in pairing.explain_mismatch()
    _, pairs = feed(matcher, events, stamp_offset=-7)
    assert [pair.stamp for pair in pairs] == [START + t * MS for t in range(0, 500, 100)]


def test_an_offset_of_whole_frames_and_frozen_stamps_are_named(matcher):
    events = [event for t in range(0, 900, 30) for event in ((0, t, t), (1, t + 300, t))]
    assert "stamp_offset to -0.300" in feed(matcher, events)[0].suspicion()
    assert not feed(matcher, events, stamp_offset=-0.3)[0].suspicion()
    assert "do not advance" in feed(matcher, 3 * [(0, 5), (1, 5)])[0].explain_mismatch()


@pytest.mark.parametrize("lead", [-4, 4])
def test_unstamped_colour_takes_the_depths_stamp(matcher, lead):
    events = [event for t in range(0, 200, 33) for event in ((0, None, t + lead), (1, t + 900, t))]
    _, pairs = feed(matcher, sorted(events, key=lambda event: event[2]))
    assert [pair.stamp for pair in pairs] == [START + (t + 900) * MS for t in range(0, 200, 33)]
