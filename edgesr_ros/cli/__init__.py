"""The `edgesr` command. Each subcommand imports its dependencies lazily, so that help is quick."""

from importlib import import_module
from typing import Any

import click

from edgesr_ros.core.runtime.progress import PROGRESS
from edgesr_ros.errors import InputError

# Each command's module. It is imported lazily, when click can already handle Ctrl-C.
_MODULES = {
    "benchmark": "benchmark",
    "calibrate": "calibrate",
    "compile": "compile",
    "demo": "demo",
    "node": "node",
    "replay": "replay",
    "sim": "node",
    "stages": "stages",
    "train": "train",
    "upsample": "upsample",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _MODULES.get(cmd_name)
        return getattr(import_module(f"{__name__}.{module}"), cmd_name) if module else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="edgesr_ros")
def main() -> None:
    """Sharp depth at the colour camera's resolution."""
    PROGRESS.show()
