"""`edgesr node` and `edgesr sim`."""

import re
from functools import partial
from typing import Any

import click

from edgesr_ros.cli.options import RigCommand, camera_options, chosen, setting_options
from edgesr_ros.files.presets import TOPICS
from edgesr_ros.node.process import require_ros, spin
from edgesr_ros.settings import SPECS, Settings
from edgesr_ros.signals import exit_when_stopped


class RosCommand(RigCommand):
    """Keeps everything from --ros-args on for ROS, and stops quietly at a signal."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        start = args.index("--ros-args") if "--ros-args" in args else len(args)
        ctx.meta["ros_args"] = args[start:]
        return super().parse_args(ctx, args[:start])

    def invoke(self, ctx: click.Context) -> Any:
        with exit_when_stopped():
            return super().invoke(ctx)


@click.command(cls=RosCommand)
@camera_options
@setting_options(*SPECS)
@click.pass_context
def node(context: click.Context, /, **options: Any) -> None:
    """Run the node, as `ros2 run edgesr_ros upsample_node` does.

    \b
      edgesr node --camera kinect_v2 --output-scale 0.5
      edgesr node --ros-args -r color/image_raw:=/rgb/image_raw -p max_gap:=2.0
    """
    values, topics = chosen(options)
    settings = Settings(**values)
    arguments = ["edgesr", *context.meta["ros_args"]]
    choices = {
        TOPICS[name]: alternatives
        for name, alternatives in topics.items()
        if not _is_remapped(TOPICS[name], arguments)  # the user's own rule wins
    }
    # A preset gives defaults, which ROS parameters override; command-line options override both.
    defaults = {name: getattr(settings, name) for name in values}
    typed = chosen(options | {"camera": ""})[0]
    overrides = {name: defaults[name] for name in typed}
    require_ros()
    from edgesr_ros.node.upsample_node import UpsampleNode

    spin(partial(UpsampleNode, defaults, overrides, choices), arguments)


@click.command(cls=RosCommand)
@click.option(
    "--size", type=click.IntRange(64, 4096), nargs=2, default=(640, 480), show_default=True
)
@click.option("--rate", type=click.FloatRange(0.1, 120), default=15, show_default=True, help="Hz.")
@click.pass_context
def sim(context: click.Context, size: tuple[int, int], rate: float) -> None:
    """Publish a simulated ToF rig, for `edgesr node --camera sim`."""
    require_ros()
    from edgesr_ros.lab.sim_camera import SimCamera

    spin(partial(SimCamera, *size, rate), ["edgesr", *context.meta["ros_args"]])


def _is_remapped(topic: str, arguments: list[str]) -> bool:
    return any(re.search(f"(^|[:/]){topic}:=", argument) for argument in arguments)
