"""The real `ros2 launch`, where ROS and a built edgesr_ros are sourced."""

import os
import shutil
import signal
import subprocess

import pytest

sensor_msgs = pytest.importorskip("sensor_msgs.msg", reason="needs ROS 2, or its wheels")
pytest.importorskip("launch_ros", reason="the ROS wheels lack launch_ros")


@pytest.mark.skipif(not shutil.which("ros2"), reason="the ROS wheels lack ros2cli")
def test_launch_with_the_simulated_camera(bench, tf2, tmp_path):
    (tmp_path / "mine.yaml").write_text("/**:\n  ros__parameters:\n    output_scale: 0.5\n")
    arguments = "camera:=sim", f"namespace:={bench.namespace}", f"params_file:={tmp_path}/mine.yaml"
    command = "ros2", "launch", "edgesr_ros", "upsample.launch.py", *arguments
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        try:
            heard = bench.listen("edgesr/depth/image_rect", sensor_msgs.Image)
            bench.until(lambda: heard or run.poll() is not None)
        finally:
            os.killpg(run.pid, signal.SIGINT)
        log = run.communicate()[0]
    assert heard and heard[0].width == 320, log
    assert "Traceback" not in log and "has died" not in log
