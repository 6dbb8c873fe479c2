"""`edgesr replay`."""

import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from threading import Event
from typing import TYPE_CHECKING, Any

import click

from edgesr_ros.cli.console import print_table, progress_bar
from edgesr_ros.cli.options import (
    RigCommand,
    camera_options,
    chosen,
    given_files,
    overwrite_option,
    report_option,
    setting_options,
)
from edgesr_ros.errors import InputError
from edgesr_ros.files.output import abandoned_drafts, check_output
from edgesr_ros.files.presets import read_preset
from edgesr_ros.settings import Settings
from edgesr_ros.signals import interrupt_when_stopped, when_stopped

if TYPE_CHECKING:
    from edgesr_ros.bags.replay import Replay
    from edgesr_ros.report.recording import RecordingLog


@click.command(cls=RigCommand)
@click.argument("source", metavar="IN", type=click.Path(exists=True, path_type=Path))
@click.argument("out", type=click.Path(path_type=Path))
@camera_options
@click.option("--ground-truth", metavar="TOPIC", help="Score against this depth, in mm or m.")
@click.option("--points", is_flag=True, help="Also write /edgesr/points.")
@click.option(
    "--obstacles", is_flag=True, help="Also write /edgesr/obstacles and /edgesr/clearing."
)
@click.option("--compress", is_flag=True, help="Compress OUT with zstd, without loss.")
@click.option(
    "--output-only", is_flag=True, help="Leave out IN's topics, except /tf and /tf_static."
)
@report_option
@overwrite_option
@setting_options()
def replay(
    source: Path,
    out: Path,
    ground_truth: str | None,
    points: bool,
    obstacles: bool,
    compress: bool,
    output_only: bool,
    report: Path | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Upsample every frame of the bag IN into the ROS 2 bag OUT. ROS is not needed.

    \b
      edgesr replay kinect_bag sharp_bag
      edgesr replay recording.mcap sharp_bag --camera realsense --report report
    """
    stop = Event()
    # A signal takes effect after the current frame, so that the bag stays readable.
    with when_stopped(stop.set):
        from edgesr_ros.bags.inputs import choose_inputs
        from edgesr_ros.bags.reader import open_bag
        from edgesr_ros.bags.replay import Replay
        from edgesr_ros.report.recording import RecordingLog

        start = time.perf_counter()
        values, topics = chosen(options)
        settings = Settings(**values)
        _check_outputs(source, given_files(settings, options["camera"]), out, report, overwrite)
        with ExitStack() as stack:
            # Unpacking a bag may take minutes, and there is nothing to keep yet.
            with interrupt_when_stopped():
                if stop.is_set():
                    raise InputError("Interrupted.")
                bag = stack.enter_context(open_bag(source))
            inputs = choose_inputs(bag, settings, topics | {"ground_truth": ground_truth or ""})
            job = Replay(
                bag, inputs, settings, points, tuple(values), stop, obstacles, compress, output_only
            )
            log = RecordingLog(
                job.reader.settings,
                with_pictures=report is not None,
                is_calibrated=read_preset(options["camera"]).is_calibrated
                and not options["extrinsic"],
            )
            _run(job, out, log)

    colors, depths = (stream.count for stream in job.reader.pairing.streams)
    unused = job.reader.pairing.unused
    guide = f"{colors} colour images on {inputs.images[0]} and " if inputs.images[0] else ""
    view = "" if guide else ", in the sensor's own view, as the bag has no colour camera"
    click.echo(
        f"Wrote {job.written} frames to {out}, from {guide}{depths} depth images on "
        f"{inputs.images[1]}{view}.\n"
        f"Without a partner: {unused[0]} colour, {unused[1]} depth.\n"
        f"Upsampling took {median(log.times):.1f} ms a frame on "
        f"{job.upsampler.device}; everything took {time.perf_counter() - start:.1f} s.\n"
        f"{log.corrections.summary()}"
    )
    for complaint in log.corrections.complaints():
        click.echo(complaint, err=True)
    try:
        _present(log, source, report, ground_truth, settings.method)
    except (InputError, OSError):
        if job.left_out:  # their names would bury the error
            click.echo(f"Topics not carried over: {len(job.left_out)}.", err=True)
        raise
    for reason in sorted(set(job.left_out.values())):
        names = sorted(topic for topic, why in job.left_out.items() if why == reason)
        click.echo(f"Not carried over, as {reason}: {', '.join(names)}", err=True)


def _check_outputs(
    source: Path, files: list[Path], out: Path, report: Path | None, overwrite: bool
) -> None:
    from edgesr_ros.bags.storage import METADATA, bag_parts

    inputs = [*bag_parts(source), *files]
    check_output(out, overwrite=overwrite, inputs=inputs, marker=METADATA)
    for page in (report / "report.html", report / "report.json") if report else ():
        check_output(page, overwrite=overwrite, inputs=filter(Path.is_file, inputs))
        if out.resolve().is_relative_to(page.resolve()):
            raise InputError(f"The report would replace {out}; choose another name.")
    for draft in abandoned_drafts(out):
        click.echo(
            f"A replay that was killed left its frames in {draft}; replay or reindex that bag, or "
            f"delete {draft.parent.name}.",
            err=True,
        )


def _run(job: "Replay", out: Path, log: "RecordingLog") -> None:
    from edgesr_ros.bags.reader import Record
    from edgesr_ros.bags.replay import Upsampled

    def watch(item: Record | Upsampled) -> None:
        if isinstance(item, Upsampled):
            log.add(item.frame, item.result, item.seconds)
        else:
            bar.advance(row)

    try:
        with progress_bar() as bar:
            row = bar.add_task("messages", total=job.bag.message_count)
            job.run(out, watch)
    finally:
        for warning in job.warnings():
            click.echo(warning, err=True)


def _present(
    log: "RecordingLog", source: Path, report: Path | None, ground_truth: str | None, method: str
) -> None:
    from edgesr_ros.report.document import Table

    if report:
        findings, verdict = log.report(f"Replay of {source.name}")
        findings.save(report)
        click.echo("\n".join([verdict.headline, *verdict.next_steps]))
        click.echo(f"Wrote {report / 'report.html'}")
    if ground_truth:
        if not log.scores():
            raise InputError(
                f"Nothing on {ground_truth} is stamped like a colour image, "
                f"so there are no scores; stamp it so."
            )
        print_table(Table(f"Against {ground_truth}", {method: log.scores()}))
