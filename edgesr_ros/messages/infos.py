"""One camera's infos over time, since its calibration may change from frame to frame."""

from collections import deque
from itertools import islice

from edgesr_ros.messages.header import SECOND, Message, stamp_of

FRESH = SECOND // 4  # infos stamped at most this long before their image count as per-frame
OTHER_CLOCK = SECOND  # an info stamped this far ahead of the images is not on their clock


class InfoHistory:
    def __init__(self) -> None:
        self._infos: deque[Message] = deque(maxlen=200)  # the current one, then all newer ones
        self._is_first_used = self._comes_per_frame = False

    def add(self, info: Message) -> None:
        self._infos.append(info)

    def of(self, image: Message) -> Message | None:
        """The info that is valid at the image's stamp. Call it for images in order.

        An info that has been replaced is forgotten, so that a clock reset cannot bring it back.
        """
        if not self._infos:
            return None
        stamp = stamp_of(image)
        leads = [stamp_of(info) - stamp if stamp else 0 for info in self._infos]
        own = [place for place, lead in enumerate(leads) if lead == 0]
        due = [place for place, lead in enumerate(leads) if not 0 < lead < OTHER_CLOCK]
        place = max(own or due, default=0)
        for _ in range(place):
            self._infos.popleft()
        self._is_first_used, self._comes_per_frame = True, -FRESH < leads[place] <= 0 < stamp
        return self._infos[0]

    def has_own(self, image: Message) -> bool:
        """Whether an unused info has the image's stamp. A looping bag repeats the used ones."""
        unused = islice(self._infos, int(self._is_first_used), None)
        return any(stamp_of(info) == stamp_of(image) for info in unused)

    def is_pending_for(self, image: Message) -> bool:
        """Whether the image's own info, which may bring a new calibration, is still to come."""
        return self._comes_per_frame and not self.has_own(image)
