"""The node in a process of its own, and a camera and listener in this one, over real DDS."""

import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from itertools import count

import pytest
from recordings import STORE

_NAMESPACES = count()


class Process:
    def __init__(self, log_path, arguments):
        self._log_path = log_path
        with log_path.open("w") as log:
            command = [sys.executable, "-m", "edgesr_ros", *map(str, arguments)]
            environment = os.environ | {"ROS_LOG_DIR": str(log_path.parent)}
            self.popen = subprocess.Popen(command, stdout=log, stderr=log, env=environment)

    @property
    def log(self):
        return self._log_path.read_text()

    def stop(self):
        self.popen.send_signal(signal.SIGINT)
        try:
            return self.popen.wait(30)
        finally:
            self.popen.kill()


class Bench:
    """It has no transport profile, like a camera's driver."""

    def __init__(self, rclpy, folder):
        self.namespace = f"/bench{next(_NAMESPACES)}"
        self.node = rclpy.create_node("bench", namespace=self.namespace)
        self.heard, self.publishers, self.processes = defaultdict(list), {}, []
        self._rclpy, self._folder = rclpy, folder

    def start(self, *arguments, namespace=""):
        remapping = ["--ros-args", "-r", f"__ns:={self.namespace}{namespace}"]
        self.processes.append(
            Process(self._folder / f"{len(self.processes)}.log", [*arguments, *remapping])
        )
        return self.processes[-1]

    def listen(self, topic, kind, qos=10):
        self.node.create_subscription(kind, topic, self.heard[topic].append, qos)
        return self.heard[topic]

    def send(self, records, qos=10):
        """Publishes the records of `recordings`; /cam stands for the bench's namespace."""
        from rclpy.qos import DurabilityPolicy, QoSProfile
        from rclpy.serialization import deserialize_message

        from edgesr_ros.node.conversion import message_class

        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        for topic, _, content in records:
            topic, kind = topic.removeprefix("/cam/"), message_class(content.__msgtype__)
            if topic not in self.publishers:
                policy = latched if topic == "/tf_static" else qos
                self.publishers[topic] = self.node.create_publisher(kind, topic, policy)
            data = bytes(STORE.serialize_cdr(content, content.__msgtype__))
            self.publishers[topic].publish(deserialize_message(data, kind))

    def stop_camera(self):
        while self.publishers:
            self.node.destroy_publisher(self.publishers.popitem()[1])

    def until(self, condition, meanwhile=lambda: None):
        """The limit only ends a failed test; a first start may have to compile."""
        limit = time.monotonic() + 150
        while not condition():
            logs = "\n".join(process.log for process in self.processes)
            assert time.monotonic() < limit and "Traceback" not in logs, logs
            meanwhile()
            pause = time.monotonic() + 0.1
            while time.monotonic() < pause:
                self._rclpy.spin_once(self.node, timeout_sec=0.02)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    rclpy = pytest.importorskip(
        "rclpy", reason="needs ROS 2, or its wheels for Python 3.11 or 3.12"
    )
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path))
    rclpy.init()
    bench = Bench(rclpy, tmp_path)
    yield bench
    for process in bench.processes:
        process.stop()
    bench.node.destroy_node()
    rclpy.shutdown()


@pytest.fixture
def tf2():
    pytest.importorskip("tf2_msgs", reason="the ROS wheels lack tf2_msgs")
