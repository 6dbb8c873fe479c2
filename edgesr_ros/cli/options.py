"""Options that several commands share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from edgesr_ros.files.output import check_output
from edgesr_ros.files.presets import FILE_SETTINGS, TOPICS, named_file, read_preset
from edgesr_ros.settings import SPECS, Settings

Command = TypeVar("Command", bound=Callable[..., Any])
_OFFLINE = [name for name in SPECS if name != "enabled"]  # only a node can pause

overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace the output if it exists."
)
report_option = click.option(
    "--report",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write report.html and report.json into this folder.",
)


def check_report(folder: Path | None, overwrite: bool) -> None:
    for name in ("report.html", "report.json") if folder else ():
        check_output(Path(folder or "", name), overwrite=overwrite)


def setting_options(*names: str, but: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Adds an option for each named setting, or for all; the command takes them as keywords."""

    def decorate(command: Command) -> Command:
        for name in reversed([name for name in names or _OFFLINE if name not in but]):
            spec, default, flag = SPECS[name], getattr(Settings, name), name.replace("_", "-")
            if isinstance(default, bool):
                switch = f"--{flag}/--no-{flag}"
                option = click.option(switch, default=default, help=spec.description)
            else:
                default = "" if default == () else default
                is_choice = spec.choices and not spec.limits
                option = click.option(
                    f"--{flag}",
                    type=click.Choice(spec.choices) if is_choice else type(default),
                    default=default,
                    show_default=default != "",
                    help=spec.description,
                )
            command = option(command)
        return command

    return decorate


def camera_options(command: Command) -> Command:
    for name in reversed(TOPICS):
        where = "beside the images" if "info" in name else "the preset's, or the only one that fits"
        option = click.option(f"--{name.replace('_', '-')}", help=f"By default {where}.")
        command = option(command)
    presets = "A preset's topics and settings: a file, or a name such as kinect_v2 or realsense."
    return click.option("--camera", default="", help=presets)(command)


def chosen(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings and the topics that the user chose, directly or else through a preset.

    Each topic is a tuple of alternatives, the preferred one first.
    """
    context, preset = click.get_current_context(), read_preset(options.get("camera", ""))
    typed = {
        name: value
        for name, value in options.items()
        if context.get_parameter_source(name) is not ParameterSource.DEFAULT
    }
    return (
        preset.settings | {name: value for name, value in typed.items() if name in SPECS},
        preset.topics | {name: (typed[name],) for name in TOPICS if typed.get(name)},
    )


def given_files(settings: Settings, camera: str = "") -> list[Path]:
    """The files named by the settings and the preset, which no output may overwrite."""
    names = camera, *(getattr(settings, name) for name in FILE_SETTINGS)
    return [file for name in names if (file := named_file(name))]


class RigCommand(click.Command):
    """Lets a pose take its seven numbers unquoted, negative ones too."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for option in {"--extrinsic", "--nominal-extrinsic"} & set(args):
            first = args.index(option) + 1
            numbers = args[first : first + 7]
            if len(numbers) == 7 and all(re.fullmatch(r"\[?[-+\d.eE]+[,\]]?", n) for n in numbers):
                args = [*args[:first], " ".join(numbers), *args[first + 7 :]]
        return super().parse_args(ctx, args)
