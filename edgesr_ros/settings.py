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


@dataclass(frozen=True)
class Spec:
    """What the CLI's help and the node's parameter descriptors say of a setting."""

    description: str
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] | None = None


def _setting(default: Any, description: str, **allowed: Any) -> Any:
    return field(default=default, metadata={"spec": Spec(description, **allowed)})


@dataclass(frozen=True, kw_only=True)
class Settings:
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
        "The network's numbers; auto takes 16 bits where the hardware is faster with them.",
        choices=("auto", "float32"),
    )
    threads: int = _setting(
        0, "Caps the threads of torch, OpenCV and Numba; 0 leaves them be.", limits=(0, 1024)
    )
    weights: str = _setting("", "A file made by `edgesr train`; empty for the shipped weights.")
    max_gap: float = _setting(
        1.5,
        "A pixel farther than this from every sample stays empty, in sample spacings.",
        limits=(0.5, 8.0),
    )
    min_confidence: float = _setting(0.0, "Less confident pixels stay empty.", limits=(0.0, 1.0))
    edge_margin: int = _setting(
        0,
        "Pixels this close to a depth edge stay empty; odometry drifts less with 2.",
        limits=(0, 32),
    )
    min_depth: float = _setting(0.0, "Nearer pixels stay empty, in metres.", limits=(0.0, 1e6))
    max_depth: float = _setting(
        0.0, "Farther pixels stay empty, in metres; 0 for no limit.", limits=(0.0, 1e6)
    )
    output_scale: float = _setting(
        1.0, "The output's size as a share of the colour image's.", limits=(0.05, 1.0)
    )
    depth_unit: float = _setting(
        0.001, "Metres per count of integer depth input.", limits=(1e-6, 1.0)
    )
    radial: bool = _setting(False, "The depth input is distance along each ray, not z.")

    # The rest turn messages or files into the arguments of an `Upsampler` call, and back.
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
    extrinsic: tuple[float, ...] = _setting(
        (),
        "x y z qx qy qz qw, in metres, mapping points in the depth frame into the colour frame; "
        "empty to use TF.",
    )
    color_info: str = _setting("", "A ROS calibration YAML file, in place of the colour info.")
    depth_info: str = _setting("", "A ROS calibration YAML file, in place of the depth info.")

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = _checked(setting.name, getattr(self, setting.name), setting.default)
            object.__setattr__(self, setting.name, value)
        if 0 < self.max_depth <= self.min_depth:
            raise InputError(
                f"max_depth is {self.max_depth:g} and min_depth {self.min_depth:g}, which leaves "
                "nothing; raise max_depth, or set it to 0 for no limit."
            )


SPECS: dict[str, Spec] = {setting.name: setting.metadata["spec"] for setting in fields(Settings)}


def parse_settings(values: dict[str, Any]) -> Settings:
    """As `Settings(**values)`, with a helpful error for a name that a user mistyped."""
    for name in values.keys() - SPECS.keys():
        known = get_close_matches(str(name), SPECS, 1) or SPECS
        raise InputError(f"There is no setting {name!r}; did you mean {' or '.join(known)}?")
    return Settings(**values)


def _checked(name: str, value: Any, default: Any) -> Any:
    spec = SPECS[name]
    if value is None:
        return default
    if name == "extrinsic":
        return _checked_extrinsic(value)
    if spec.limits:
        low, high = spec.limits
        if isinstance(value, str):  # as when quoted, or as YAML 1.1 reads 1e-3
            with suppress(ValueError):
                value = float(value)
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if not (is_number and low <= value <= high and type(default)(value) == value):
            kind = "whole number" if isinstance(default, int) else "number"
            raise InputError(f"{name} is {value!r}; give a {kind} from {low:g} to {high:g}.")
        return type(default)(value)
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if spec.choices and value not in spec.choices:
        raise InputError(f"{name} is {value!r}; choose one of {', '.join(spec.choices)}.")
    if not isinstance(value, type(default)):
        raise InputError(
            f"{name} is {value!r}; give {'true or false' if default is False else 'text'}."
        )
    return value


def _checked_extrinsic(value: Any) -> tuple[float, ...]:
    cure = "give seven numbers with decimal points: x y z in metres, then a unit qx qy qz qw."
    try:
        parts = re.findall(r"[^\s,\[\]()]+", value) if isinstance(value, str) else value
        numbers = tuple(float(part) for part in parts)
    except (TypeError, ValueError) as error:
        raise InputError(f"extrinsic is {value!r}; {cure}") from error
    is_pose = len(numbers) == 7 and math.isfinite(sum(numbers))
    if numbers and not (is_pose and abs(math.hypot(*numbers[3:]) - 1) < 0.02):
        raise InputError(f"extrinsic is {value!r}; {cure}")
    return numbers
