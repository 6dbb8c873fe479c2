"""The edgesr node, with a camera preset, and optionally a bag to play and RViz.

`ros2 launch` may run in another Python than the node, so this file does not import edgesr_ros.
"""

import os
from pathlib import Path

import yaml
from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from launch import LaunchDescription

CONFIG = Path(get_package_share_directory("edgesr_ros"), "config")
CAMERAS = {path.stem: path for path in sorted(CONFIG.glob("cameras/*.yaml"))}
TOPICS = {
    "color_topic": "color/image_raw",
    "depth_topic": "depth/image_raw",
    "color_info_topic": "color/camera_info",
    "depth_info_topic": "depth/camera_info",
}
ARGUMENTS = {
    "camera": ("", f"A preset file, or one of {', '.join(CAMERAS)}."),
    "color_topic": ("", "The colour images; by default the preset's, or color/image_raw."),
    "depth_topic": ("", "The depth images; by default the preset's, or depth/image_raw."),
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
    preset = read_preset(given["camera"])
    frame = preset.pop("frame", None)
    topics = {name: preset.pop(name, "") for name in TOPICS} | {
        name: given[name] for name in TOPICS if given[name]
    }
    clock = {"use_sim_time": is_true(given["use_sim_time"]) or bool(given["bag"])}
    files = [str(existing(given["params_file"]))] if given["params_file"] else []
    namespace = given["namespace"] or None

    actions = [
        Node(
            package="edgesr_ros",
            executable="upsample_node",
            namespace=namespace,
            parameters=[preset, clock, *files] if preset else [clock, *files],
            remappings=[(TOPICS[name], topic) for name, topic in topics.items() if topic],
            arguments=["--ros-args", "--log-level", given["log_level"]],
            output="screen",
            on_exit=Shutdown(),
        )
    ]
    if given["camera"] == "sim":
        actions.append(
            Node(package="edgesr_ros", executable="edgesr", arguments=["sim"], namespace=namespace)
        )
    if given["bag"]:
        actions.append(player(existing(given["bag"])))
    if is_true(given["rviz"]):
        view = ["-d", str(CONFIG / "edgesr.rviz"), *(["-f", frame] if frame else [])]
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


def read_preset(camera):
    if not camera:
        return {}
    if camera not in CAMERAS and not Path(camera).expanduser().is_file():
        raise ValueError(f"There is no camera {camera!r}; give a file or {', '.join(CAMERAS)}.")
    preset = yaml.safe_load(CAMERAS.get(camera, Path(camera).expanduser()).read_bytes())
    if str(preset.pop("version", 1)) != "1":
        raise ValueError(f"{camera} is not of preset version 1; upgrade edgesr_ros.")
    if isinstance(preset.get("extrinsic"), list):  # a parameter cannot mix 0 and 0.5
        preset["extrinsic"] = [float(number) for number in preset["extrinsic"]]
    return preset


def player(bag):
    """It loops, since the node is ready only after its warm-up, and it sends large images."""
    names = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
    is_local = os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    profile = str(CONFIG / ("fastdds_localhost.xml" if is_local else "fastdds.xml"))
    return ExecuteProcess(
        cmd=["ros2", "bag", "play", str(bag), "--loop", "--clock", "500"],
        additional_env={} if any(map(os.environ.get, names)) else dict.fromkeys(names, profile),
        output="screen",
    )


def existing(name):
    if not (path := Path(name).expanduser().resolve()).exists():
        raise ValueError(f"{name} does not exist; check the path.")
    return path


def is_true(text):
    return text.lower() in ("true", "1")
