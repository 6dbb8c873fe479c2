"""The live node. Importing this package needs no ROS; `main` does."""

import sys

from edgesr_ros.errors import InputError


def main() -> None:
    """The entry of `ros2 run edgesr_ros upsample_node`."""
    from edgesr_ros.node.process import run_upsample_node

    try:
        run_upsample_node(sys.argv, {}, {})
    except InputError as error:
        sys.exit(f"Error: {error}")
