"""The launch files: what they start, and the real `ros2 launch` where ROS is sourced.

`launch` is not on PyPI, so the first kind runs them on stand-ins that record each action.
"""

import os
import runpy
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from recordings import START, STORE, recording, write_bag
from scipy.spatial.transform import Rotation

ROOT = Path(__file__).parents[2]
DEPTH = "edgesr/depth/image_rect"


@pytest.fixture
def launch(monkeypatch):
    """Runs a launch file, and returns the keywords of each process that it would start."""

    def run(name, **given):
        started = []

        def visit(actions):
            for action in actions:
                action()

        def process(**keywords):
            return lambda: started.append(SimpleNamespace(**keywords))

        def include(path):
            return lambda: visit(runpy.run_path(path)["generate_launch_description"]())

        context = SimpleNamespace(launch_configurations=given)
        actions = SimpleNamespace(
            DeclareLaunchArgument=lambda name, default_value, description: (
                lambda: given.setdefault(name, default_value)
            ),
            SetLaunchConfiguration=lambda name, value: lambda: given.update({name: value}),
            OpaqueFunction=lambda function: lambda: visit(function(context)),
            IncludeLaunchDescription=include,
            ExecuteProcess=process,
            Shutdown=object,
        )
        for module, stand_in in {
            "launch": SimpleNamespace(LaunchDescription=list),
            "launch.actions": actions,
            "launch.launch_description_sources": SimpleNamespace(PythonLaunchDescriptionSource=str),
            "launch_ros.actions": SimpleNamespace(Node=process),
            "ament_index_python.packages": SimpleNamespace(
                get_package_share_directory=lambda _: ROOT
            ),
        }.items():
            monkeypatch.setitem(sys.modules, module, stand_in)
        include(str(ROOT / f"launch/{name}.launch.py"))()
        return started

    return run


def of_package(started, package):
    return [each for each in started if getattr(each, "package", "") == package]


def test_what_it_starts_publishes(bench, launch, tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "version: 1.0\ncolor_topic: elsewhere\nextrinsic: [0.03, 0, 0, 0, 0, 0, 1]\n"
        "output_scale: 0.25\noutput_encoding: 32FC1\ncolor_rectified: true\nfloat_unit: 1e-3\n"
    )
    (tmp_path / "params.yaml").write_text("/**:\n  ros__parameters:\n    output_scale: 0.5\n")
    files = {"camera": f"{tmp_path}/mine.yaml", "params_file": f"{tmp_path}/params.yaml"}
    (node,) = launch("upsample", color_topic="color/image_raw", **files)
    assert node.executable == "edgesr" and node.parameters[0] == {"use_sim_time": False}
    bench.start(*node.arguments, "--params-file", node.parameters[1])
    heard = bench.listen(DEPTH, pytest.importorskip("sensor_msgs.msg").Image)
    bench.until(lambda: heard, bench.camera())
    assert (heard[0].width, heard[0].encoding) == (80, "32FC1")


@pytest.mark.parametrize("preset", sorted(ROOT.glob("config/cameras/*.yaml")), ids=lambda p: p.stem)
def test_rviz_gets_each_presets_frame(launch, preset):
    (rviz,) = of_package(launch("upsample", camera=preset.stem, rviz="true"), "rviz2")
    frame = yaml.safe_load(preset.read_text()).get("frame")  # a LiDAR's preset has no camera
    assert rviz.arguments[2:] == (["-f", frame] if frame else [])


@pytest.mark.parametrize("text", ["", "a: [", "- a", "words"])
def test_a_bad_preset_is_left_to_the_node(launch, tmp_path, text):
    (path := tmp_path / "mine.yaml").write_text(text)
    assert f"--camera={path}" in launch("upsample", camera=str(path))[0].arguments


@pytest.mark.parametrize("is_recorded", [False, True])
@pytest.mark.parametrize(
    ("storage", "file"), [("MCAP", ""), ("MCAP", "*.mcap"), ("SQLITE3", "*.db3")]
)
def test_a_bag_has_one_clock(launch, tmp_path, is_recorded, storage, file):
    time = STORE.types["builtin_interfaces/msg/Time"](sec=1, nanosec=0)
    clock = [("/clock", START, STORE.types["rosgraph_msgs/msg/Clock"](clock=time))]
    bag = write_bag(tmp_path / "bag", recording(1) + clock * is_recorded, storage)
    node, player = launch("upsample", bag=str(next(bag.glob(file)) if file else bag))
    assert ("--clock" in player.cmd) != is_recorded and node.parameters[0]["use_sim_time"]


@pytest.mark.parametrize(
    ("camera", "root"), [("kinect_v1", "kinect_rgb"), ("kinect_v2", "kinect2_link")]
)
def test_slam_gets_a_base_with_x_forward(launch, camera, root):
    started = launch("rtabmap", camera=camera)
    (link,), (odometry,) = of_package(started, "tf2_ros"), of_package(started, "rtabmap_odom")
    given = dict(zip(link.arguments[::2], link.arguments[1::2], strict=True))
    assert given["--frame-id"] == odometry.parameters[0]["frame_id"]
    assert given["--child-frame-id"] == root
    to_base = Rotation.from_quat([float(given[f"--q{axis}"]) for axis in "xyzw"])
    assert np.allclose(to_base.apply([[0, 0, 1], [0, 1, 0]]), [[1, 0, 0], [0, 0, -1]])


@pytest.mark.parametrize(
    ("given", "base"),
    [
        ({"camera": "azure_kinect"}, "camera_base"),
        ({"camera": "realsense"}, "camera_link"),
        ({"camera": "kinect_v2", "frame_id": "base_link"}, "base_link"),
    ],
)
def test_slam_adds_nothing_to_a_base_that_exists(launch, given, base):
    started = launch("rtabmap", **given)
    assert of_package(started, "rtabmap_slam")[0].parameters[0]["frame_id"] == base
    assert not of_package(started, "tf2_ros")


def install(prefix):
    """This checkout as colcon would lay it out, running in this Python."""
    (index := prefix / "share/ament_index/resource_index/packages").mkdir(parents=True)
    (index / "edgesr_ros").touch()
    for folder in ("config", "launch"):
        shutil.copytree(ROOT / folder, prefix / "share/edgesr_ros" / folder)
    (script := prefix / "lib/edgesr_ros/edgesr").parent.mkdir(parents=True)
    script.write_text(f"#!{sys.executable}\nfrom edgesr_ros.cli import main\nmain()\n")
    script.chmod(0o755)


@pytest.mark.skipif(not shutil.which("ros2"), reason="the ROS wheels lack ros2cli")
def test_real_launch_with_the_simulated_camera(bench, tf2, tmp_path, monkeypatch):
    install(tmp_path / "prefix")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "prefix"), prepend=os.pathsep)
    (tmp_path / "mine.yaml").write_text("/**:\n  ros__parameters:\n    output_scale: 0.5\n")
    arguments = "camera:=sim", f"namespace:={bench.namespace}", f"params_file:={tmp_path}/mine.yaml"
    command = "ros2", "launch", "edgesr_ros", "upsample.launch.py", *arguments
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        try:
            heard = bench.listen(DEPTH, pytest.importorskip("sensor_msgs.msg").Image)
            bench.until(lambda: heard or run.poll() is not None)
        finally:
            if run.poll() is None:
                os.killpg(run.pid, signal.SIGINT)
        log = run.communicate()[0]
    assert heard and heard[0].width == 320, log
    assert "Traceback" not in log and "has died" not in log
