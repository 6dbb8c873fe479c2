"""The node's subscriptions to images, camera infos and TF, and the pairing of the images."""

import math
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from threading import Condition
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.errors import InputError
from edgesr_ros.messages.calibration import CalibrationStore, Placement
from edgesr_ros.messages.encoding import DISPARITY, POINT_CLOUD
from edgesr_ros.messages.header import Message, stamp_of
from edgesr_ros.messages.pairing import ImagePair, Pairing
from edgesr_ros.messages.topics import COLOR
from edgesr_ros.node.subscription import Subscription
from edgesr_ros.node.topics import STREAM_TRANSPORTS, Topics
from edgesr_ros.settings import RigSettings, Settings

QUEUE_SIZE = 15  # images per stream: half a second at 30 Hz
INFO_TIMEOUT = 0.01  # seconds to wait for the camera info with an image's stamp
CALIBRATION_TIMEOUT = 0.3  # seconds to wait for a first info or transform
OTHER_KINDS = (), (POINT_CLOUD, DISPARITY)  # than images, for colour and for depth
PAIRING_SETTINGS = ("max_skew", "stamp_offset")


class NodeInputs:
    def __init__(
        self,
        node: Node,
        topics: Topics,
        settings: Settings,
        on_pair: Callable[["NodeInputs", ImagePair], None],
        on_color_info: Callable[[int], None],
    ) -> None:
        """`on_color_info` takes the info's stamp. `update` subscribes to the images and infos."""
        self.topics, self._node, self._on_pair = topics, node, on_pair
        self._on_color_info = on_color_info
        self.reads_images = False
        self._changed = Condition()  # guards the calibration, which the worker reads
        self._calibration = CalibrationStore(topics.images, topics.infos)
        self._calibration.configure(settings)
        self._calibration.float_unit = settings.float_unit
        self._settings, self.pairing = settings, Pairing(settings, QUEUE_SIZE)
        self._tf = self._subscribe_to_tf()
        self.infos = [
            Subscription(node, topic, partial(self._add_info, stream), ())
            for stream, topic in enumerate(topics.infos)
        ]
        self.images = [
            Subscription(
                node, topic, partial(self._add_image, n), STREAM_TRANSPORTS[n], OTHER_KINDS[n]
            )
            for n, topic in enumerate(topics.images)
        ]

    def configure(self, settings: Settings, files: set[str]) -> None:
        """Resets only what the change affects. `files` names the file settings to reload."""
        rig = settings.part(RigSettings)
        if rig != self._settings.part(RigSettings) or files & rig.keys():
            with self._changed:
                self._calibration.configure(settings)
        if any(getattr(settings, n) != getattr(self._settings, n) for n in PAIRING_SETTINGS):
            self.pairing = Pairing(settings, QUEUE_SIZE)
        self._settings, self._calibration.float_unit = settings, settings.float_unit

    def update(self, *, reads_images: bool) -> None:
        """The calibration is always read, so that it is current when images are wanted again."""
        if reads_images != self.reads_images:
            self.reads_images, self.pairing = reads_images, Pairing(self._settings, QUEUE_SIZE)
        for info in self.infos:
            info.update()
        for image in self.images:
            image.update(is_wanted=reads_images)

    def close(self) -> None:
        for subscription in (*self.infos, *self.images):
            subscription.close()
        for listener in self._tf:
            self._node.destroy_subscription(listener)

    def locate(self, pair: ImagePair) -> Placement:
        """Like `CalibrationStore.locate`, but waits briefly for a late info or transform."""
        with self._changed:
            self._changed.wait_for(lambda: not self._calibration.expects_info(pair), INFO_TIMEOUT)
            found = self._changed.wait_for(lambda: self._try_locate(pair), CALIBRATION_TIMEOUT)
            return found or self._calibration.locate(pair)

    @property
    def has_color_info(self) -> bool:
        return bool(self._settings.color_info) or self.infos[COLOR].last_received > -math.inf

    @property
    def lacks_color_camera(self) -> bool:
        """Nothing speaks of one: no publisher, no image, no info and no file."""
        offered = self.images[COLOR].has_publisher or self.pairing.streams[COLOR].count
        return not (offered or self.has_color_info)

    def color_camera(self, stamp: int) -> tuple[Camera, str]:
        with self._changed:
            return self._calibration.color_camera(stamp)

    def _try_locate(self, pair: ImagePair) -> Placement | None:
        try:
            return self._calibration.locate(pair)
        except InputError:
            return None

    def _subscribe_to_tf(self) -> list[Any]:
        if not find_spec("tf2_msgs"):
            self._node.get_logger().info("tf2_msgs is missing, so two frames need an extrinsic.")
            return []
        from tf2_msgs.msg import TFMessage

        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        return [
            self._node.create_subscription(TFMessage, topic, partial(self._add_tf, is_static), qos)
            for topic, is_static, qos in (("/tf_static", True, latched), ("/tf", False, 100))
        ]

    def _add_tf(self, is_static: bool, message: Message) -> None:
        with self._changed:
            self._calibration.transforms.add(message, is_static=is_static)
            self._changed.notify()

    def _add_info(self, stream: int, info: Message) -> None:
        with self._changed:
            self._calibration.infos[stream].add(info)
            self._changed.notify()
        if stream == COLOR:
            self._on_color_info(stamp_of(info))

    def _add_image(self, stream: int, image: Message) -> None:
        pairs = self.pairing.add(stream, image, self._node.get_clock().now().nanoseconds)
        for pair in pairs:
            if pair.has_color or pair is pairs[-1]:  # depth that has waited for colour is stale
                self._on_pair(self, pair)
