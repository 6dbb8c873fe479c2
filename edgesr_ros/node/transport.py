"""Fast DDS's profile for large images, which need a large shared-memory segment at the sender."""

import os
from pathlib import Path

from edgesr_ros.files.presets import config_folder

# Fast DDS 3, from Kilted on, renamed the variable, and the default file in the working folder.
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
DEFAULT_PROFILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")


def transport_profile() -> Path:
    # Humble keeps to localhost by adding its own UDP transport, which ours would bypass.
    is_local = os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    return config_folder() / ("fastdds_localhost.xml" if is_local else "fastdds.xml")


def use_transport_profile() -> None:
    """A user's own profile wins."""
    has_own = any(os.environ.get(name) for name in PROFILE_VARIABLES)
    if not has_own and not any(Path(name).exists() for name in DEFAULT_PROFILES):
        has_new_name = os.environ.get("ROS_DISTRO") not in ("humble", "iron", "jazzy")
        os.environ[PROFILE_VARIABLES[has_new_name]] = str(transport_profile())
