"""`edgesr upsample`."""

from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

import click

from edgesr_ros.cli.console import progress_bar
from edgesr_ros.cli.options import (
    RigCommand,
    chosen,
    given_files,
    overwrite_option,
    setting_options,
)
from edgesr_ros.errors import InputError
from edgesr_ros.files.output import abandoned_drafts, check_output, write_file
from edgesr_ros.settings import Settings
from edgesr_ros.signals import when_stopped

_PATH = click.Path(path_type=Path)


@click.command(cls=RigCommand)
@click.argument("paths", nargs=-1, type=_PATH, metavar="COLOR DEPTH OUT")
@click.option("--edges", type=_PATH, help="Also write the edge map, as PNG.")
@click.option("--confidence", type=_PATH, help="Also write the confidence, as an 8-bit PNG.")
@click.option("--color-out", type=_PATH, help="Also write the colour that matches OUT, as PNG.")
@click.option("--camera", default="", help="A preset's settings: a name or a file.")
@overwrite_option
@setting_options(but=("voxel_size",))
def upsample(paths: tuple[Path, ...], overwrite: bool, **options: Any) -> None:
    """Upsample two image files, two folders whose names match, or a TUM-layout FOLDER.

    OUT may be .png (16-bit), .tiff or .npy (float), or .ply (coloured points). Without a
    calibration, both images must show the same view and the depth keeps its unit. For folders,
    every output is a folder, and the same command goes on where a run was stopped.

    \b
      edgesr upsample color.jpg depth.png sharp.png
      edgesr upsample color.jpg depth.png points.ply --color-info color.yaml \\
          --depth-info depth.yaml --extrinsic 0.052 0 0 0 0 0 1
      edgesr upsample rgb depth sharp --confidence confidence
      edgesr upsample FOLDER OUT
    """
    from edgesr_ros.offline import tum

    is_folder = [path.is_dir() for path in paths[:-1]]
    if is_folder not in ([False, False], [True, True], [True]):
        raise click.UsageError(
            "Give COLOR DEPTH OUT, as two files or two folders; or a TUM-layout FOLDER and OUT."
        )
    *inputs, out = paths
    unit: dict[str, Any] = {"depth_unit": tum.UNIT} if len(inputs) == 1 else {}
    settings = Settings(**unit | chosen(options)[0])
    files = given_files(settings, options["camera"])
    extras = {name: options[name] for name in ("edges", "confidence", "color_out") if options[name]}
    if len({path.resolve() for path in (out, *extras.values())}) <= len(extras):
        raise InputError("Two outputs have the same name; give each its own.")
    (_folders if all(is_folder) else _files)(inputs, out, extras, settings, files, overwrite)


def _files(
    inputs: list[Path],
    out: Path,
    extras: dict[str, Path],
    settings: Settings,
    files: list[Path],
    overwrite: bool,
) -> None:
    from edgesr_ros.offline.upsampling import FileUpsampler, extra_image

    if any(path.suffix.lower() != ".png" for path in extras.values()):
        raise InputError("The edges, the confidence and the colour are PNG files; name them .png.")
    for path in out, *extras.values():
        check_output(path, overwrite=overwrite, inputs=[*inputs, *files])
        _mention_drafts(path)
    color, depth = inputs
    result, content, cautions = FileUpsampler(settings).upsample(color, depth, out.suffix.lower())
    for name, path in extras.items():
        write_file(path, extra_image(name, result))
    write_file(out, content)
    _warn(cautions)
    click.echo(f"Wrote {out}")


def _folders(
    inputs: list[Path],
    out: Path,
    extras: dict[str, Path],
    settings: Settings,
    files: list[Path],
    overwrite: bool,
) -> None:
    from edgesr_ros.offline.folders import FolderJob, PlainJob, TumJob, run_job, run_record
    from edgesr_ros.offline.matching import match_names

    job: FolderJob
    if len(inputs) == 1:
        job, unmatched = TumJob(inputs[0], settings), ""
    else:
        pairs, unmatched = match_names(*inputs)
        job = PlainJob(pairs, settings)
    # One file of each folder that the images really lie in, which links may make another.
    homes = {path.resolve().parent: path for pair in job.pairs for path in pair[1:]}
    sources = [*inputs, *files, *homes.values()]
    planned = {out / job.depth_file(n) for n in range(len(job.pairs))}
    own_folders = {path.parent for path in planned} | ({out / "rgb"} if len(inputs) == 1 else set())
    planned |= {path / f"{pair.name}.png" for path in extras.values() for pair in job.pairs}
    for path in out, *extras.values():
        if path.suffix.lower() == ".png":
            raise InputError(f"{path} is to be a folder, as the input is; name it without .png.")
        others = [*own_folders, *(x for x in extras.values() if x != path)]
        if path != out and any(x.resolve().is_relative_to(path.resolve()) for x in others):
            raise InputError(f"{path} would hold another output; give each a folder of its own.")
        marker = "depth.txt" if path == out and len(inputs) == 1 else _earlier_output(path, planned)
        check_output(path, overwrite=overwrite, inputs=sources, marker=marker)
    stop = Event()
    with when_stopped(stop.set), progress_bar() as bar:
        advance = partial(bar.advance, bar.add_task("frames", total=len(job.pairs)))
        earlier = run_job(job, out, extras, run_record(inputs, settings, files), stop, advance)
    _warn([unmatched, *job.cautions()])
    resumed = f", of which an earlier run had finished {earlier}" if earlier else ""
    click.echo(f"Wrote {len(job.pairs)} frames to {out}{resumed}")


def _earlier_output(folder: Path, planned: set[Path]) -> str | None:
    """One of its files, if it holds none but those that are to be written again."""
    found = set(filter(Path.is_file, folder.rglob("*")))
    return str(min(found).relative_to(folder)) if found and found <= planned else None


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
