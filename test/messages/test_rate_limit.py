import numpy as np
import pytest

from edgesr_ros.messages.rate_limit import RateLimiter


def admitted(cap, seconds):
    limiter = RateLimiter(cap)
    return [n for n, time in enumerate(seconds) if limiter.accepts(round(1e9 * (1e9 + time)))]


def camera(rate, seconds=120):
    times = np.arange(0, seconds, 1 / rate)
    return times + np.random.default_rng(0).uniform(-0.002, 0.002, len(times))


@pytest.mark.parametrize("rate", [29.97, 30, 30.05])
@pytest.mark.parametrize("cap", [1, 5, 10, 15, 30, 100, 0])
def test_a_whole_share_of_the_frames_is_taken_evenly(rate, cap):
    assert set(np.diff(admitted(cap, camera(rate)))) == {max(30 // (cap or 30), 1)}


@pytest.mark.parametrize("cap", [0.7, 4, 7, 12, 20, 25, 28])
def test_any_other_rate_is_met_without_drift(cap):
    frames = admitted(cap, camera(30))
    assert len(frames) == pytest.approx(120 * cap, rel=0.012)
    assert np.diff(frames).max() <= np.ceil(30 / cap) + 1


def test_a_pause_earns_no_burst_and_a_clock_reset_no_wait():
    second = np.arange(30) / 30
    assert admitted(5, [*second, *second + 60, *second]) == list(range(0, 90, 6))
