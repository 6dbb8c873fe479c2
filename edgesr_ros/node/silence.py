"""Explains why no image pairs arrive."""

import re
import time
from difflib import get_close_matches

from rclpy.node import Node

from edgesr_ros.messages.clouds import LIVOX_CURE, is_livox_type
from edgesr_ros.messages.topics import COLOR, DEPTH, STREAM_NAMES
from edgesr_ros.node.inputs import NodeInputs
from edgesr_ros.node.subscription import Subscription
from edgesr_ros.node.transport import PROFILE_VARIABLES, transport_profile

INPUT_TIMEOUT = 2.5  # seconds without input before it counts as a fault


def explain_silence(node: Node, inputs: NodeInputs) -> str:
    now, causes = time.monotonic(), []
    for name, image, info in zip(STREAM_NAMES, inputs.images, inputs.infos, strict=True):
        if now - image.last_received < INPUT_TIMEOUT:
            continue
        if not image.has_publisher:
            causes.append(_unpublished(node, name, image))
        elif now - info.last_received < INPUT_TIMEOUT:
            export = " ".join(f"{name}={transport_profile()}" for name in PROFILE_VARIABLES)
            causes.append(
                f"{info.topic} arrives but {image.topic} does not, so DDS is losing the large "
                f"messages. Restart the camera's driver after: export {export}"
            )
        else:
            causes.append(f"{image.topic} has a publisher but is silent; check the camera.")
    if causes:
        return " ".join(causes)
    if not all(stream.last for stream in inputs.pairing.streams):
        return "Waiting for a pair of images."
    return inputs.pairing.explain_mismatch()


def explain_missing_publishers(node: Node, inputs: NodeInputs) -> str:
    """Needs no subscription. Empty if both image topics have a publisher."""
    if inputs.lacks_color_camera and inputs.images[DEPTH].has_publisher:
        return explain_own_view(node, inputs)
    images = zip(STREAM_NAMES, inputs.images, strict=True)
    return " ".join(
        _unpublished(node, name, each) for name, each in images if not each.has_publisher
    )


def explain_own_view(node: Node, inputs: NodeInputs) -> str:
    """Empty unless a topic looks like a colour camera that the node was not told of."""
    color = inputs.images[COLOR]
    if not any(re.search("rgb|colou?r", name.lower()) for name in _published_like(node, color)):
        return ""
    return f"The output is in the depth camera's own view. {_unpublished(node, 'colour', color)}"


def _unpublished(node: Node, name: str, image: Subscription) -> str:
    for publisher in node.get_publishers_info_by_topic(image.topic):
        if is_livox_type(publisher.topic_type):
            return f"{image.topic} {LIVOX_CURE}"
        if publisher.topic_type not in image.kinds:
            return (
                f"{image.topic} carries {publisher.topic_type}; give a {name} topic of the type "
                f"{' or '.join(image.kinds)}."
            )
    return (
        f"Nothing publishes {name} images on {image.topic}; start the camera, or remap "
        f"to its topic (similar: {similar_topics(node, image)})."
    )


def similar_topics(node: Node, wanted: Subscription) -> str:
    return ", ".join(get_close_matches(wanted.topic, _published_like(node, wanted), 5, 0)) or "none"


def _published_like(node: Node, wanted: Subscription) -> list[str]:
    return [
        name
        for name, kinds in node.get_topic_names_and_types()
        if set(wanted.kinds) & set(kinds)
        and node.count_publishers(name)
        and not name.startswith(f"{node.get_fully_qualified_name()}/")
    ]
