"""RGB-D SLAM with rtabmap_ros on the upsampled depth. It takes upsample.launch.py's arguments."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

from launch import LaunchDescription

REMAPPINGS = [
    ("rgb/image", "edgesr/color/image_rect"),
    ("rgb/camera_info", "edgesr/color/camera_info"),
    ("depth/image", "edgesr/depth/image_rect"),
]


def generate_launch_description():
    upsample = PythonLaunchDescriptionSource(str(Path(__file__).with_name("upsample.launch.py")))
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "frame_id",
                default_value="camera_link",
                description="The robot's or camera's base frame, with x forward.",
            ),
            IncludeLaunchDescription(upsample),
            OpaqueFunction(function=slam),
        ]
    )


def slam(context):
    given = context.launch_configurations
    parameters = {
        "frame_id": given["frame_id"],
        "subscribe_depth": True,
        "approx_sync": False,  # all of edgesr's outputs carry one stamp
        "use_sim_time": given["use_sim_time"].lower() in ("true", "1") or bool(given["bag"]),
    }
    return [
        Node(
            package=package,
            executable=executable,
            namespace=given["namespace"] or None,
            parameters=[parameters],
            remappings=REMAPPINGS,
            output="screen",
        )
        for package, executable in (("rtabmap_odom", "rgbd_odometry"), ("rtabmap_slam", "rtabmap"))
    ]
