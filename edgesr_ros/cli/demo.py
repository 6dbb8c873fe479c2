"""`edgesr demo`."""

from pathlib import Path
from typing import Any

import click

from edgesr_ros.cli.console import print_table
from edgesr_ros.cli.options import overwrite_option, setting_options
from edgesr_ros.errors import InputError
from edgesr_ros.files.images import encode_file
from edgesr_ros.files.output import check_output, write_file
from edgesr_ros.upsampler import Upsampler

OWN_PICTURE = Path("edgesr_demo.png")


@click.command()
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help=f".png or .jpg; .webp for a video.  [default: {OWN_PICTURE}, renewed on each run]",
)
@overwrite_option
@setting_options("method", "device", "precision", "threads", "weights")
def demo(out: Path | None, overwrite: bool, **settings: Any) -> None:
    """Run the whole pipeline on a real stereo pair, with a picture and scores."""
    from edgesr_ros.lab.animation import animation
    from edgesr_ros.lab.demo import run_demo

    picture_path = out or OWN_PICTURE
    if picture_path.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise InputError(f"{out} is no picture's name; end it in .png, .jpg or .webp.")
    check_output(picture_path, overwrite=overwrite or out is None)
    if picture_path.suffix.lower() == ".webp":
        write_file(picture_path, animation(Upsampler(**settings)))
    else:
        table, picture = run_demo(Upsampler(**settings))
        write_file(picture_path, encode_file(picture, picture_path.suffix))
        print_table(table)
    click.echo(f"Wrote {picture_path}")
