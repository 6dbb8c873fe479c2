"""Every setting, declared once for `Upsampler` keywords, CLI options and node parameters."""

import math
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from numbers import Real
from typing import Any

from edgesr_ros.errors import InputError

_AUTO_SWITCH = ("auto", "true", "false")


@dataclass(frozen=True)
class Spec:
    """What the CLI's help and the node's parameter descriptors say of a setting."""

    description: str
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] | None = None  # with choices too, a value may be either


def _setting(default: Any, description: str, **allowed: Any) -> Any:
    return field(default=default, metadata={"spec": Spec(description, **allowed)})


@dataclass(frozen=True, kw_only=True)
class AlgorithmSettings:
    """How a colour image and a depth image become a result."""

    method: str = _setting("fast", "The upsampling method.", choices=("fast", "paper"))
    sensor: str = _setting(
        "tof",
        "How the samples arose: tof is any real depth camera; point and area are exact "
        "reductions of a clean map.",
        choices=("tof", "point", "area"),
    )
    device: str = _setting(
        "auto", "Where to compute; auto prefers a GPU.", choices=("auto", "cpu", "cuda")
    )
    precision: str = _setting(
        "auto",
        "The networks' numbers; auto takes the fewest bits that suit their weights.",
        choices=("auto", "int16", "float32"),
    )
    threads: int = _setting(
        0, "Caps the threads of torch, OpenCV and Numba; 0 leaves them be.", limits=(0, 1024)
    )
    weights: str = _setting(
        "", "A file made by `edgesr train`, for one network; empty for the shipped weights."
    )
    align: bool = _setting(
        True, "Moves the depth onto the colour's edges, by up to 2 degrees and 10 mm."
    )
    max_gap: float = _setting(
        1.5,
        "A pixel farther than this from every sample stays empty, in sample spacings.",
        limits=(0.5, 8.0),
    )
    history: float = _setting(
        1.0,
        "Seconds of earlier frames that may steady a stream's depth; 0 turns it off.",
        limits=(0.0, 10.0),
    )
    fill_holes: float = _setting(
        0.0,
        "The widest hole or shadow to fill, in sample spacings; 0 fills none.",
        limits=(0.0, 1000.0),
    )
    min_confidence: float = _setting(0.0, "Less confident pixels stay empty.", limits=(0.0, 1.0))
    edge_margin: int = _setting(
        0,
        "Pixels this close to a depth edge stay empty, even in a still frame.",
        limits=(0, 32),
    )
    min_depth: float = _setting(0.0, "Nearer pixels stay empty, in metres.", limits=(0.0, 1e6))
    max_depth: float = _setting(
        0.0, "Farther pixels stay empty, in metres; 0 for no limit.", limits=(0.0, 1e6)
    )
    mask: str = _setting(
        "", "An image like the rectified colour, white on the robot's own body, which stays empty."
    )
    voxel_size: float = _setting(
        0.02,
        "The obstacles are thinned to one point per cube of this side, in metres; 0 keeps all.",
        limits=(0.0, 10.0),
    )
    output_scale: float = _setting(
        1.0, "The output's size as a share of the colour image's.", limits=(0.05, 1.0)
    )
    depth_unit: float = _setting(
        0.001, "Metres per count of integer depth input.", limits=(1e-6, 1.0)
    )
    float_unit: float | str = _setting(
        "auto",
        "Metres per unit of float depth input; auto is metres, but refuses a frame that looks "
        "like millimetres.",
        choices=("auto",),
        limits=(1e-6, 1.0),
    )
    radial: bool = _setting(False, "The depth input is distance along each ray, not z.")

    def __post_init__(self) -> None:
        _check_fields(self)
        if 0 < self.max_depth <= self.min_depth:
            raise InputError(
                f"max_depth is {self.max_depth:g} and min_depth {self.min_depth:g}, which leaves "
                "nothing; raise max_depth, or set it to 0 for no limit."
            )


@dataclass(frozen=True, kw_only=True)
class RigSettings:
    """What takes the place of the calibration that comes with the images."""

    extrinsic: tuple[float, ...] = _setting(
        (),
        "x y z qx qy qz qw, in metres, mapping points in the depth frame into the colour frame; "
        "empty to use TF.",
    )
    nominal_extrinsic: tuple[float, ...] = _setting(
        (),
        "As extrinsic, but used only where TF gives the identity between two frames, as an "
        "uncalibrated driver does.",
    )
    color_info: str = _setting("", "A calibration file, in place of the colour info.")
    depth_info: str = _setting("", "A calibration file, in place of the depth info.")
    color_rectified: str = _setting(
        "auto", "Whether the colour is rectified; auto goes by its topic.", choices=_AUTO_SWITCH
    )
    depth_rectified: str = _setting(
        "auto", "Whether the depth is rectified; auto goes by its topic.", choices=_AUTO_SWITCH
    )

    def __post_init__(self) -> None:
        _check_fields(self)


@dataclass(frozen=True, kw_only=True)
class StreamSettings:
    """How two streams of messages are paired, and how the depth goes out."""

    output_encoding: str = _setting(
        "auto",
        "The depth output: 16UC1 millimetres or 32FC1 metres; auto follows the input.",
        choices=("auto", "16UC1", "32FC1"),
    )
    max_skew: float = _setting(
        -1.0,
        "The largest stamp difference in a pair, in seconds. Below 0, it is half the faster "
        "stream's frame period and at most 0.05.",
        limits=(-1.0, 10.0),
    )
    stamp_offset: float = _setting(
        0.0, "Seconds added to depth stamps before pairing.", limits=(-4e9, 4e9)
    )
    max_rate: float = _setting(
        0.0, "The most frames a second, by their stamps; 0 for no limit.", limits=(0.0, 1000.0)
    )
    enabled: bool = _setting(True, "False pauses the node.")

    def __post_init__(self) -> None:
        _check_fields(self)


@dataclass(frozen=True, kw_only=True)
class Settings(StreamSettings, RigSettings, AlgorithmSettings):
    """All of them side by side, as users give them."""

    def __post_init__(self) -> None:
        AlgorithmSettings.__post_init__(self)  # checks every field, and its own conflicts

    def part(self, kind: type) -> dict[str, Any]:
        """The values of one of the three kinds, as keywords."""
        return {setting.name: getattr(self, setting.name) for setting in fields(kind)}


SPECS: dict[str, Spec] = {setting.name: setting.metadata["spec"] for setting in fields(Settings)}


def parse_settings(values: dict[str, Any]) -> Settings:
    """As `Settings(**values)`, with a helpful error for a name that a user mistyped."""
    for name in values.keys() - SPECS.keys():
        known = get_close_matches(str(name), SPECS, 1) or SPECS
        raise InputError(f"There is no setting {name!r}; did you mean {' or '.join(known)}?")
    return Settings(**values)


def _check_fields(settings: Any) -> None:
    for setting in fields(settings):
        value = _checked(setting.name, getattr(settings, setting.name), setting.default)
        object.__setattr__(settings, setting.name, value)


def _checked(name: str, value: Any, default: Any) -> Any:
    spec = SPECS[name]
    if value is None:
        return default
    if isinstance(default, tuple):
        return _checked_pose(name, value)
    if spec.choices == _AUTO_SWITCH and isinstance(value, bool | str):
        value = str(value).lower()  # YAML and ROS read an unquoted true as a boolean
    if isinstance(value, str) and value in spec.choices:
        return value
    if spec.limits:
        return _checked_number(
            name, value, int if isinstance(default, int) else float, *spec.limits
        )
    if spec.choices:
        raise InputError(f"{name} is {value!r}; choose one of {', '.join(spec.choices)}.")
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(value, type(default)):
        raise InputError(
            f"{name} is {value!r}; give {'true or false' if isinstance(default, bool) else 'text'}."
        )
    return value


def _checked_number(name: str, value: Any, kind: type, low: float, high: float) -> Any:
    if isinstance(value, str):  # as when quoted, or as YAML 1.1 reads 1e-3
        with suppress(ValueError):
            value = float(value)
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high and kind(value) == value):
        wanted = " or ".join(
            [*SPECS[name].choices, "a whole number" if kind is int else "a number"]
        )
        raise InputError(f"{name} is {value!r}; give {wanted} from {low:g} to {high:g}.")
    return kind(value)


def _checked_pose(name: str, value: Any) -> tuple[float, ...]:
    cure = "give seven numbers with decimal points: x y z in metres, then a unit qx qy qz qw."
    try:
        parts = re.findall(r"[^\s,\[\]()]+", value) if isinstance(value, str) else value
        numbers = tuple(float(part) for part in parts)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is {value!r}; {cure}") from error
    is_pose = len(numbers) == 7 and math.isfinite(sum(numbers))
    if numbers and not (is_pose and abs(math.hypot(*numbers[3:]) - 1) < 0.02):
        raise InputError(f"{name} is {value!r}; {cure}")
    return numbers
