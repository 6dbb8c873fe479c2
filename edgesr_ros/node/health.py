"""Tells how the node is doing: on /diagnostics always, and in the log when something is wrong."""

import re
import time
from collections import deque
from difflib import get_close_matches
from statistics import median
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from edgesr_ros.messages.topics import STREAM_NAMES
from edgesr_ros.node.inputs import Inputs
from edgesr_ros.node.process import PROFILE_VARIABLES, transport_profile
from edgesr_ros.node.subscription import Subscription

SILENCE = 2.5  # seconds without input before it counts as a fault; also the window of the figures
REPEAT = 10.0  # seconds before the log repeats one kind of fault


class Published(NamedTuple):
    at: float  # monotonic seconds
    skew: float  # seconds
    delay: float  # from the stamp to publication
    work: float
    coverage: float


class Health:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._published: deque[Published] = deque(maxlen=200)
        self._counts: deque[tuple[float, int, int]] = deque(maxlen=4)
        self._logged: dict[str, float] = {}
        self._started = self.last_paired = time.monotonic()
        self._fault, self._fault_at, self._failures, self._total = "", 0.0, 0, 0

    def note_published(self, published: Published) -> None:
        self._published.append(published)
        self._total += 1

    def note_fault(self, fault: str) -> None:
        self._fault, self._fault_at = fault, time.monotonic()
        self._failures += 1
        self._log(fault)

    def report(self, inputs: Inputs, device: str, dropped: int) -> None:
        now = time.monotonic()
        recent = [p for p in list(self._published) if now - p.at < SILENCE]
        fault = self._fault if now - self._fault_at < SILENCE else ""
        if now - self.last_paired > SILENCE:
            self._log(fault := self._explain_silence(inputs, now))
        elif not fault and (fault := inputs.pairing.suspicion()):
            self._log(fault)
        for info in inputs.infos:
            if info.topic in fault and not info.has_publisher:
                self._log(
                    f"Nothing publishes {info.topic} (similar: {self._similar_topics(info)})."
                )

        counts = [stream.count for stream in inputs.pairing.streams]
        self._counts.append((now, counts[0], counts[1]))
        then, *earlier = self._counts[0]
        values: dict[str, object] = {
            f"{name} rate (Hz)": round(max(count - before, 0) / max(now - then, 1e-3), 1)
            for name, count, before in zip(("color", "depth"), counts, earlier, strict=True)
        }
        values["output rate (Hz)"] = round(len(recent) / min(SILENCE, now - self._started), 1)
        for name in ("skew", "delay", "work", "coverage"):
            scale, unit = (100, "%") if name == "coverage" else (1000, "ms")
            figures = [scale * getattr(published, name) for published in recent]
            values[f"{name} ({unit})"] = round(median(figures), 1) if figures else "-"
        values |= {
            "published": self._total,
            "dropped while busy": dropped,
            "dropped as unpaired": sum(counts) - 2 * inputs.pairing.count,
            "dropped as faulty": self._failures,
            "device": device,
        }
        good = DiagnosticStatus.WARN if fault else DiagnosticStatus.OK
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if fault and not recent else good,
            name=self._node.get_fully_qualified_name(),
            hardware_id=inputs.images[1].topic,
            message=fault or ("Publishing" if recent else "Waiting for frames or a subscriber"),
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def _explain_silence(self, inputs: Inputs, now: float) -> str:
        causes = []
        for name, image, info in zip(STREAM_NAMES, inputs.images, inputs.infos, strict=True):
            if now - image.last_heard < SILENCE:
                continue
            if not image.has_publisher:
                causes.append(
                    f"Nothing publishes {name} images on {image.topic}; start the camera, or remap "
                    f"to its topic (similar: {self._similar_topics(image)})."
                )
            elif now - info.last_heard < SILENCE:
                export = " ".join(f"{name}={transport_profile()}" for name in PROFILE_VARIABLES)
                causes.append(
                    f"{info.topic} arrives but {image.topic} does not, so DDS is losing the large "
                    f"messages. Restart the camera's driver after: export {export}"
                )
            else:
                causes.append(f"{image.topic} has a publisher but is silent; check the camera.")
        if causes:
            return " ".join(causes)
        if not all(stream.last for stream in inputs.pairing.streams):
            return "Waiting for a pair of images."
        return inputs.pairing.explain_mismatch()

    def _similar_topics(self, wanted: Subscription) -> str:
        published = [
            name
            for name, kinds in self._node.get_topic_names_and_types()
            if set(wanted.kinds) & set(kinds)
            and self._node.count_publishers(name)
            and not name.startswith(f"{self._node.get_fully_qualified_name()}/")
        ]
        return ", ".join(get_close_matches(wanted.topic, published, 5, 0)) or "none"

    def _log(self, fault: str) -> None:
        now, kind = time.monotonic(), re.sub(r"[-+\d.]+", "", fault)
        self._logged = {k: at for k, at in list(self._logged.items()) if now - at < REPEAT}
        if kind not in self._logged and len(self._logged) < 8:
            self._logged[kind] = now
            self._node.get_logger().error(fault)
