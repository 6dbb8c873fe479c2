"""A node's life as a process: the transport profile, spinning, and a clean stop."""

import os
import signal
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from edgesr_ros.errors import InputError
from edgesr_ros.files.presets import config_folder

# Fast DDS 3, from Kilted on, renamed the variable.
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")


def transport_profile() -> Path:
    # Humble keeps to localhost by adding its own UDP transport, which ours would bypass.
    is_local = os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    return config_folder() / ("fastdds_localhost.xml" if is_local else "fastdds.xml")


def use_transport_profile() -> None:
    """Large images need a large shared-memory segment at the sender. A user's own profile wins."""
    has_own = any(os.environ.get(name) for name in PROFILE_VARIABLES)
    if not has_own and not Path("DEFAULT_FASTRTPS_PROFILES.xml").exists():
        has_new_name = os.environ.get("ROS_DISTRO") not in ("humble", "iron", "jazzy")
        os.environ[PROFILE_VARIABLES[has_new_name]] = str(transport_profile())


def run_upsample_node(
    arguments: list[str], defaults: dict[str, Any], overrides: dict[str, Any]
) -> None:
    def create() -> Any:
        from edgesr_ros.node.upsample_node import UpsampleNode

        return UpsampleNode(defaults, overrides)

    spin(create, arguments)


def spin(create_node: Callable[[], Any], arguments: list[str]) -> None:
    if not find_spec("rclpy"):
        raise InputError(
            "rclpy is missing; source your ROS 2 installation, or try the node without one in "
            "the .venv that `make test` builds."
        )
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    use_transport_profile()
    try:
        # rclpy's own handlers would end the context while the worker is still publishing.
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"Correct the ROS arguments or the parameter file: {error}") from error
    stops = signal.SIGINT, signal.SIGTERM

    def stop(*_: object) -> None:
        for number in stops:  # Ctrl-C arrives twice under `ros2 launch`
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in stops:
        signal.signal(number, stop)
    with suppress(KeyboardInterrupt):
        node = create_node()
        try:
            rclpy.spin(node)
        finally:
            node.destroy_node()
    rclpy.try_shutdown()
