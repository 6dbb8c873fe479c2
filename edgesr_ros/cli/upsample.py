"""`edgesr upsample`."""

from collections import deque
from pathlib import Path
from threading import Event
from typing import Any

import click
import cv2

from edgesr_ros.cli.console import progress_bar
from edgesr_ros.cli.options import (
    RigCommand,
    chosen,
    given_files,
    overwrite_option,
    setting_options,
)
from edgesr_ros.errors import InputError
from edgesr_ros.files.images import encode_file
from edgesr_ros.files.output import abandoned_drafts, check_output, write_file
from edgesr_ros.settings import Settings
from edgesr_ros.signals import when_stopped

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command(cls=RigCommand)
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="COLOR DEPTH OUT")
@click.option("--edges", type=_FILE, help="Also write the edge map, as PNG.")
@click.option("--confidence", type=_FILE, help="Also write the confidence, as an 8-bit PNG.")
@click.option("--color-out", type=_FILE, help="Also write the colour that matches OUT, as PNG.")
@click.option("--camera", default="", help="A preset's settings: a name or a file.")
@overwrite_option
@setting_options(but=("voxel_size",))
def upsample(paths: tuple[Path, ...], overwrite: bool, **options: Any) -> None:
    """Upsample image files, or a TUM-layout FOLDER into another.

    OUT may be .png (16-bit), .tiff or .npy (float), or .ply (coloured points). Without a
    calibration, both images must show the same view and the depth keeps its unit.

    \b
      edgesr upsample color.jpg depth.png sharp.png
      edgesr upsample color.jpg depth.png points.ply --color-info color.yaml \\
          --depth-info depth.yaml --extrinsic 0.052 0 0 0 0 0 1
      edgesr upsample FOLDER OUT
    """
    from edgesr_ros.offline import tum
    from edgesr_ros.offline.upsampling import upsample_images, upsample_sequence

    if len(paths) != (2 if paths and paths[0].is_dir() else 3):
        raise click.UsageError("Give COLOR DEPTH OUT, or a TUM-layout FOLDER and OUT.")
    *inputs, out = paths
    unit: dict[str, Any] = {"depth_unit": tum.UNIT} if len(inputs) == 1 else {}
    settings = Settings(**unit | chosen(options)[0])
    files = given_files(settings, options["camera"])
    extras = {name: options[name] for name in ("edges", "confidence", "color_out") if options[name]}
    if len(inputs) == 1:
        if extras:
            raise click.UsageError("--edges, --confidence and --color-out are for single images.")
        pairs = tum.read_pairs(inputs[0], settings)
        sources = [*inputs, *files, *(entry.path for entry in pairs[0])]
        check_output(out, overwrite=overwrite, inputs=sources, marker="depth.txt")
        _mention_drafts(out)
        stop = Event()
        with when_stopped(stop.set), progress_bar() as bar:
            steps = upsample_sequence(inputs[0], pairs, out, settings, stop)
            cautions = deque(bar.track(steps, len(pairs)), maxlen=1)[0]
        _warn(cautions)
        click.echo(f"Wrote {len(pairs)} frames to {out}")
        return

    outputs = [out, *extras.values()]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("Two outputs have the same name; give each its own.")
    if any(path.suffix.lower() != ".png" for path in extras.values()):
        raise InputError("The edges, the confidence and the colour are PNG files; name them .png.")
    for path in outputs:
        check_output(path, overwrite=overwrite, inputs=[*inputs, *files])
        _mention_drafts(path)
    result, content, cautions = upsample_images(inputs[0], inputs[1], out.suffix.lower(), settings)
    confidence = cv2.convertScaleAbs(result.confidence, alpha=255)
    images = {"edges": result.edges, "confidence": confidence, "color_out": result.color}
    for name, path in extras.items():
        write_file(path, encode_file(images[name], ".png"))
    write_file(out, content)
    _warn(cautions)
    click.echo(f"Wrote {out}")


def _mention_drafts(out: Path) -> None:
    for draft in abandoned_drafts(out):
        click.echo(
            f"A run that was killed left its work in {draft}; take what you need, and delete "
            f"{draft.parent.name}.",
            err=True,
        )


def _warn(cautions: list[str]) -> None:
    for caution in dict.fromkeys(filter(None, cautions)):
        click.echo(f"Warning: {caution}", err=True)
