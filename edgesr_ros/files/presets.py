"""Camera presets: the topics of a driver and the settings that it needs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edgesr_ros.errors import InputError
from edgesr_ros.files.documents import read_yaml
from edgesr_ros.settings import parse_settings

FORMAT_VERSION = 1
# A preset's topics, and the node's inputs that they stand for.
TOPICS = {
    "color_topic": "color/image_raw",
    "depth_topic": "depth/image_raw",
    "color_info_topic": "color/camera_info",
    "depth_info_topic": "depth/camera_info",
}


@dataclass(frozen=True)
class Preset:
    topics: dict[str, str] = field(default_factory=dict)  # by the names in TOPICS
    settings: dict[str, Any] = field(default_factory=dict)


def config_folder() -> Path:
    """Beside the package in a checkout, and under the prefix's share/ once installed."""
    package = Path(__file__).resolve().parent.parent
    places = [package.parent / "config", *(p / "share/edgesr_ros/config" for p in package.parents)]
    return next(place for place in places if (place / "cameras").is_dir())


def read_preset(camera: str) -> Preset:
    """`camera` is a shipped preset's name or a file's path; empty for none."""
    if not camera:
        return Preset()
    shipped = {path.stem: path for path in sorted(config_folder().glob("cameras/*.yaml"))}
    path = shipped.get(camera, Path(camera).expanduser())
    if not path.is_file():
        raise InputError(f"There is no camera {camera!r}; give a file or {', '.join(shipped)}.")
    document = read_yaml(path)
    if str(document.pop("version", FORMAT_VERSION)) != str(FORMAT_VERSION):
        raise InputError(f"{path} is not of preset version {FORMAT_VERSION}; upgrade edgesr_ros.")
    document.pop("frame", None)  # for RViz, which only the launch file starts
    topics = {name: str(topic) for name in TOPICS if (topic := document.pop(name, None))}
    try:
        parse_settings(document)
    except InputError as error:
        raise InputError(f"In {path}: {error}") from error
    return Preset(topics, document)
