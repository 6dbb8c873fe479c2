"""What a topic's name suggests that its images are.

Only the last two parts count, as a whole camera may be called depth_camera.
"""

import re

from edgesr_ros.messages.topics import without_transport

_GUIDE = "amplitude|intensity|ir|infra|infrared|gr[ae]y|thermal|lwir|flir|lepton|boson"
_OTHER = "confidence|noise|snr|state|status|signal|nearir|reflec"


def is_named_depth(topic: str) -> bool:
    names = "/".join(_last_parts(topic))
    is_color = re.search("rgb|(?<!map_)colou?r(?!i[sz]|ed|_?map)|depth_?cam", names)
    return "depth" in names and not is_color


def is_named_guide(topic: str) -> bool:
    return depth_rank(topic) < 0 and _has_word(_GUIDE, "/".join(_last_parts(topic)))


def depth_rank(topic: str) -> int:
    """1 if it says depth, -1 if it says something else, and 0 if neither. The last part decides."""
    if re.search("blaze_depth_map|ouster/range_image", topic):  # not in mm; a panorama
        return -1
    for part in reversed(_last_parts(topic)):
        if re.search("depth|distance|range", part):
            return 1
        if _has_word(f"{_GUIDE}|{_OTHER}", part):
            return -1
    return 0


def _last_parts(topic: str) -> list[str]:
    """The RealSense SDK ends each name in /image/data."""
    return without_transport(topic).lower().replace("/image/data", "/image").split("/")[-2:]


def _has_word(words: str, text: str) -> bool:
    return bool(re.search(f"(?<![a-z])({words})(?![a-z])", text))
