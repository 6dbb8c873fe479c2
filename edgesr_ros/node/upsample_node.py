"""The node: pairs come in on the executor's thread, and a worker upsamples and publishes them."""

import time
import traceback
from collections.abc import Mapping
from functools import partial
from threading import Lock
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.core.registration import output_camera
from edgesr_ros.errors import InputError
from edgesr_ros.messages.calibration import decode_frame
from edgesr_ros.messages.encoding import CAMERA_INFO, OUTPUTS, has_output
from edgesr_ros.messages.header import SECOND
from edgesr_ros.messages.losses import LossCounter
from edgesr_ros.messages.overrides import RigOverrides
from edgesr_ros.messages.pairing import ImagePair
from edgesr_ros.messages.placement import Placement
from edgesr_ros.messages.rate_limit import RateLimiter
from edgesr_ros.messages.topics import COLOR
from edgesr_ros.node.conversion import ENCODER, decode_any_color, message_class
from edgesr_ros.node.diagnostics import Diagnostics
from edgesr_ros.node.inputs import NodeInputs
from edgesr_ros.node.metrics import frame_metrics
from edgesr_ros.node.parameters import as_parameters, declare_settings, watch_settings
from edgesr_ros.node.publisher import publisher_with_match_event
from edgesr_ros.node.switcher import UpsamplerSwitcher
from edgesr_ros.node.topics import TopicChooser, Topics
from edgesr_ros.node.worker import Worker
from edgesr_ros.settings import Settings

REPLY_TIMEOUT = 2.0  # seconds that a parameter reply waits for the change to take effect
REPORT_PERIOD = 1.0  # seconds
STOP_TIMEOUT = 1.0  # seconds that shutdown waits for the current frame


class UpsampleNode(Node):
    def __init__(
        self,
        defaults: Mapping[str, Any] = {},
        overrides: Mapping[str, Any] = {},
        alternative_topics: Mapping[str, tuple[str, ...]] = {},
    ) -> None:
        super().__init__("edgesr", parameter_overrides=as_parameters(overrides))
        self._worker = Worker(self._work)
        self._color_camera: Camera | None = None  # of the newest pair
        self._configuring = Lock()  # parameters change on a thread of their own
        try:
            self._settings = declare_settings(self, defaults)
            self._chooser = TopicChooser(self, alternative_topics)
        except InputError:
            self.destroy_node()
            raise

    def prepare(self) -> None:
        RigOverrides(self._settings)  # refuses a bad calibration file before the long wait
        self._switcher = UpsamplerSwitcher(self._settings)

    def start(self) -> None:
        self._outputs = {
            name: publisher_with_match_event(
                self, message_class(kind), f"~/{name}", self._update_subscriptions
            )
            for name, kind in OUTPUTS.items()
        }
        self._diagnostics = Diagnostics(self)
        self._limiter, self._losses = RateLimiter(self._settings.max_rate), LossCounter()
        self._inputs = self._new_inputs(self._chooser.choose())
        self._update_subscriptions()
        watch_settings(self, self._settings, self._reconfigure)
        # On the steady clock, so that the node reports even while simulated time is paused.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(0.2, self._update_subscriptions, clock=steady)
        self.create_timer(REPORT_PERIOD, self._report, clock=steady)
        images = " and ".join(self._inputs.topics.images)
        self.get_logger().info(f"Ready on {self._switcher.current.device}: reading {images}")

    def destroy_node(self) -> None:
        self._worker.stop(STOP_TIMEOUT)
        super().destroy_node()

    def _reconfigure(self, settings: Settings, files: set[str]) -> None:
        if settings.threads != self._settings.threads:
            raise InputError("threads cannot change while running; restart the node.")
        upsampler = self._switcher.build(settings, files)
        if self._color_camera and upsampler is not self._switcher.current:
            upsampler.check_mask(self._color_camera)
        with self._configuring:
            self._inputs.configure(settings, files)  # the last step that may refuse
            if settings.max_rate != self._settings.max_rate:
                self._limiter = RateLimiter(settings.max_rate)
            self._settings, self._losses = settings, LossCounter()  # limits change the coverage
        self._switcher.switch_to(upsampler, REPLY_TIMEOUT)

    def _new_inputs(self, topics: Topics) -> NodeInputs:
        return NodeInputs(self, topics, self._settings, self._submit, self._publish_infos_only)

    def _update_subscriptions(self) -> None:
        if (topics := self._chooser.choose()) != self._inputs.topics:
            self._switch_topics(topics)
        # Some drivers send their info only while their image topic has a subscriber.
        kinds = {OUTPUTS[name] for name in self._wanted()}
        reads_images = bool(kinds) and (kinds != {CAMERA_INFO} or not self._inputs.has_color_info)
        if reads_images != self._inputs.reads_images:
            self._diagnostics.reset_input_state()
        with self._configuring:
            self._inputs.update(reads_images=reads_images)

    def _switch_topics(self, topics: Topics) -> None:
        try:
            with self._configuring:
                old, self._inputs = self._inputs, self._new_inputs(topics)
        except InputError as error:  # a calibration file has gone
            self._diagnostics.note_fault(str(error))
        else:
            old.close()
            self.get_logger().info(f"Now reading {' and '.join(topics.images)}")

    def _wanted(self) -> list[str]:
        """The outputs that have a subscriber, unless the node is paused."""
        outputs = self._outputs.items() if self._settings.enabled else ()
        return [name for name, publisher in outputs if publisher.get_subscription_count()]

    def _report(self) -> None:
        if time.monotonic() - self._inputs.infos[COLOR].last_received > REPORT_PERIOD:
            self._publish_infos_only(0)  # its info came only once, or is a file
        switcher, self._diagnostics.is_paused = self._switcher, not self._settings.enabled
        self._diagnostics.report(
            self._inputs, switcher.current.device, self._worker.dropped, switcher.cautions
        )

    def _publish_infos_only(self, stamp: int) -> None:
        """Publishes the camera infos without reading images, if only they have subscribers."""
        wanted, stamp = self._wanted(), stamp or self.get_clock().now().nanoseconds
        if {OUTPUTS[name] for name in wanted} != {CAMERA_INFO} or self._inputs.reads_images:
            return
        try:
            color, frame_id = self._inputs.color_camera(stamp)
        except InputError as error:
            self._diagnostics.note_fault(str(error))
            return
        if self._limiter.accepts(stamp):
            camera = output_camera(color, self._switcher.current.settings.output_scale)
            info = ENCODER.camera_info(ENCODER.header(stamp, frame_id), camera)
            for name in wanted:
                self._outputs[name].publish(info)

    def _submit(self, inputs: NodeInputs, pair: ImagePair) -> None:
        if pair.has_color:
            self._diagnostics.last_paired = time.monotonic()
        if self._limiter.accepts(pair.stamp):
            self._worker.submit((inputs, pair))

    def _work(self, item: tuple[NodeInputs, ImagePair]) -> None:
        try:
            self._upsample(*item)
        except InputError as error:
            self._diagnostics.note_fault(str(error))
        except Exception as error:  # no message may end the node
            if self.context.ok():  # otherwise the error is due to shutdown
                self._diagnostics.note_fault(
                    f"A frame failed with {error!r}; please report this.", traceback.format_exc()
                )

    def _upsample(self, inputs: NodeInputs, pair: ImagePair) -> None:
        if not self._wanted():
            return
        start, waited, encoding = time.monotonic(), 0.0, self._settings.output_encoding

        def timed_locate(pair: ImagePair) -> Placement:
            nonlocal waited
            before = time.monotonic()
            placement = inputs.locate(pair)
            waited += time.monotonic() - before
            return placement

        frame = decode_frame(pair, timed_locate, decode_any_color)
        self._diagnostics.frame_cautions, self._color_camera = frame.cautions, frame.rig.color
        if frame.color_fault:
            self._diagnostics.note_fault(frame.color_fault, is_dropped=False)
        result = self._switcher.upsample(*frame.arguments)
        for name in filter(partial(has_output, frame), self._wanted()):
            self._outputs[name].publish(ENCODER.output(name, frame, result, encoding))
        delay = (self.get_clock().now().nanoseconds - pair.stamp) / SECOND
        metrics = frame_metrics(frame, result, delay, time.monotonic() - start - waited)
        losses = self._losses.count(frame, result, encoding)
        self._diagnostics.note_published(metrics, losses, frame.cautions, result.alignment)
