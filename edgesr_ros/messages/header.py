"""Reads the stamps and frame ids of message headers."""

from types import SimpleNamespace
from typing import Any

Message = Any
SECOND = 1_000_000_000  # times are whole nanoseconds, as a float cannot hold a stamp exactly


def stamp_of(message: Message) -> int:
    return message.header.stamp.sec * SECOND + message.header.stamp.nanosec


def placeholder_image(stamp: int, last: Message | None) -> Message:
    """Stands in for a missing image: it has this stamp, and the frame id and size of `last`."""
    time = SimpleNamespace(sec=stamp // SECOND, nanosec=stamp % SECOND)
    size = {side: getattr(last, side) for side in ("height", "width") if hasattr(last, side)}
    return SimpleNamespace(header=SimpleNamespace(stamp=time, frame_id=frame_of(last)), **size)


def frame_of(*messages: Message | None) -> str:
    """The first real frame id. Some recorders write 0 for every camera, which names none."""
    names = (message.header.frame_id for message in messages if message is not None)
    return next((name for name in names if name not in ("", "0")), "")
