"""Camera presets: the topics of a driver and the settings that it needs."""

from dataclasses import dataclass, field
from os.path import expanduser, isfile
from pathlib import Path
from typing import Any

from edgesr_ros.errors import InputError
from edgesr_ros.files.documents import read_yaml, split_camera
from edgesr_ros.settings import SPECS, Settings, parse_settings

FORMAT_VERSION = 1
# A preset's topics, and the node's inputs that they stand for.
TOPICS = {
    "color_topic": "color/image_raw",
    "depth_topic": "depth/image_raw",
    "color_info_topic": "color/camera_info",
    "depth_info_topic": "depth/camera_info",
}
FRAMES = ("frame", "base_frame", "optical_root")  # for RViz and SLAM; the launch files read them
CALIBRATED = "calibrated"  # `edgesr calibrate` sets it, and is then not advised again
FILE_SETTINGS = ("color_info", "depth_info", "weights", "mask")
_SWITCH_WORDS = {"yes": True, "on": True, "no": False, "off": False, "true": True, "false": False}


@dataclass(frozen=True)
class Preset:
    # By the names in TOPICS: alternatives, the preferred one first.
    topics: dict[str, tuple[str, ...]] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    frames: dict[str, Any] = field(default_factory=dict)  # by the names in FRAMES
    is_calibrated: bool = False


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
    # Unlike pathlib, os.path never raises for an odd path, such as the ~ of an unknown user.
    path = shipped.get(camera, Path(expanduser(camera)))  # noqa: PTH111
    if not isfile(path):  # noqa: PTH113
        raise InputError(f"There is no camera {camera!r}; give a file or {', '.join(shipped)}.")
    document = read_yaml(path)
    try:
        _check_version(document.pop("version", FORMAT_VERSION))
        is_calibrated = _switch(CALIBRATED, document.pop(CALIBRATED, False))
        topics = {n: _alternatives(n, topic) for n in TOPICS if (topic := document.pop(n, None))}
        settings = {n: _setting(n, value) for n, value in document.items() if n not in FRAMES}
        parse_settings(settings)
        settings |= {n: _located(settings[n], path) for n in FILE_SETTINGS if settings.get(n)}
    except InputError as error:
        raise InputError(f"In {path}: {error}") from error
    frames = {name: document[name] for name in FRAMES if name in document}
    return Preset(topics, settings, frames, is_calibrated)


def named_file(name: str) -> Path | None:
    """The file that one of the `FILE_SETTINGS` stands for, if there is one."""
    path = expanduser(split_camera(name)[0])  # noqa: PTH111
    return Path(path) if isfile(path) else None  # noqa: PTH113


def _located(name: str, preset: Path) -> str:
    """Looks for a relative path in the working folder, and then beside the preset."""
    beside = str(preset.parent / name)
    return beside if not named_file(name) and named_file(beside) else name


def _check_version(version: Any) -> None:
    try:
        number = float(str(version))
    except ValueError:
        number = 0
    if number > FORMAT_VERSION:
        raise InputError(f"version {version} is newer than {FORMAT_VERSION}; upgrade edgesr_ros.")
    if number != FORMAT_VERSION:
        raise InputError(f"version is {version!r}; write `version: {FORMAT_VERSION}`.")


def _alternatives(name: str, topic: Any) -> tuple[str, ...]:
    topics = tuple(topic) if isinstance(topic, list) else (topic,)
    if not all(isinstance(each, str) and each.strip() for each in topics):
        raise InputError(f"{name} is {topic!r}; give a topic, or a list with the best one first.")
    return tuple(each.strip() for each in topics)


def _switch(name: str, value: Any) -> bool:
    if (word := str(value).strip().lower()) not in _SWITCH_WORDS:
        raise InputError(f"{name} is {value!r}; give true or false.")
    return _SWITCH_WORDS[word]


def _setting(name: str, value: Any) -> Any:
    """ROS's parameter files, which users copy from, take yes and on for true."""
    spec, default = SPECS.get(name), getattr(Settings, str(name), None)
    if value is None and spec and default not in ("", ()):
        raise InputError(f"{name} has no value; give one, or delete the line for {default!r}.")
    is_switch = isinstance(default, bool) or (spec is not None and "true" in spec.choices)
    return (
        _SWITCH_WORDS.get(value.lower(), value) if is_switch and isinstance(value, str) else value
    )
