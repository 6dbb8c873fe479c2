"""message_filters behind the `Matcher` seam, for ROS installations, which all have it."""

from collections.abc import Callable
from importlib.util import find_spec
from types import SimpleNamespace

from edgesr_ros.messages.header import SECOND
from edgesr_ros.messages.matching import Arrival, Match, Matcher, NearestMatcher


def best_matcher(max_skew: float) -> Callable[[int], Matcher]:
    """A chosen `max_skew` may exceed half a frame period, where greedy matching goes wrong."""
    return FiltersMatcher if max_skew <= 0 and find_spec("message_filters") else NearestMatcher


class FiltersMatcher:
    """Its matching is greedy, so it pairs only what is certain, and never has to wait."""

    def __init__(self, queue_size: int) -> None:
        from message_filters import ApproximateTimeSynchronizer, SimpleFilter

        self._inputs = [SimpleFilter(), SimpleFilter()]
        self._matches: list[Match] = []
        # By position, since distributions name these arguments differently.
        self._synchronizer = ApproximateTimeSynchronizer(self._inputs, queue_size, 0.0)
        self._synchronizer.registerCallback(
            lambda color, depth: self._matches.append((color.arrival, depth.arrival))
        )

    def add(self, stream: int, arrival: Arrival, limit: int, certain: int) -> list[Match]:
        from builtin_interfaces.msg import Time
        from rclpy.duration import Duration

        self._synchronizer.slop = Duration(nanoseconds=certain + 1)  # its test is a strict one
        sec, nanosec = divmod(max(arrival.time, 0), SECOND)
        header = SimpleNamespace(stamp=Time(sec=min(sec, 2**31 - 1), nanosec=nanosec))
        self._inputs[stream].signalMessage(SimpleNamespace(header=header, arrival=arrival))
        matches, self._matches = self._matches, []
        return matches

    def flush(self, limit: int) -> list[Match]:
        return []
