"""The settings as node parameters."""

from collections.abc import Callable
from dataclasses import replace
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
from edgesr_ros.settings import SPECS, Settings, parse_settings


def declare_settings(
    node: Node, defaults: dict[str, Any], apply: Callable[[Settings], None]
) -> Settings:
    """Later changes go to `apply`, which refuses one by raising InputError."""
    values = {}
    for name in SPECS:
        # An empty list has no type in ROS, so an absent extrinsic is empty text.
        default = defaults.get(name, getattr(Settings, name))
        default = "" if default == () else default
        try:
            values[name] = node.declare_parameter(name, default, _descriptor(name)).value
        except InvalidParameterValueException as error:
            raise InputError(f"Correct the parameter {name}: {error.args[0]}") from error
    settings = parse_settings(values)
    # rclpy ignores a mistyped name without a word, and has no public list of them.
    for name in getattr(node, "_parameter_overrides", {}):
        if not node.has_parameter(name) and "." not in name:
            try:
                parse_settings({name: None})
            except InputError as error:
                node.get_logger().warning(str(error))

    def on_change(parameters: list[Parameter]) -> SetParametersResult:
        nonlocal settings
        changes = {p.name: p.value for p in parameters if p.name in SPECS}
        try:
            if (changed := replace(settings, **changes)) != settings:
                apply(changed)
                settings = changed
        except InputError as error:
            node.get_logger().warning(f"Refused: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(on_change)
    return settings


def as_parameters(values: dict[str, Any]) -> list[Parameter]:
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
