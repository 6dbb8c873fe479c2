"""`edgesr calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edgesr_ros.cli.console import progress_bar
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
from edgesr_ros.files.presets import read_preset
from edgesr_ros.settings import Settings

if TYPE_CHECKING:
    from edgesr_ros.extrinsics.estimate import Estimate

_SETTINGS = (
    *("depth_unit", "float_unit", "radial", "extrinsic", "color_info", "depth_info"),
    *("color_rectified", "depth_rectified", "max_skew", "stamp_offset", "threads"),
)


@click.command(cls=RigCommand)
@click.argument("source", metavar="BAG", type=click.Path(exists=True, path_type=Path))
@click.argument("out", metavar="OUT.yaml", type=click.Path(dir_okay=False, path_type=Path))
@camera_options
@overwrite_option
@setting_options(*_SETTINGS)
def calibrate(source: Path, out: Path, overwrite: bool, **options: Any) -> None:
    """Find the transform between the cameras, from a recording of an ordinary room.

    If the camera moves, the offset between the two clocks is found too. OUT.yaml is a preset for
    --camera and camera:=, and OUT.png shows the depth's edges before and after.

    \b
      edgesr calibrate room_bag my_camera.yaml
      edgesr calibrate room_bag my_camera.yaml --camera kinect_v2
    """
    from edgesr_ros.bags.frames import with_recorded_unit
    from edgesr_ros.bags.inputs import choose_inputs
    from edgesr_ros.bags.reader import open_bag
    from edgesr_ros.bags.storage import bag_parts
    from edgesr_ros.extrinsics.estimate import Calibrator
    from edgesr_ros.extrinsics.results import before_and_after, preset_text
    from edgesr_ros.files.images import encode_file

    if out.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{out} is no preset's name; end it in .yaml.")
    values, topics = chosen(options)
    settings, picture = Settings(**values), out.with_suffix(".png")
    files = given_files(settings)  # without the preset: OUT extends it, so may replace it
    sources = [*filter(Path.is_file, (*bag_parts(source), *source.glob("*"), *files))]
    for path in out, picture:
        check_output(path, overwrite=overwrite, inputs=sources)

    with open_bag(source) as bag, progress_bar() as bar:
        row, told = bar.add_task("", total=100), set()

        def show(activity: str, share: float) -> None:
            bar.update(row, description=activity, completed=round(100 * share))
            if bar.disable and activity not in told:
                told.add(activity)
                click.echo(f"{activity.capitalize()}...", err=True)

        inputs = choose_inputs(bag, settings, topics)
        settings = with_recorded_unit(bag, inputs, settings, values)
        estimate = Calibrator(bag, inputs, tuple(values), show).estimate(settings)
    image = before_and_after(estimate, settings)
    frames = {name: str(f) for name, f in read_preset(options["camera"]).frames.items() if f}
    kept = frames | topics | {name: getattr(settings, name) for name in values}
    text = preset_text(estimate, inputs, kept)
    write_file(picture, encode_file(image, ".png"))
    write_file(out, text)
    click.echo(f"{_findings(estimate)}\nWrote {out} and {picture}. Use it as --camera or camera:=.")


def _findings(estimate: "Estimate") -> str:
    (degrees, metres), (degrees_error, mm_error, ms_error) = estimate.change, estimate.errors
    offset = "The camera's motion does not tell the stamp offset; turn it to and fro for that."
    if estimate.stamp_offset is not None:
        offset = f"stamp_offset: {1000 * estimate.stamp_offset:.1f} ± {ms_error} ms"
    return (
        f"From {estimate.start} and {estimate.frames} frames, the transform changed by "
        f"{degrees:.2f} ± {degrees_error} degrees and {1000 * metres:.1f} ± {mm_error} mm.\n"
        f"extrinsic: {' '.join(f'{number:.5f}' for number in estimate.extrinsic)}\n{offset}"
    )
