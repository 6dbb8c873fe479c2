"""Publishes the node's status on /diagnostics, and logs its faults and warnings."""

import math
import time
from collections import deque
from statistics import median
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from edgesr_ros.core.methods.align.status import Alignment
from edgesr_ros.errors import kind_of
from edgesr_ros.messages.losses import Losses
from edgesr_ros.node.inputs import NodeInputs
from edgesr_ros.node.metrics import ALWAYS_LISTED
from edgesr_ros.node.silence import (
    INPUT_TIMEOUT,
    explain_missing_publishers,
    explain_own_view,
    explain_silence,
    similar_topics,
)

WINDOW = INPUT_TIMEOUT  # seconds that the metrics cover
REPEAT = 10.0  # seconds before the log repeats one kind of fault or loss
PAUSED = "Paused, as enabled is false"
OWN_VIEW = "Publishing in the depth camera's own view, as there is no colour camera"
WAITING = "Waiting for frames or a subscriber"


class Published(NamedTuple):
    at: float  # monotonic seconds
    metrics: dict[str, float]
    losses: Losses
    cautions: tuple[str, ...]
    alignment: Alignment


class Throttle:
    """Rate-limits log messages. Those that differ only in their numbers count as the same."""

    def __init__(self, seconds: float, max_kinds: int) -> None:
        self._seconds, self._max_kinds = seconds, max_kinds
        self._passed: dict[str, float] = {}

    def passes(self, text: str) -> bool:
        now, kind = time.monotonic(), kind_of(text)
        self._passed = {k: at for k, at in list(self._passed.items()) if now - at < self._seconds}
        if kind in self._passed or len(self._passed) >= self._max_kinds:
            return False
        self._passed[kind] = now
        return True


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self.frame_cautions: tuple[str, ...] = ()  # of the newest pair
        self.is_paused = False
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._published: deque[Published] = deque(maxlen=400)
        self._counts: deque[tuple[float, int, int]] = deque(maxlen=4)
        self._periodic, self._once = Throttle(REPEAT, 8), Throttle(math.inf, 100)
        self._started = self.last_paired = time.monotonic()
        self._fault, self._fault_at, self._failures, self._total = "", 0.0, 0, 0

    def reset_input_state(self) -> None:
        """Call it when the image subscriptions start or stop: earlier faults no longer apply."""
        self.last_paired, self.frame_cautions, self._fault = time.monotonic(), (), ""
        self._counts.clear()

    def note_published(
        self,
        metrics: dict[str, float],
        losses: Losses,
        cautions: tuple[str, ...],
        alignment: Alignment | None,
    ) -> None:
        published = Published(time.monotonic(), metrics, losses, cautions, alignment or Alignment())
        self._published.append(published)
        self._total += 1

    def note_fault(self, fault: str, trace: str = "", *, is_dropped: bool = True) -> None:
        """`trace` goes to the log, but not to /diagnostics."""
        self._fault, self._fault_at = fault, time.monotonic()
        self._failures += is_dropped
        self._log_fault(fault, trace)

    def report(
        self, inputs: NodeInputs, device: str, dropped: int, cautions: tuple[str, ...]
    ) -> None:
        now = time.monotonic()
        recent = [p for p in list(self._published) if now - p.at < WINDOW]
        recent = recent if inputs.reads_images else []
        fault, warnings = (
            self._find_fault(inputs, now, bool(recent)),
            self._find_warnings(recent, cautions),
        )
        values = self._rates(inputs, recent, now) | _medians(recent)
        values |= {
            "published": self._total,
            "dropped while busy": dropped,
            "dropped as unpaired": sum(inputs.pairing.unused),
            "dropped as faulty": self._failures,
            "device": device,
        }
        lost = self._find_lost_alignment(recent)
        trouble = " ".join(filter(None, (fault, lost, *warnings)))
        level = DiagnosticStatus.WARN if trouble else DiagnosticStatus.OK
        state = (OWN_VIEW if inputs.lacks_color_camera else "Publishing") if recent else WAITING
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if lost or (fault and not recent) else level,
            name=self._node.get_fully_qualified_name(),
            hardware_id=inputs.images[1].topic,
            message=f"{PAUSED}. {trouble}".strip() if self.is_paused else trouble or state,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def _find_fault(self, inputs: NodeInputs, now: float, is_publishing: bool) -> str:
        if self.is_paused:
            return ""
        fault = self._fault if now - self._fault_at < WINDOW else ""
        if not inputs.reads_images:
            if now - self._started > INPUT_TIMEOUT and (
                absence := explain_missing_publishers(self._node, inputs)
            ):
                self._log_fault(fault := absence)
        elif inputs.lacks_color_camera and now - inputs.images[1].last_received < INPUT_TIMEOUT:
            if not fault and (fault := explain_own_view(self._node, inputs)):
                self._log_warning(fault)
        elif now - self.last_paired > INPUT_TIMEOUT:
            fault = explain_silence(self._node, inputs)
            if not is_publishing:
                self._log_fault(fault)
            else:  # from depth only
                self._log_warning(fault)
        elif not fault and (fault := inputs.pairing.clock_offset_warning()):
            self._log_fault(fault)
        for info in inputs.infos:
            if info.topic in fault and not info.has_publisher:
                similar = similar_topics(self._node, info)
                self._log_fault(f"Nothing publishes {info.topic} (similar: {similar}).")
        return fault

    def _find_lost_alignment(self, recent: list[Published]) -> str:
        """Checks all recent frames, since each misaligned one was published with wrong depth."""
        lost = next((p.alignment.warning for p in recent if p.alignment.is_lost), "")
        if lost:
            self._log_fault(lost)
        return lost

    def _find_warnings(self, recent: list[Published], cautions: tuple[str, ...]) -> list[str]:
        losses = sum((published.losses for published in recent), Losses()).warnings()
        newest = recent[-1].cautions if recent else ()
        if recent and not (alignment := recent[-1].alignment).is_lost and alignment.warning:
            newest += (alignment.warning,)
        lasting = list(dict.fromkeys((*self.frame_cautions, *newest, *cautions)))
        pending = [*filter(self._periodic.passes, losses), *filter(self._once.passes, lasting)]
        for warning in pending:
            self._node.get_logger().warning(warning)
        return losses + lasting

    def _rates(self, inputs: NodeInputs, recent: list[Published], now: float) -> dict[str, object]:
        counts = [stream.count for stream in inputs.pairing.streams]
        self._counts.append((now, counts[0], counts[1]))
        then, *earlier = self._counts[0]
        rates: dict[str, object] = {
            f"{name} rate (Hz)": round(max(count - before, 0) / max(now - then, 1e-3), 1)
            for name, count, before in zip(("color", "depth"), counts, earlier, strict=True)
        }
        if not inputs.reads_images:
            rates = dict.fromkeys(rates, "-")
        rates["output rate (Hz)"] = round(len(recent) / min(WINDOW, now - self._started), 1)
        return rates

    def _log_warning(self, warning: str) -> None:
        if self._periodic.passes(warning):
            self._node.get_logger().warning(warning)

    def _log_fault(self, fault: str, trace: str = "") -> None:
        if self._periodic.passes(fault):
            self._node.get_logger().error(f"{fault}\n{trace}".strip())


def _medians(recent: list[Published]) -> dict[str, object]:
    series: dict[str, list[float]] = {name: [] for name in ALWAYS_LISTED}
    for published in recent:
        for name, metric in published.metrics.items():
            series.setdefault(name, []).append(metric)
    return {name: round(median(found), 2) if found else "-" for name, found in series.items()}
