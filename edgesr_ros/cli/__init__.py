"""The `edgesr` command. Each subcommand imports its machinery late, so that help is quick."""

from typing import Any

import click

from edgesr_ros.cli import benchmark, demo, node, replay, train, upsample
from edgesr_ros.errors import InputError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="edgesr_ros")
def main() -> None:
    """Sharp depth at the colour camera's resolution."""


for _command in (
    demo.demo,
    upsample.upsample,
    replay.replay,
    node.node,
    node.sim,
    benchmark.benchmark,
    train.train,
):
    main.add_command(_command)
