"""`edgesr replay`."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from threading import Event
from typing import Any

import click

from edgesr_ros.cli.console import print_table, progress_bar
from edgesr_ros.cli.options import (
    RigCommand,
    camera_options,
    check_report,
    chosen,
    overwrite_option,
    report_option,
    setting_options,
)
from edgesr_ros.errors import InputError
from edgesr_ros.files.output import check_output
from edgesr_ros.settings import Settings


@click.command(cls=RigCommand)
@click.argument("source", metavar="IN", type=click.Path(exists=True, path_type=Path))
@click.argument("out", type=click.Path(path_type=Path))
@camera_options
@click.option("--ground-truth", metavar="TOPIC", help="Score against this depth, in mm or m.")
@click.option("--points", is_flag=True, help="Also write /edgesr/points.")
@report_option
@overwrite_option
@setting_options()
def replay(
    source: Path,
    out: Path,
    ground_truth: str | None,
    points: bool,
    report: Path | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Upsample every frame of the bag IN into the ROS 2 bag OUT. ROS is not needed.

    \b
      edgesr replay kinect_bag sharp_bag
      edgesr replay recording.mcap sharp_bag --camera realsense --report report
    """
    from edgesr_ros.bags.inputs import choose_inputs
    from edgesr_ros.bags.reader import Record, open_bag
    from edgesr_ros.bags.replay import Replay, Upsampled
    from edgesr_ros.evaluation.recording import RecordingLog
    from edgesr_ros.evaluation.report import Table

    start = time.perf_counter()
    values, topics = chosen(options)
    settings = Settings(**values)
    check_output(out, overwrite=overwrite, inputs=[source], marker="metadata.yaml")
    check_report(report, overwrite)
    with open_bag(source) as bag, progress_bar() as bar:
        inputs = choose_inputs(bag, settings, topics | {"ground_truth": ground_truth or ""})
        job = Replay(bag, inputs, settings, points)
        log = RecordingLog(job.reader.settings, with_pictures=report is not None)
        row = bar.add_task("messages", total=bag.message_count)

        def watch(item: Record | Upsampled) -> None:
            if isinstance(item, Upsampled):
                log.add(item.frame, item.result, item.seconds)
            else:
                bar.advance(row)

        with _stopping(job.stop):
            job.run(out, watch)

    for reason in sorted(set(job.left_out.values())):
        names = sorted(topic for topic, why in job.left_out.items() if why == reason)
        click.echo(f"Not carried over, as {reason}: {', '.join(names)}", err=True)
    if suspicion := job.reader.pairing.suspicion():
        click.echo(suspicion, err=True)
    colors, depths = (stream.count for stream in job.reader.pairing.streams)
    click.echo(
        f"Wrote {job.written} frames to {out}, from {colors} colour images on {inputs.images[0]} "
        f"and {depths} depth images on {inputs.images[1]}.\n"
        f"Without a partner: {colors - job.written} colour, {depths - job.written} depth.\n"
        f"Upsampling took {median(frame['time ms'] for frame in log.frames):.1f} ms a frame on "
        f"{job.upsampler.device}; everything took {time.perf_counter() - start:.1f} s."
    )
    if report:
        log.report(f"Replay of {source.name}").save(report)
        click.echo(f"Wrote {report / 'report.html'}")
    if ground_truth:
        if not log.scores():
            raise InputError(
                f"Nothing on {ground_truth} is stamped like a colour image, "
                f"so there are no scores; stamp it so."
            )
        print_table(Table(f"Against {ground_truth}", {settings.method: log.scores()}))


@contextmanager
def _stopping(stop: Event) -> Iterator[None]:
    """Ctrl-C waits for the frame in hand, so that the bag stays readable."""
    numbers = signal.SIGINT, signal.SIGTERM
    before = [signal.signal(number, lambda *_: stop.set()) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
