"""Finds the colour and the depth image that were taken together."""

from collections import deque
from dataclasses import dataclass

from edgesr_ros.messages.header import Message


@dataclass(eq=False)
class Arrival:
    message: Message
    stamp: int  # as in the header
    received: int  # the bag's or the node's time
    time: int = 0  # for matching: the stamp plus any offset, or the time of receipt
    number: int = 0  # its sequence number within its stream


Match = tuple[Arrival, Arrival]  # colour, depth


class NearestMatcher:
    """Pairs each image with the nearest in time. The times of each stream must increase.

    The node uses it too, instead of message_filters, since replay must pair alike without ROS.
    """

    def __init__(self, queue_size: int) -> None:
        self._queues: list[deque[Arrival]] = [deque(maxlen=queue_size) for _ in range(2)]

    def add(self, stream: int, arrival: Arrival, limit: int, certain: int) -> list[Match]:
        """The new pairs, whose times differ by at most `limit`.

        A gap of up to `certain` pairs at once. A larger one waits for a possibly nearer image.
        """
        self._queues[stream].append(arrival)
        return self._matches(limit, certain)

    def flush(self, limit: int) -> list[Match]:
        """The pairs that were still waiting for a possibly nearer image."""
        return self._matches(limit, limit)

    def _matches(self, limit: int, certain: int) -> list[Match]:
        colors, depths = self._queues
        matches = []
        while colors and depths:
            early, late = sorted(self._queues, key=lambda queue: queue[0].time)
            gap = late[0].time - early[0].time
            if gap > limit or (len(early) > 1 and abs(early[1].time - late[0].time) < gap):
                early.popleft()
            elif gap <= certain or len(early) > 1:
                matches.append((colors.popleft(), depths.popleft()))
            else:
                break
        return matches
