"""Applies a bag's camera infos and transforms at the times a live node would receive them."""

from collections import deque
from typing import NamedTuple

from edgesr_ros.messages.calibration import CalibrationStore
from edgesr_ros.messages.header import Message, stamp_of
from edgesr_ros.messages.pairing import RESET, ImagePair

MAX_WAITING = 10_000  # messages in a queue; bounds the memory while no images pair


class _Recorded(NamedTuple):
    time: int
    message: Message


class Timeline:
    """Queues infos and transforms until their frame, since the reader runs ahead of the frames."""

    def __init__(self, calibration: CalibrationStore) -> None:
        self._infos, self._tree = calibration.infos, calibration.transforms
        self._waiting_infos = deque[_Recorded](), deque[_Recorded]()
        self._static, self._moving = deque[_Recorded](), deque[_Recorded]()

    def add_info(self, stream: int, time: int, info: Message) -> None:
        waiting = self._waiting_infos[stream]
        waiting.append(_Recorded(time, info))
        if len(waiting) > MAX_WAITING:
            self._infos[stream].add(waiting.popleft().message)

    def add_transforms(self, time: int, message: Message, *, is_static: bool) -> None:
        self._tree.add_new_frames(message)
        waiting = self._static if is_static else self._moving
        waiting.append(_Recorded(time, message))
        if len(waiting) > MAX_WAITING:
            self._tree.add(waiting.popleft().message, is_static=is_static)

    def advance_to(self, pair: ImagePair, periods: list[int]) -> None:
        """`periods` are the two streams' frame periods."""
        for stream, image in enumerate((pair.color, pair.depth)):
            self._release_infos(stream, image, pair.receipts[stream], periods[stream])
        while self._static and self._static[0].time <= pair.received:
            self._tree.add(self._static.popleft().message, is_static=True)
        while self._moving and self._is_usable_for(self._moving[0], pair):
            self._tree.add(self._moving.popleft().message, is_static=False)

    def _release_infos(self, stream: int, image: Message, received: int, period: int) -> None:
        history, waiting = self._infos[stream], self._waiting_infos[stream]
        # Drivers send an info straight after its image, and not all of them stamp it.
        while waiting and waiting[0].time <= received + period // 4:
            history.add(waiting.popleft().message)
        if history.has_own(image):
            return
        # An info that was recorded later still belongs to this image if its stamp matches.
        stamps = enumerate(stamp_of(info) for _, info in waiting)
        own = (n for n, stamp in stamps if stamp and 0 <= stamp_of(image) - stamp <= period // 2)
        for _ in range(next(own, -1) + 1):
            history.add(waiting.popleft().message)

    def _is_usable_for(self, recorded: _Recorded, pair: ImagePair) -> bool:
        """A transform recorded after the pair is used to interpolate, if on the pair's clock."""
        if recorded.time <= pair.received or self._tree.is_continued_by(recorded.message):
            return True
        stamps = [stamp_of(link) for link in recorded.message.transforms]
        now = pair.stamp + recorded.time - pair.received
        return all(stamp and abs(stamp - now) < RESET for stamp in stamps)
