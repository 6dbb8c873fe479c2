"""Chooses a bag's colour and depth topics."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from edgesr_ros.bags import realsense
from edgesr_ros.bags.names import depth_rank, is_named_depth, is_named_guide
from edgesr_ros.bags.reader import Bag
from edgesr_ros.errors import InputError
from edgesr_ros.messages.clouds import LIVOX_CURE, is_livox_type
from edgesr_ros.messages.encoding import (
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    DISPARITY,
    IMAGE,
    POINT_CLOUD,
)
from edgesr_ros.messages.header import Message, frame_of
from edgesr_ros.messages.images import decode_depth, encoding_of, holds_depth
from edgesr_ros.messages.topics import TRANSPORTS, info_beside, left_info, without_transport
from edgesr_ros.settings import Settings

OUTPUT_PREFIX = "/edgesr/"
Alternatives = str | tuple[str, ...]  # one topic, or several with the preferred one first


@dataclass(frozen=True)
class Inputs:
    images: tuple[str, str]  # colour, depth; the former is empty without a colour camera
    infos: tuple[str, str]
    truth: str | None


def choose_inputs(bag: Bag, settings: Settings, topics: Mapping[str, Alternatives]) -> Inputs:
    """`topics` may hold those of a preset, and `ground_truth`; the others are detected."""
    given = {
        key: [f"/{name.lstrip('/')}" for name in ([topic] if isinstance(topic, str) else topic)]
        for key, topic in topics.items()
        if topic
    }
    recorded = {
        name: holds_depth(first)
        for name, topic in bag.topics.items()
        if topic.type in (IMAGE, COMPRESSED_IMAGE) and (first := bag.first(name))
    }
    truth = _named(given["ground_truth"], recorded) if "ground_truth" in given else None
    is_depth = {name: recorded[name] for name in recorded if name != truth}
    color_info, depth_info = (
        next((name for name in named if name in bag.topics), named[0])
        for named in (given.get(f"{stream}_info_topic", [""]) for stream in ("color", "depth"))
    )
    wanted = given.get("color_topic")
    if "depth_topic" in given:
        depth = _named_depth(bag, given["depth_topic"], recorded)
    else:
        others = {name: is_depth[name] and name not in (wanted or ()) for name in is_depth}
        depth = _find_depth(bag, others, needs_info=not (depth_info or settings.depth_info))
    color = _color_topic_without_images(bag, recorded, wanted, color_info)
    if not color and wanted:
        color = _named(wanted, recorded)
    color = color or _find_color(bag, is_depth, depth, not (color_info or settings.color_info))
    if color == depth:
        raise InputError(f"{color} cannot be both colour and depth; name two topics.")
    infos = color_info or _info_topic(bag, color), depth_info or _info_topic(bag, depth)
    for stream, info in zip(("color", "depth"), infos, strict=True):
        if info in bag.topics and not _is_info(bag, info):
            raise InputError(f"{info} holds no CameraInfo; correct --{stream}-info-topic.")
    return Inputs((color, depth), infos, truth)


def _named_depth(bag: Bag, wanted: list[str], images: Collection[str]) -> str:
    _refuse_livox(bag, wanted)
    return _named(wanted, [*images, *_of_type(bag, DISPARITY), *_of_type(bag, POINT_CLOUD)])


def _find_depth(bag: Bag, is_depth: dict[str, bool], *, needs_info: bool) -> str:
    """A depth image if there is a usable one, else disparity, and else a cloud."""
    images = [name for name in is_depth if is_depth[name] and not name.startswith(OUTPUT_PREFIX)]
    calibrated = [name for name in images if _is_info(bag, _info_topic(bag, name))]
    others = _of_type(bag, DISPARITY) or _of_type(bag, POINT_CLOUD)
    frames, has_color = {frame_of(bag.first(name)) for name in others}, not all(is_depth.values())

    def is_preferred(name: str) -> bool:
        """To the others. Beside a LiDAR alone, a 16-bit image of any name is its camera."""
        is_same_sensor, rank = frame_of(bag.first(name)) in frames, depth_rank(name)
        if needs_info and name not in calibrated:  # its lack is told, unless its own cloud serves
            return "depth" in name.lower() and rank > 0 and not is_same_sensor
        return rank > 0 or (rank == 0 and (is_same_sensor or has_color))

    if others and not any(map(is_preferred, images)):
        return _only_choice(bag, "depth", others, needs_info=False)
    if not any(depth_rank(name) > 0 for name in images):
        _refuse_livox(bag, () if has_color and calibrated else bag.topics)
    _refuse_visualised_depth(bag, is_depth)
    images = calibrated or images
    choices = [name for name in images if depth_rank(name) >= 0] or images
    return _only_choice(bag, "depth", choices, needs_info=needs_info)


def _find_color(bag: Bag, is_depth: dict[str, bool], depth: str, needs_info: bool) -> str:
    """A colour or 8-bit image if there is one, else a 16-bit guide, and else none."""
    names = [name for name in is_depth if name != depth and not name.startswith(OUTPUT_PREFIX)]
    colors = [name for name in names if not (is_depth[name] or is_named_depth(name))]
    # An 8-bit view of the depth is no colour image, and has no info of its own.
    misnamed = [
        name
        for name in names
        if not is_depth[name] and _info_topic(bag, name) != _info_topic(bag, depth)
    ]
    is_image = bag.topics[depth].type in (IMAGE, COMPRESSED_IMAGE)
    guides = [
        name
        for name in names
        if is_depth[name]
        and "16" in encoding_of(bag.first(name))
        and (is_named_guide(name) or (depth_rank(name) == 0 and not is_image))
    ]
    for choices in colors, misnamed, guides:
        if any(_is_info(bag, _info_topic(bag, name)) for name in choices) or (
            choices and not needs_info
        ):
            return _only_choice(bag, "color", choices, needs_info=needs_info)
        sharing = [name for name in choices if _has_same_pixels(bag.first(name), bag.first(depth))]
        if sharing and choices is not misnamed:  # the depth's calibration serves it
            return _only_choice(bag, "color", sharing, needs_info=False)
    unplaced = colors or [name for name in guides if is_named_guide(name)]
    return _only_choice(bag, "color", unplaced, needs_info=True) if unplaced else ""


def _has_same_pixels(image: Message, depth: Message) -> bool:
    """A compressed image's size is not known here, and is checked later."""
    counts = {each.height * each.width for each in (image, depth) if hasattr(each, "height")}
    return bool(frame_of(depth)) and frame_of(image) == frame_of(depth) and len(counts - {0}) <= 1


def _of_type(bag: Bag, kind: str) -> list[str]:
    names = (name for name, topic in bag.topics.items() if topic.type == kind)
    return [name for name in names if not name.startswith(OUTPUT_PREFIX) and bag.first(name)]


def _refuse_livox(bag: Bag, names: Collection[str]) -> None:
    for name in names:
        if name in bag.topics and is_livox_type(bag.topics[name].type):
            raise InputError(f"{name} {LIVOX_CURE}")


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
    by_info = {
        _info_topic(bag, name): name for name in (*guessed, *recorded) if name not in is_depth
    }
    found = [
        name
        for beside, name in by_info.items()
        if (beside == info if info else re.search("rgb|colou?r", name.lower()))
        and not (name.startswith(OUTPUT_PREFIX) or is_named_depth(name))
    ]
    choices = wanted or (found if len(found) == 1 else [])
    return next((name for name in choices if bag.first(info or _info_topic(bag, name))), "")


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
    for name in filter(is_named_depth, is_depth):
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


def _only_choice(bag: Bag, stream: str, choices: list[str], *, needs_info: bool) -> str:
    # One image sent both raw and compressed counts once, and our own earlier output not at all.
    choices = [
        name
        for name in choices
        if not name.startswith(OUTPUT_PREFIX)
        and (name == without_transport(name) or without_transport(name) not in choices)
    ]
    calibrated = [name for name in choices if _is_info(bag, _info_topic(bag, name))]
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
    raise InputError(
        "The bag has no 16UC1, mono16 or 32FC1 depth images, no disparity and no cloud; record "
        f"one of them, or choose --{stream}-topic from {_listed(images)}."
    )


def _info_topic(bag: Bag, image_topic: str) -> str:
    if not image_topic:
        return ""
    beside = realsense.info_topic(bag, image_topic) or info_beside(image_topic)
    kind = bag.topics[image_topic].type if image_topic in bag.topics else ""
    is_left = (
        kind == DISPARITY and beside not in bag.topics and left_info(image_topic) in bag.topics
    )
    return left_info(image_topic) if is_left else beside


def _is_info(bag: Bag, topic: str) -> bool:
    return topic in bag.topics and (
        bag.topics[topic].type == CAMERA_INFO or realsense.is_text_info(bag, topic)
    )


def _listed(topics: list[str]) -> str:
    return ", ".join(sorted(topics)) or "(none)"
