from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import PERIOD, START, header, image

from edgesr_ros.messages.pairing import Pairing
from edgesr_ros.settings import Settings

MS = 10**6


def feed(events, **settings):
    """Events are (stream, stamp) or (stream, stamp, time of receipt), in ms; None is unstamped."""
    pairing, pairs = Pairing(Settings(**settings), 15), []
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
def test_dropped_frames_never_shift_later_pairs(lost_colors, lost_depths, skew, delay):
    colors = [33 * n for n in range(45) if n not in lost_colors]
    depths = [33 * n + skew for n in range(45) if n not in lost_depths]
    _, pairs = feed(interleaved(colors, depths, delay))
    assert stamps(pairs) == [(t, t + skew) for t in colors if t + skew in depths]


def test_unequal_rates_pair_the_nearest():
    _, pairs = feed(interleaved(range(0, 1000, 33), range(105, 900, 200)))
    assert stamps(pairs) == [(99, 105), (297, 305), (495, 505), (693, 705)]


def test_a_generous_max_skew_still_pairs_the_nearest():
    colors, depths = range(0, 400, 33), [t + 2 for t in range(0, 400, 33) if t != 132]
    _, pairs = feed(interleaved(colors, depths), max_skew=0.2)
    assert stamps(pairs) == [(t - 2, t) for t in depths]


def test_zero_max_skew_means_equal_stamps():
    _, pairs = feed(interleaved([0, 100, 200], [0, 101, 200]), max_skew=0)
    assert stamps(pairs) == [(0, 0), (200, 200)]


def test_a_looping_bag_goes_on_pairing():
    once = interleaved(range(0, 600, 100), range(3, 600, 100), depth_delay=150)
    _, pairs = feed(3 * once)
    assert stamps(pairs) == 3 * [(t, t + 3) for t in range(0, 600, 100)]


def test_a_reset_while_colour_is_silent_casts_no_suspicion_on_the_clocks():
    both = [(stream, 9000 + t, t) for t in range(0, 300, 30) for stream in (0, 1)]
    alone = [(1, t, 300 + t) for t in range(0, 900, 30)]
    back = [(0, 900, 1200), (1, 900, 1200)]
    for events in both + alone[:10], both + alone, both + alone + back:
        assert feed(events)[0].clock_offset_warning() == ""


def test_repeated_and_stale_stamps_are_dropped():
    _, pairs = feed([(s, t) for t in (0, 100, 100, 50, 200) for s in (0, 1)])
    assert stamps(pairs) == [(0, 0), (100, 100), (200, 200)]


def test_another_clock_is_measured_and_can_be_offset():
    events = [event for t in range(0, 500, 100) for event in ((0, t, t), (1, t + 7000, t))]
    pairing, pairs = feed(events)
    assert not pairs and "set stamp_offset to -7.000" in pairing.explain_mismatch()
    _, pairs = feed(events, stamp_offset=-7)
    assert [pair.stamp for pair in pairs] == [START + t * MS for t in range(0, 500, 100)]


def test_an_offset_of_whole_frames_and_frozen_stamps_are_named():
    events = [event for t in range(0, 900, 30) for event in ((0, t, t), (1, t + 300, t))]
    assert "stamp_offset to -0.300" in feed(events)[0].clock_offset_warning()
    assert not feed(events, stamp_offset=-0.3)[0].clock_offset_warning()
    assert "do not advance" in feed(3 * [(0, 5), (1, 5)])[0].explain_mismatch()


@pytest.mark.parametrize("lead", [-4, 4])
def test_unstamped_colour_takes_the_depths_stamp(lead):
    events = [event for t in range(0, 200, 33) for event in ((0, None, t + lead), (1, t + 900, t))]
    _, pairs = feed(sorted(events, key=lambda event: event[2]))
    assert [pair.stamp for pair in pairs] == [START + (t + 900) * MS for t in range(0, 200, 33)]


def alone(pairs):
    return [pair.depth.ms for pair in pairs if not pair.has_color]


@pytest.mark.parametrize("depth_delay", [-40, 3, 90])
@pytest.mark.parametrize("skew", [-10, 0, 10])
def test_depth_goes_on_alone_through_a_gap_in_colour(skew, depth_delay):
    times = range(0, 4000, 40)
    colors = [t for t in times if not 1000 <= t < 3000]
    _, pairs = feed(interleaved(colors, [t + skew for t in times], depth_delay))
    assert all(a.stamp < b.stamp for a, b in pairwise(pairs))
    assert set(range(1080 + skew, 2880, 40)) <= set(alone(pairs))
    assert {pair.depth.ms for pair in pairs if pair.has_color} >= set(range(3080 + skew, 3980, 40))
    first = next(pair for pair in pairs if not pair.has_color)
    assert first.stamp == START + first.depth.ms * MS


def test_silence_takes_half_a_second():
    for end, is_silent in (1480, False), (1560, True):
        events = interleaved(range(0, 1001, 40), range(2, end, 40))
        assert bool(alone(feed(events)[1])) == is_silent


@pytest.mark.parametrize(
    "events",
    [
        interleaved(range(0, 5000, 400), range(0, 5000, 40)),
        interleaved(
            [0, 200, 400, *range(800, 2000, 400), *range(2000, 6000, 520)], range(0, 5800, 40)
        ),
        [(s, t) for t in range(0, 9000, 1000) for s in ((0, 1) if t % 2000 else (1, 0))],
        [(s, t) for t in (0, 40, 80, 9000, 9040) for s in ((0, 1) if t < 100 else (1, 0))],
        interleaved(range(0, 3000, 100), range(0, 3000, 100), depth_delay=900),
    ],
    ids=["slower", "slowing", "both slow", "both pause", "late depth"],
)
def test_what_is_no_silence(events):
    pairs = feed(events)[1]
    assert pairs and not alone(pairs)


def test_frozen_colour_is_silent():
    events = [event for t in range(0, 2000, 100) for event in ((0, min(t, 500), t), (1, t, t))]
    assert alone(feed(events)[1]) == list(range(600, 2000, 100))


@pytest.mark.parametrize(("depth_clock", "offset"), [(7000, -7), (None, 0)])
def test_depth_alone_stays_on_the_colours_clock(depth_clock, offset):
    events = [(0, t, t + 500) for t in range(0, 3000, 100) if not 1000 <= t < 2000]
    events += [(1, depth_clock and t + depth_clock, t + 500) for t in range(0, 3000, 100)]
    _, pairs = feed(sorted(events, key=lambda event: event[2]), stamp_offset=offset)
    assert [pair.stamp for pair in pairs] == [START + t * MS for t in range(0, 3000, 100)]


@pytest.mark.parametrize("frames", [-50, -10, 10, 50])
def test_after_the_colour_clock_jumps_depth_is_neither_lost_nor_stale(frames):
    pairing, pairs, pixels = Pairing(Settings(), 64), [], np.ones((1, 1), np.uint8)
    for n in range(150):
        now = START + n * PERIOD
        pairs += pairing.add(0, image(pixels, "mono8", now + (n >= 15) * frames * PERIOD), now)
        pairs += pairing.add(1, image(pixels, "mono8", now), now)
    assert [pair.has_color for pair in pairs] == [n < 15 for n in range(150)]
    assert [pair.stamp for pair in pairs] == [START + n * PERIOD for n in range(150)]
