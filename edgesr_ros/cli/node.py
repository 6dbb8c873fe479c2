"""`edgesr node` and `edgesr sim`."""

from typing import Any

import click

from edgesr_ros.cli.options import RigCommand, camera_options, chosen, setting_options
from edgesr_ros.files.presets import TOPICS
from edgesr_ros.settings import Settings


class RosCommand(RigCommand):
    """Keeps everything from --ros-args on for ROS."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        start = args.index("--ros-args") if "--ros-args" in args else len(args)
        ctx.meta["ros_args"] = args[start:]
        return super().parse_args(ctx, args[:start])


@click.command(cls=RosCommand)
@camera_options
@setting_options()
@click.pass_context
def node(context: click.Context, /, **options: Any) -> None:
    """Run the node, as `ros2 run edgesr_ros upsample_node` does.

    \b
      edgesr node --camera kinect_v2 --output-scale 0.5
      edgesr node --ros-args -r color/image_raw:=/rgb/image_raw -p max_gap:=2.0
    """
    from edgesr_ros.node.process import run_upsample_node

    values, topics = chosen(options)
    settings = Settings(**values)
    rules = [word for name, topic in topics.items() for word in ("-r", f"{TOPICS[name]}:={topic}")]
    # The first matching rule wins, so the user's own come first.
    arguments = ["edgesr", *context.meta["ros_args"], "--ros-args", *rules]
    # A preset only gives defaults, which ROS parameters override; typed options override both.
    defaults = {name: getattr(settings, name) for name in values}
    typed = chosen(options | {"camera": ""})[0]
    run_upsample_node(arguments, defaults, {name: defaults[name] for name in typed})


@click.command(cls=RosCommand)
@click.option(
    "--size", type=click.IntRange(64, 4096), nargs=2, default=(640, 480), show_default=True
)
@click.option("--rate", type=click.FloatRange(0.1, 120), default=15, show_default=True, help="Hz.")
@click.pass_context
def sim(context: click.Context, size: tuple[int, int], rate: float) -> None:
    """Publish a simulated ToF rig, for `edgesr node --camera sim`."""
    from edgesr_ros.node.process import spin

    def create() -> Any:
        from edgesr_ros.node.sim_camera import SimCamera

        return SimCamera(*size, rate)

    spin(create, ["edgesr", *context.meta["ros_args"]])
