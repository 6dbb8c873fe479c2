"""Which topics the node reads: the remapped ones, or the best that a preset's driver offers."""

from collections.abc import Mapping
from typing import NamedTuple

from rclpy.node import Node

from edgesr_ros.errors import InputError
from edgesr_ros.messages.topics import info_beside

# In order of preference: the lossless transports come first.
STREAM_TRANSPORTS = ("zstd", "compressed"), ("zstd", "compressedDepth", "compressed")


class Topics(NamedTuple):
    images: tuple[str, str]  # colour, depth
    infos: tuple[str, str]


class TopicChooser:
    def __init__(self, node: Node, alternatives: Mapping[str, tuple[str, ...]]) -> None:
        """`alternatives` maps an input, such as color/image_raw, to the topics to try instead."""
        self._node, self._named = node, set(alternatives)
        self._choices = {
            name: self._expanded(name, alternatives.get(name, ()))
            for stream in ("color", "depth")
            for name in (f"{stream}/image_raw", f"{stream}/camera_info")
        }
        self._chosen = {name: choices[0] for name, choices in self._choices.items()}

    def choose(self) -> Topics:
        """Each input's first topic that has a publisher, or its previous choice if none has."""
        for name, choices in self._choices.items():
            if len(choices) > 1:
                self._chosen[name] = next(filter(self._is_published, choices), self._chosen[name])
        images = self._chosen["color/image_raw"], self._chosen["depth/image_raw"]
        return Topics(images, (self._info("color", images[0]), self._info("depth", images[1])))

    def _expanded(self, name: str, alternatives: tuple[str, ...]) -> list[str]:
        try:
            choices = [self._node.resolve_topic_name(t, only_expand=True) for t in alternatives]
        except (RuntimeError, ValueError) as error:
            raise InputError(f"Correct the topic for {name}: {error}") from error
        return choices or [self._node.resolve_topic_name(name)]

    def _is_published(self, topic: str) -> bool:
        names = topic, *(f"{topic}/{transport}" for transport in STREAM_TRANSPORTS[1])
        return any(map(self._node.get_publishers_info_by_topic, names))

    def _info(self, stream: str, image_topic: str) -> str:
        name = f"{stream}/camera_info"
        is_remapped = self._chosen[name] != self._node.resolve_topic_name(name, only_expand=True)
        return (
            self._chosen[name] if is_remapped or name in self._named else info_beside(image_topic)
        )
