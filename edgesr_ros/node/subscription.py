"""A subscription that follows its publisher's message type, transport and QoS."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from edgesr_ros.messages.encoding import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE
from edgesr_ros.messages.header import Message
from edgesr_ros.messages.topics import without_transport
from edgesr_ros.node.conversion import message_class


class Subscription:
    """Reliable if it can be, since Fast DDS loses most large best-effort images.

    `topic` is a resolved name. `transports` are tried if it is not published; infos have none.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        callback: Callable[[Message], None],
        transports: tuple[str, ...],
        other_kinds: tuple[str, ...] = (),
    ) -> None:
        self.topic, self.has_publisher, self.last_received = topic, False, -float("inf")
        self.kinds: tuple[str, ...] = (IMAGE, COMPRESSED_IMAGE) if transports else (CAMERA_INFO,)
        self._node, self._callback = node, callback
        self._topics = [topic, *(f"{topic}/{name}" for name in transports)]
        kind = self.kinds[-1 if topic != without_transport(topic) else 0]
        self.kinds += other_kinds
        self._config = topic, kind, True, False
        self._subscription: Any = None

    def update(self, *, is_wanted: bool = True) -> None:
        """Call it periodically: a camera may start late, or restart with another type or QoS."""
        offer = next(filter(None, map(self._offered_config, self._topics)), None)
        self.has_publisher = offer is not None
        if is_wanted and self._subscription and offer in (None, self._config):
            return
        self.close()
        if not is_wanted:
            return
        self._config = topic, kind, is_reliable, is_latched = offer or self._config
        qos = QoSProfile(
            depth=5,
            reliability=ReliabilityPolicy["RELIABLE" if is_reliable else "BEST_EFFORT"],
            durability=DurabilityPolicy["TRANSIENT_LOCAL" if is_latched else "VOLATILE"],
        )
        self._subscription = self._node.create_subscription(
            message_class(kind), topic, self._on_message, qos
        )

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _offered_config(self, topic: str) -> tuple[str, str, bool, bool] | None:
        publishers = self._node.get_publishers_info_by_topic(topic)
        publishers = [publisher for publisher in publishers if publisher.topic_type in self.kinds]
        if not publishers:
            return None
        profiles = [publisher.qos_profile for publisher in publishers]
        is_reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in profiles)
        # Transient-local durability delivers an info or image that was sent before we subscribed.
        is_latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in profiles)
        return topic, publishers[0].topic_type, is_reliable, is_latched

    def _on_message(self, message: Message) -> None:
        self.last_received = time.monotonic()
        self._callback(message)
