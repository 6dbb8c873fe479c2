"""The node in a process of its own, and a camera and listener in this one, over real DDS."""

import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from itertools import count

import pytest
from recordings import PERIOD, START, STORE, recording

_NAMESPACES = count()
TIMEOUT = 300  # seconds; it only ends a failed test, and a first start may have to compile


class Process:
    def __init__(self, log_path, command):
        self._log_path = log_path
        with log_path.open("w") as log:
            environment = os.environ | {"ROS_LOG_DIR": str(log_path.parent)}
            self.popen = subprocess.Popen(
                [*map(str, command)], stdout=log, stderr=log, env=environment
            )

    @property
    def log(self):
        return self._log_path.read_text()

    def stop(self, number=signal.SIGINT):
        self.popen.send_signal(number)
        try:
            return self.popen.wait(TIMEOUT)
        finally:
            self.popen.kill()


class Bench:
    """It has no transport profile, like a camera's driver."""

    def __init__(self, rclpy, folder):
        self.namespace = f"/bench{next(_NAMESPACES)}"
        self.node = rclpy.create_node("bench", namespace=self.namespace)
        self.heard, self.publishers, self.processes = defaultdict(list), {}, []
        self._rclpy, self._folder, self._starts = rclpy, folder, count(START, PERIOD)

    def start(self, *arguments, namespace=""):
        remapping = ["--ros-args", "-r", f"__ns:={self.namespace}{namespace}"]
        return self.run(sys.executable, "-m", "edgesr_ros", *arguments, *remapping)

    def run(self, *command):
        self.processes.append(Process(self._folder / f"{len(self.processes)}.log", command))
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

    def camera(self, change=lambda records: records, qos=10, **options):
        """A function that sends the next frame each time it is called."""
        return lambda: self.send(change(recording(1, start=next(self._starts), **options)[1:]), qos)

    def call(self, service, kind, meanwhile=lambda: None, **request):
        client = self.node.create_client(kind, f"edgesr/{service}")
        self.until(client.service_is_ready, meanwhile)
        future = client.call_async(kind.Request(**request))
        self.until(future.done, meanwhile)
        self.node.destroy_client(client)
        return future.result()

    def change(self, *changes, meanwhile=lambda: None):
        """Sets each (name, value) in turn, and returns the results."""
        from rcl_interfaces.srv import SetParameters
        from rclpy.parameter import Parameter

        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in changes]
        return self.call("set_parameters", SetParameters, meanwhile, parameters=parameters).results

    def stop_camera(self):
        while self.publishers:
            self.node.destroy_publisher(self.publishers.popitem()[1])

    def until(self, condition, meanwhile=lambda: None):
        limit = time.monotonic() + TIMEOUT
        while True:
            has_ended = self.processes and all(p.popen.poll() is not None for p in self.processes)
            if condition():
                return
            logs = "\n".join(process.log for process in self.processes)
            assert time.monotonic() < limit and not has_ended and "Traceback" not in logs, logs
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
    rclpy.init(signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
    bench = Bench(rclpy, tmp_path)
    yield bench
    for process in bench.processes:
        process.stop()
    bench.node.destroy_node()
    rclpy.shutdown()


@pytest.fixture
def tf2():
    pytest.importorskip("tf2_msgs", reason="the ROS wheels lack tf2_msgs")
