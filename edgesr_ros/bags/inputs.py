"""Chooses a bag's colour and depth topics."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from edgesr_ros.bags import realsense
from edgesr_ros.bags.reader import Bag
from edgesr_ros.errors import InputError
from edgesr_ros.messages.encoding import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE
from edgesr_ros.messages.images import decode_depth, holds_depth
from edgesr_ros.messages.topics import TRANSPORTS, info_beside, without_transport
from edgesr_ros.settings import Settings

OUTPUT_PREFIX = "/edgesr/"
Alternatives = str | tuple[str, ...]  # one topic, or several with the preferred one first


@dataclass(frozen=True)
class Inputs:
    images: tuple[str, str]  # colour, depth
    infos: tuple[str, str]
    truth: str | None


def choose_inputs(bag: Bag, settings: Settings, topics: Mapping[str, Alternatives]) -> Inputs:
    """`topics` may hold those of a preset, and `ground_truth`; the others are detected."""
    given = {
        key: [f"/{name.lstrip('/')}" for name in ([topic] if isinstance(topic, str) else topic)]
        for key, topic in topics.items()
        if topic
    }
    is_depth = {
        name: holds_depth(first)
        for name, topic in bag.topics.items()
        if topic.type in (IMAGE, COMPRESSED_IMAGE) and (first := bag.first(name))
    }
    truth = _named(given["ground_truth"], is_depth) if "ground_truth" in given else None
    if "depth_topic" not in given:
        _refuse_visualised_depth(bag, {name: is_depth[name] for name in is_depth if name != truth})
    images, infos = [], []
    for stream, file in (("color", settings.color_info), ("depth", settings.depth_info)):
        named_infos = given.get(f"{stream}_info_topic", [""])
        info = next((name for name in named_infos if name in bag.topics), named_infos[0])
        wanted = given.get(f"{stream}_topic")
        if stream == "color" and (
            silent := _color_topic_without_images(bag, is_depth, wanted, info)
        ):
            image = silent
        elif wanted:
            image = _named(wanted, is_depth)
        else:
            choices = [name for name, depth in is_depth.items() if depth == (stream == "depth")]
            choices = [name for name in choices if name != truth]
            if stream == "color":  # an 8-bit view of the depth is no colour image
                choices = [name for name in choices if not _is_named_depth(name)] or choices
            image = _only_choice(bag, stream, choices, needs_info=not (info or file))
        images.append(image)
        infos.append(info or _info_topic(image))
        if infos[-1] in bag.topics and not _is_info(bag, infos[-1]):
            raise InputError(f"{infos[-1]} holds no CameraInfo; correct --{stream}-info-topic.")
    if images[0] == images[1]:
        raise InputError(f"{images[0]} cannot be both colour and depth; name two topics.")
    return Inputs((images[0], images[1]), (infos[0], infos[1]), truth)


def _color_topic_without_images(
    bag: Bag, is_depth: dict[str, bool], wanted: list[str] | None, info: str
) -> str:
    """The topic of a colour camera that sent only its info, if the bag has no colour at all."""
    if not all(is_depth[name] for name in is_depth if not name.startswith(OUTPUT_PREFIX)):
        return ""
    # Without images, only the topic's name tells a colour camera from an infrared one.
    recorded = [
        name for name, topic in bag.topics.items() if topic.type in (IMAGE, COMPRESSED_IMAGE)
    ]
    guessed = [
        name.replace("/camera_info", "/image_raw") for name in bag.topics if _is_info(bag, name)
    ]
    by_info = {_info_topic(name): name for name in (*guessed, *recorded) if name not in is_depth}
    found = [
        name
        for beside, name in by_info.items()
        if (beside == info if info else re.search("rgb|colou?r", name.lower()))
        and not (name.startswith(OUTPUT_PREFIX) or _is_named_depth(name))
    ]
    choices = wanted or (found if len(found) == 1 else [])
    return next((name for name in choices if bag.first(info or _info_topic(name))), "")


def _named(wanted: list[str], images: Collection[str]) -> str:
    for topic in wanted:
        for name in (topic, *(f"{topic}/{transport}" for transport in reversed(TRANSPORTS))):
            if name in images:
                return name
    raise InputError(
        f"The bag has no images on {' or '.join(wanted)}; choose from {_listed(list(images))}."
    )


def _refuse_visualised_depth(bag: Bag, is_depth: dict[str, bool]) -> None:
    """Refuses a bag whose depth is only an 8-bit or colourised view, which passes for colour."""
    is_depth = {name: is_depth[name] for name in is_depth if not name.startswith(OUTPUT_PREFIX)}
    if any(is_depth.values()):
        return
    for name in filter(_is_named_depth, is_depth):
        try:
            decode_depth(bag.first(name))
        except InputError as error:
            raise InputError(f"On {name}: {error}") from error
    if len({without_transport(name) for name in is_depth}) > 1:
        raise InputError(
            f"None of {_listed(list(is_depth))} says that it is 16UC1, mono16 or 32FC1 depth, and "
            "an 8-bit or coloured view holds no measurements; record the camera's own depth, or "
            "name it with --depth-topic."
        )


def _is_named_depth(topic: str) -> bool:
    """Looks at the topic's last two parts only, as a whole camera may be called depth_camera."""
    names = "/".join(without_transport(topic).lower().split("/")[-2:])
    return "depth" in names and not re.search("rgb|colou?r(?!i[sz]|ed|_?map)|depth_?cam", names)


def _only_choice(bag: Bag, stream: str, choices: list[str], *, needs_info: bool) -> str:
    # One image sent both raw and compressed counts once, and our own earlier output not at all.
    choices = [
        name
        for name in choices
        if not name.startswith(OUTPUT_PREFIX)
        and (name == without_transport(name) or without_transport(name) not in choices)
    ]
    calibrated = [name for name in choices if _is_info(bag, _info_topic(name))]
    usable = calibrated if needs_info else calibrated or choices
    if len(usable) == 1:
        return usable[0]
    if usable:
        raise InputError(f"Several topics fit; choose --{stream}-topic from {_listed(usable)}.")
    if choices:
        raise InputError(
            f"There is no camera info beside {_listed(choices)}; give --{stream}-info-topic, or a "
            f"calibration file as --{stream}-info."
        )
    images = [name for name, t in bag.topics.items() if t.type in (IMAGE, COMPRESSED_IMAGE)]
    kind = "16UC1, mono16 or 32FC1 depth" if stream == "depth" else "colour"
    raise InputError(
        f"The bag has no {kind} images; record them, or choose --{stream}-topic from "
        f"{_listed(images)}."
    )


def _info_topic(image_topic: str) -> str:
    return realsense.info_topic(image_topic) or info_beside(image_topic)


def _is_info(bag: Bag, topic: str) -> bool:
    return topic in bag.topics and bag.topics[topic].type == CAMERA_INFO


def _listed(topics: list[str]) -> str:
    return ", ".join(sorted(topics)) or "(none)"
