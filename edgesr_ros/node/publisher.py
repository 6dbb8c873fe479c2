"""A publisher that calls back as soon as it gains or loses a subscriber."""

from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from rclpy.node import Node

QOS = 5  # reliable, which best-effort subscribers receive too


def publisher_with_match_event(
    node: Node, kind: Any, topic: str, on_change: Callable[[], None]
) -> Any:
    """Humble and some middlewares lack the matched event, so the caller must also poll."""
    if find_spec("rclpy.event_handler"):
        from rclpy.event_handler import PublisherEventCallbacks, UnsupportedEventTypeError

        events = PublisherEventCallbacks(matched=lambda _: on_change())
        with suppress(UnsupportedEventTypeError):
            return node.create_publisher(kind, topic, QOS, event_callbacks=events)
    return node.create_publisher(kind, topic, QOS)
