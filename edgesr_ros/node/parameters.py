"""The settings as node parameters."""

import traceback
from collections.abc import Callable, Mapping
from dataclasses import replace
from os.path import expanduser, isfile
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.exceptions import InvalidParameterValueException
from rclpy.node import Node
from rclpy.parameter import Parameter

from edgesr_ros.errors import InputError
from edgesr_ros.files.presets import FILE_SETTINGS
from edgesr_ros.settings import SPECS, Settings, parse_settings


def declare_settings(node: Node, defaults: Mapping[str, Any]) -> Settings:
    values = {}
    for name in SPECS:
        # An empty list has no type in ROS, so an absent extrinsic is empty text.
        default = defaults.get(name, getattr(Settings, name))
        default = "" if default == () else default
        try:
            values[name] = node.declare_parameter(name, default, _descriptor(name)).value
        except InvalidParameterValueException as error:
            raise InputError(f"Correct the parameter {name}: {error.args[0]}") from error
    # rclpy silently ignores an override with a mistyped name, and has no public list of overrides.
    for name in getattr(node, "_parameter_overrides", {}):
        if not node.has_parameter(name) and "." not in name:
            try:
                parse_settings({name: None})
            except InputError as error:
                node.get_logger().warning(str(error))
    # An empty list in a parameter file arrives as None.
    return _changed(Settings(), {name: v for name, v in values.items() if v is not None})


def watch_settings(
    node: Node, settings: Settings, apply: Callable[[Settings, set[str]], None]
) -> None:
    """Changes go to `apply`, which refuses one by raising.

    Its second argument names the file settings that were set. Those files must be reloaded even if
    the path is unchanged, as their content may be new.
    """

    def on_change(parameters: list[Parameter]) -> SetParametersResult:
        nonlocal settings
        changes = {p.name: p.value for p in parameters if p.name in SPECS}
        files = {name for name in FILE_SETTINGS if changes.get(name)}
        try:
            if (changed := _changed(settings, changes)) != settings or files:
                apply(changed, files)
                settings = changed
        except InputError as error:
            reason = str(error)
        except Exception as error:  # no value may end the node
            reason = f"{' with '.join(changes)} failed with {error!r}; please report this."
            node.get_logger().error(traceback.format_exc())
        else:
            return SetParametersResult(successful=True)
        node.get_logger().warning(f"Refused: {reason}")
        return SetParametersResult(successful=False, reason=reason)

    node.add_on_set_parameters_callback(on_change)


def _changed(settings: Settings, changes: dict[str, Any]) -> Settings:
    """Also refuses what would otherwise hang the node, or fail at every frame."""
    for name, value in changes.items():
        if value is None:  # rclpy would delete the parameter for good
            raise InputError(f"{name} cannot be unset; give a value, or empty text for none.")
    settings = replace(settings, **changes)
    # Reading a pipe could block for ever. Unlike pathlib, os.path never raises for an odd path.
    if (path := changes.get("weights")) and not isfile(expanduser(path)):  # noqa: PTH111, PTH113
        raise InputError(f"weights is {path!r}, which is not a file; check the path.")
    return settings


def as_parameters(values: Mapping[str, Any]) -> list[Parameter]:
    return [Parameter(name, value=value) for name, value in values.items()]


def _descriptor(name: str) -> ParameterDescriptor:
    spec = SPECS[name]
    # Dynamic typing lets `max_gap:=2` mean 2.0; `Settings` checks the types.
    descriptor = ParameterDescriptor(
        description=spec.description,
        additional_constraints=" | ".join(spec.choices),
        dynamic_typing=True,
    )
    if spec.limits:
        low, high = spec.limits
        if isinstance(getattr(Settings, name), int):
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor
