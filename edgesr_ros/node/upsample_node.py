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
from edgesr_ros.messages.pacing import Pacer
from edgesr_ros.messages.pairing import Pair
from edgesr_ros.messages.placement import Placement
from edgesr_ros.messages.topics import COLOR
from edgesr_ros.node.conversion import ENCODER, decode_any_color, message_class
from edgesr_ros.node.figures import frame_figures
from edgesr_ros.node.health import Health
from edgesr_ros.node.inputs import Inputs
from edgesr_ros.node.listeners import watched_publisher
from edgesr_ros.node.parameters import as_parameters, declare_settings, watch_settings
from edgesr_ros.node.standby import Standby
from edgesr_ros.node.topics import TopicChooser, Topics
from edgesr_ros.node.worker import Worker
from edgesr_ros.settings import Settings

REPLY_PATIENCE = 2.0  # seconds that a change's reply waits, so that a quick one has taken effect
REPORT_PERIOD = 1.0  # seconds
STOP_PATIENCE = 1.0  # seconds that a stop waits for the frame in hand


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
        self._standby = Standby(self._settings)

    def start(self) -> None:
        self._outputs = {
            name: watched_publisher(self, message_class(kind), f"~/{name}", self._follow)
            for name, kind in OUTPUTS.items()
        }
        self._health = Health(self)
        self._pacer, self._losses = Pacer(self._settings.max_rate), LossCounter()
        self._inputs = self._new_inputs(self._chooser.choose())
        self._follow()
        watch_settings(self, self._settings, self._reconfigure)
        # On the steady clock, so that the node speaks up even while simulated time stands still.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(0.2, self._follow, clock=steady)
        self.create_timer(REPORT_PERIOD, self._report, clock=steady)
        images = " and ".join(self._inputs.topics.images)
        self.get_logger().info(f"Ready on {self._standby.current.device}: reading {images}")

    def destroy_node(self) -> None:
        self._worker.stop(STOP_PATIENCE)
        super().destroy_node()

    def _reconfigure(self, settings: Settings, files: set[str]) -> None:
        if settings.threads != self._settings.threads:
            raise InputError("threads cannot change while running; restart the node.")
        upsampler = self._standby.build(settings, files)
        if self._color_camera and upsampler is not self._standby.current:
            upsampler.check_mask(self._color_camera)
        with self._configuring:
            self._inputs.configure(settings, files)  # the last step that may refuse
            if settings.max_rate != self._settings.max_rate:
                self._pacer = Pacer(settings.max_rate)
            self._settings, self._losses = settings, LossCounter()  # limits change the coverage
        self._standby.switch_to(upsampler, REPLY_PATIENCE)

    def _new_inputs(self, topics: Topics) -> Inputs:
        return Inputs(self, topics, self._settings, self._submit, self._announce_camera)

    def _follow(self) -> None:
        if (topics := self._chooser.choose()) != self._inputs.topics:
            self._switch_topics(topics)
        # Some drivers send their info only while their image has a listener.
        kinds = {OUTPUTS[name] for name in self._wanted()}
        reads_images = bool(kinds) and (kinds != {CAMERA_INFO} or not self._inputs.knows_color)
        if reads_images != self._inputs.reads_images:
            self._health.note_switch()
        with self._configuring:
            self._inputs.follow(reads_images=reads_images)

    def _switch_topics(self, topics: Topics) -> None:
        try:
            with self._configuring:
                old, self._inputs = self._inputs, self._new_inputs(topics)
        except InputError as error:  # a calibration file has gone
            self._health.note_fault(str(error))
        else:
            old.close()
            self.get_logger().info(f"Now reading {' and '.join(topics.images)}")

    def _wanted(self) -> list[str]:
        """The outputs that have a listener, unless the node is paused."""
        outputs = self._outputs.items() if self._settings.enabled else ()
        return [name for name, publisher in outputs if publisher.get_subscription_count()]

    def _report(self) -> None:
        if time.monotonic() - self._inputs.infos[COLOR].last_heard > REPORT_PERIOD:
            self._announce_camera(0)  # its info came only once, or is a file
        standby, self._health.is_paused = self._standby, not self._settings.enabled
        self._health.report(
            self._inputs, standby.current.device, self._worker.dropped, standby.cautions
        )

    def _announce_camera(self, stamp: int) -> None:
        """Serves those who listen to the infos alone, which takes no images."""
        wanted, stamp = self._wanted(), stamp or self.get_clock().now().nanoseconds
        if {OUTPUTS[name] for name in wanted} != {CAMERA_INFO} or self._inputs.reads_images:
            return
        try:
            color, frame_id = self._inputs.color_camera(stamp)
        except InputError as error:
            self._health.note_fault(str(error))
            return
        if self._pacer.admits(stamp):
            camera = output_camera(color, self._standby.current.settings.output_scale)
            info = ENCODER.camera_info(ENCODER.header(stamp, frame_id), camera)
            for name in wanted:
                self._outputs[name].publish(info)

    def _submit(self, inputs: Inputs, pair: Pair) -> None:
        if pair.has_color:
            self._health.last_paired = time.monotonic()
        if self._pacer.admits(pair.stamp):
            self._worker.submit((inputs, pair))

    def _work(self, item: tuple[Inputs, Pair]) -> None:
        try:
            self._upsample(*item)
        except InputError as error:
            self._health.note_fault(str(error))
        except Exception as error:  # no message may end the node
            if self.context.ok():  # else the stop has overtaken this frame
                self._health.note_fault(
                    f"A frame failed with {error!r}; please report this.", traceback.format_exc()
                )

    def _upsample(self, inputs: Inputs, pair: Pair) -> None:
        if not self._wanted():
            return
        start, waited, encoding = time.monotonic(), 0.0, self._settings.output_encoding

        def timed_locate(pair: Pair) -> Placement:
            nonlocal waited
            before = time.monotonic()
            placement = inputs.locate(pair)
            waited += time.monotonic() - before
            return placement

        frame = decode_frame(pair, timed_locate, decode_any_color)
        self._health.frame_cautions, self._color_camera = frame.cautions, frame.rig.color
        if frame.color_fault:
            self._health.note_fault(frame.color_fault, is_dropped=False)
        result = self._standby.upsample(*frame.arguments)
        for name in filter(partial(has_output, frame), self._wanted()):
            self._outputs[name].publish(ENCODER.output(name, frame, result, encoding))
        delay = (self.get_clock().now().nanoseconds - pair.stamp) / SECOND
        figures = frame_figures(frame, result, delay, time.monotonic() - start - waited)
        losses = self._losses.count(frame, result, encoding)
        self._health.note_published(figures, losses, frame.cautions, result.alignment)
