"""The edgesr node, with a camera preset, and optionally a bag to play and RViz.

`ros2 launch` may run in another Python than the node, so this file does not import edgesr_ros.
It starts `edgesr node`, which reads the preset.
"""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import yaml
from ament_index_python.packages import get_package_share_directory
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    SetLaunchConfiguration,
    Shutdown,
)
from launch_ros.actions import Node

from launch import LaunchDescription

CONFIG = Path(get_package_share_directory("edgesr_ros"), "config")
CAMERAS = {path.stem: path for path in sorted(CONFIG.glob("cameras/*.yaml"))}
TOPICS = ("color_topic", "depth_topic", "color_info_topic", "depth_info_topic")
ARGUMENTS = {
    "camera": ("", f"A preset file, or one of {', '.join(CAMERAS)}."),
    "color_topic": ("", "The colour images; by default the preset's, or color/image_raw."),
    "depth_topic": ("", "The depth images or cloud; by default the preset's, or depth/image_raw."),
    "color_info_topic": ("", "The colour camera's info; by default beside its images."),
    "depth_info_topic": ("", "The depth camera's info; by default beside its images."),
    "namespace": ("", "The node's namespace."),
    "params_file": ("", "Parameters that override the preset's; see config/edgesr.yaml."),
    "use_sim_time": ("false", "Follow /clock. Always on with a bag."),
    "log_level": ("info", "debug, info, warn, error or fatal."),
    "bag": ("", "A bag to play through the node."),
    "rviz": ("false", "Show the output in RViz."),
}


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=processes)])


def processes(context):
    given = {name: context.launch_configurations[name] for name in ARGUMENTS}
    frames = preset_frames(given["camera"])
    options = [f"--{n.replace('_', '-')}={given[n]}" for n in ("camera", *TOPICS) if given[n]]
    clock = {"use_sim_time": is_true(given["use_sim_time"]) or bool(given["bag"])}
    files = [str(existing(given["params_file"]))] if given["params_file"] else []
    namespace = given["namespace"] or None

    actions = [
        # For a launch file that includes this one.
        *(SetLaunchConfiguration(f"preset_{name}", frame) for name, frame in frames.items()),
        Node(
            package="edgesr_ros",
            executable="edgesr",
            namespace=namespace,
            parameters=[clock, *files],
            arguments=["node", *options, "--ros-args", "--log-level", given["log_level"]],
            output="screen",
            on_exit=Shutdown(),
        ),
    ]
    if given["camera"] == "sim":
        actions.append(
            Node(package="edgesr_ros", executable="edgesr", arguments=["sim"], namespace=namespace)
        )
    if given["bag"]:
        actions.append(player(existing(given["bag"])))
    if is_true(given["rviz"]):
        view = ["-d", str(CONFIG / "edgesr.rviz")]
        view += ["-f", frames["frame"]] if frames["frame"] else []
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                arguments=view,
                namespace=namespace,
                parameters=[clock],
            )
        )
    return actions


def preset_frames(camera):
    """All else in a preset is the node's to read, and so is telling what is wrong with one."""
    try:
        text = CAMERAS.get(camera, Path(camera).expanduser()).read_bytes()
        preset = dict(yaml.safe_load(text))
    except (OSError, RuntimeError, TypeError, ValueError, yaml.YAMLError):
        preset = {}
    return {name: str(preset.get(name) or "") for name in ("frame", "base_frame", "optical_root")}


def player(bag):
    """It loops, since the node is ready only after its warm-up, and it sends large images."""
    names = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
    is_local = os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    profile = str(CONFIG / ("fastdds_localhost.xml" if is_local else "fastdds.xml"))
    # A recorded clock is the one that stamped the images, and Humble would play it beside its own.
    clock = [] if has_clock(bag) else ["--clock", "500"]
    return ExecuteProcess(
        cmd=["ros2", "bag", "play", str(bag), "--loop", *clock],
        additional_env={} if any(map(os.environ.get, names)) else dict.fromkeys(names, profile),
        output="screen",
    )


def has_clock(bag):
    """False where it cannot be told; the player reports a damaged bag."""
    try:
        if bag.suffix == ".db3" and bag.is_file():
            query = "SELECT 1 FROM messages JOIN topics ON topic_id = topics.id WHERE name = ?"
            with closing(sqlite3.connect(f"{bag.as_uri()}?mode=ro", uri=True)) as database:
                return bool(database.execute(query, ["/clock"]).fetchone())
        metadata = (bag if bag.is_dir() else bag.parent) / "metadata.yaml"
        summary = yaml.safe_load(metadata.read_bytes())["rosbag2_bagfile_information"]
        return any(
            topic["topic_metadata"]["name"] == "/clock" and topic["message_count"]
            for topic in summary["topics_with_message_count"]
        )
    except (OSError, KeyError, TypeError, sqlite3.Error, yaml.YAMLError):
        return False


def existing(name):
    if not (path := Path(os.path.expanduser(name)).resolve()).exists():  # noqa: PTH111
        raise ValueError(f"{name} does not exist; check the path.")
    return path


def is_true(text):
    return text.lower() in ("true", "1")
