"""A signal ends a node quietly, wherever its start has got to."""

import signal
import sys

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2, or its wheels")

# Runs an entry, and never gets past the import of one module, or past the preparation.
STUCK = """
import sys, time
stage, entry, *sys.argv[1:] = sys.argv[1:]

def stick(*_):
    print("Stuck", flush=True)
    while True:
        try:
            time.sleep(0.02)
        except BaseException:  # as a callback from compiled code does
            print("Swallowed", flush=True)

if stage == "prepare":
    from edgesr_ros.lab import sim_camera
    from edgesr_ros.node import upsample_node
    sim_camera.SimCamera.prepare = upsample_node.UpsampleNode.prepare = stick
sys.addaudithook(lambda event, details: event == "import" and details[0] == stage and stick())
__import__(f"edgesr_ros.{entry}", fromlist=["main"]).main()
"""


@pytest.mark.parametrize(
    ("stage", "command", "name"),
    [
        ("rclpy", "node", "SIGINT"),
        ("rclpy", "cli node", "SIGHUP"),
        ("rclpy", "cli sim", "SIGTERM"),
        ("numpy", "node", "SIGTERM"),
        ("prepare", "node", "SIGHUP"),
        ("prepare", "cli node", "SIGINT"),
        ("prepare", "cli sim", "SIGINT"),
    ],
)
def test_a_signal_before_ready(bench, stage, command, name):
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    node = bench.run(sys.executable, "-c", STUCK, stage, *command.split())
    signal.signal(signal.SIGHUP, before)
    bench.until(lambda: "Stuck" in node.log)
    assert node.stop(signal.Signals[name]) == 0
    assert node.log.endswith("Stuck\n")
