"""Which images are rectified. A raw image and its rectified one share an info, so names decide."""

import re
from functools import lru_cache

import numpy as np

from edgesr_ros.files.calibration import CameraInfo
from edgesr_ros.messages.camera_info import projection
from edgesr_ros.messages.topics import COLOR, DEPTH, without_transport

# RealSense's driver gives this name to every stream of a stereo module, and so to a D405's
# colour, which it does not rectify.
_REALSENSE_NAME = "image_rect_raw"
# A word of the topic's last part, or ZED's `rect/image`.
_RECTIFIED = re.compile(r"(^|[/_])rect(ified)?(_[^/]*|/image)?$")


@lru_cache(maxsize=8)
def are_rectified(
    topics: tuple[str, str], infos: tuple[CameraInfo, CameraInfo], choices: tuple[str, str]
) -> tuple[bool, bool]:
    """For colour and depth. `choices` are the settings: auto, true or false."""
    names = [without_transport(topic).rpartition("/")[2] for topic in topics]
    color, depth = (bool(_RECTIFIED.search(without_transport(topic))) for topic in topics)
    is_misnamed = names[COLOR] == _REALSENSE_NAME and _has_identity_rectification(infos[COLOR])
    color = _chosen(choices[COLOR], color and not is_misnamed)
    if is_misnamed and names[COLOR] == names[DEPTH] and infos[COLOR] == infos[DEPTH]:
        depth = color
    return color, _chosen(choices[DEPTH], depth)


def _chosen(choice: str, guess: bool) -> bool:
    return guess if choice == "auto" else choice == "true"


def _has_identity_rectification(info: CameraInfo) -> bool:
    """Whether P is a copy of K, and R is the identity."""
    is_unturned = not any(info.r) or np.allclose(info.r, np.eye(3).ravel())
    return is_unturned and np.allclose(projection(info)[:, :3].ravel(), info.k)
