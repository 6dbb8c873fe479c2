"""Turns settings into command-line options."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from edgesr_ros.settings import SPECS, Settings

Command = TypeVar("Command", bound=Callable[..., Any])


def setting_options(*names: str) -> Callable[[Command], Command]:
    """Adds an option for each named setting, or for all; the command takes them as keywords."""

    def decorate(command: Command) -> Command:
        for name in reversed(names or tuple(SPECS)):
            spec, default = SPECS[name], getattr(Settings, name)
            command = click.option(
                f"--{name.replace('_', '-')}",
                type=click.Choice(spec.choices) if spec.choices else type(default),
                default=default,
                show_default=default != "",
                help=spec.description,
            )(command)
        return command

    return decorate
