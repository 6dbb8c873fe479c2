"""ROS's naming conventions for image topics."""

COLOR, DEPTH = 0, 1  # the two streams, as indices
STREAM_NAMES = ("colour", "depth")
TRANSPORTS = ("compressed", "compressedDepth", "zstd")


def without_transport(topic: str) -> str:
    base, _, last = topic.rpartition("/")
    return base if last in TRANSPORTS else topic


def left_info(disparity_topic: str) -> str:
    """stereo_image_proc's disparity has no info beside it, and shows the left camera's view."""
    return info_beside(disparity_topic).replace("/camera_info", "/left/camera_info")


def info_beside(topic: str) -> str:
    return f"{without_transport(topic).rpartition('/')[0]}/camera_info"
