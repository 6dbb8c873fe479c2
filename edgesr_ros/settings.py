"""Every setting, declared once for `Upsampler` keywords, CLI options and node parameters."""

import math
import os
from dataclasses import dataclass, field, fields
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
        "auto", "Where the network runs; auto prefers a GPU.", choices=("auto", "cpu", "cuda")
    )
    weights: str = _setting("", "A file made by `edgesr train`; empty for the shipped weights.")
    max_gap: float = _setting(
        1.5,
        "A pixel farther than this from every sample stays empty, in sample spacings.",
        limits=(0.5, 8.0),
    )
    output_scale: float = _setting(
        1.0, "The output's size as a share of the colour image's.", limits=(0.05, 1.0)
    )
    depth_unit: float = _setting(
        0.001, "Metres per count of integer depth input.", limits=(1e-6, 1.0)
    )

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = _checked(setting.name, getattr(self, setting.name), setting.default)
            object.__setattr__(self, setting.name, value)


SPECS: dict[str, Spec] = {setting.name: setting.metadata["spec"] for setting in fields(Settings)}


def _checked(name: str, value: Any, default: Any) -> Any:
    spec = SPECS[name]
    if spec.choices and value not in spec.choices:
        raise InputError(f"{name} is {value!r}; choose one of {', '.join(spec.choices)}.")
    if spec.limits:
        low, high = spec.limits
        if not (isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high):
            raise InputError(f"{name} is {value!r}; give a number from {low:g} to {high:g}.")
        return type(default)(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value
