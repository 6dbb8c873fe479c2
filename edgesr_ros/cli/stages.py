"""`edgesr stages`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edgesr_ros.cli.options import (
    RigCommand,
    camera_options,
    chosen,
    given_files,
    overwrite_option,
    setting_options,
)
from edgesr_ros.errors import InputError
from edgesr_ros.files.output import check_output, write_file
from edgesr_ros.settings import Settings

if TYPE_CHECKING:
    from edgesr_ros.core.pipeline import Shot
    from edgesr_ros.messages.calibration import Frame


@click.command(cls=RigCommand)
@click.argument("source", metavar="BAG", type=click.Path(exists=True, path_type=Path))
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--frame", type=click.IntRange(0), default=0, help="Which one, counting from 0.")
@click.option(
    "--centre",
    type=(int, int),
    metavar="X Y",
    help="The output pixel to look at.  [default: where the edges are densest]",
)
@camera_options
@overwrite_option
@setting_options(but=("method", "device", "output_encoding", "max_rate", "voxel_size"))
def stages(
    source: Path,
    out: Path,
    frame: int,
    centre: tuple[int, int] | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Draw each stage of the fast method, on one frame of BAG, into the picture OUT.

    \b
      edgesr stages my_bag stages.jpg --frame 20 --centre 640 400
    """
    from edgesr_ros.bags.frames import FrameReader
    from edgesr_ros.bags.inputs import choose_inputs
    from edgesr_ros.bags.reader import open_bag
    from edgesr_ros.bags.storage import bag_parts
    from edgesr_ros.files.images import encode_file
    from edgesr_ros.report.document import as_jpeg
    from edgesr_ros.report.stages import stages_picture, trace_last

    suffix = out.suffix.lower()
    if suffix not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"{out} is no picture's name; end it in .png or .jpg.")
    values, topics = chosen(options)
    settings = replace(Settings(**values), method="fast", device="cpu")
    inputs = [*bag_parts(source), *given_files(settings, options["camera"])]
    check_output(out, overwrite=overwrite, inputs=inputs)
    with open_bag(source) as bag:
        reader = FrameReader(bag, choose_inputs(bag, settings, topics), settings, tuple(values))
        trace = trace_last(_shots_up_to(frame, reader.frames()), reader.settings)
    picture = stages_picture(trace, centre)
    write_file(out, encode_file(picture, suffix) if suffix == ".png" else as_jpeg(picture))
    click.echo(f"Wrote {out}")


def _shots_up_to(last: int, frames: Iterable["Frame"]) -> Iterator["Shot"]:
    from edgesr_ros.core.pipeline import Shot

    number = -1
    for number, frame in enumerate(frames):
        yield Shot(*frame.arguments)
        if number == last:
            return
    raise InputError(f"The bag has no frame {last}; give --frame from 0 to {number}.")
