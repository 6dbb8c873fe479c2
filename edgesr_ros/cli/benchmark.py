"""`edgesr benchmark`."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import click

from edgesr_ros.cli.console import print_table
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
from edgesr_ros.settings import SPECS, Settings

STANDARD_DATA = {
    "point": ("middlebury/test", "sintel"),
    "area": ("middlebury/test",),
    "rig": ("bags/tof_vga", "bags/tof_1280"),
    "real": ("real/stereo",),
    "flat": ("real/flat",),
    "lidar": ("lidar/kitti_completion", "lidar/kitti_object", "lidar/opencalib"),
    "multizone": ("middlebury/test",),
    "safety": (),
    "verdict": (),
    "alignment": ("middlebury/test", "sequences/tum_fr1_xyz", "sequences/hololens"),
    "speed": ("real/flat/stools", "real/flat/tape", "bags/tof_vga", "bags/kinect_v2"),
    "slam": ("sequences/tum_fr1_xyz", "sequences/icl_living_room_2", "sequences/hololens"),
    "map": ("sequences/d435_arm", "sequences/tum_fr1_xyz", "sequences/hololens"),
    "video": ("middlebury/test", "bags/ros1/realsense_d435.bag"),
}
_EXISTING = click.Path(exists=True, path_type=Path)


@click.command(cls=RigCommand)
@click.argument("suite", type=click.Choice(list(STANDARD_DATA)))
@click.argument("paths", nargs=-1, type=_EXISTING)
@click.option("--data", envvar="EDGESR_DATA", show_envvar=True, help="The standard data's folder.")
@click.option(
    "--method",
    "methods",
    type=click.Choice(SPECS["method"].choices),
    multiple=True,
    help="Only this method.  [default: both]",
)
@click.option("--generated", is_flag=True, help="speed, slam: use generated frames, and no data.")
@click.option(
    "--ground-truth", default="/ground_truth/depth", show_default=True, help="rig: its topic."
)
@click.option(
    "--intrinsics", type=float, nargs=4, help="slam, map, alignment: a camera's FX FY CX CY."
)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=1,
    show_default=True,
    help="safety, verdict: of the scenes.",
)
@report_option
@overwrite_option
@camera_options
@setting_options(but=("method", "sensor", "output_encoding", "max_rate", "mask", "voxel_size"))
def benchmark(
    suite: str,
    paths: tuple[Path, ...],
    data: str | None,
    methods: tuple[str, ...],
    generated: bool,
    ground_truth: str,
    intrinsics: tuple[float, ...] | None,
    seed: int,
    report: Path | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Score both methods beside their peers.

    PATHS are folders of scenes (point, area, multizone), of frames with truth (real), of frames
    with marked planes (flat) or of sweeps (lidar); bags (rig, speed); or TUM-layout sequences
    (slam, map). video takes scenes, or a bag of a camera that stands still; alignment takes scenes
    or sequences; and speed also takes one frame's folder. Without any, the suite runs on the
    standard data; docs/results.md says where to get it. safety and verdict render their own.

    \b
      edgesr benchmark point my_scenes --report report
      edgesr benchmark rig my_bag --ground-truth /truth
      edgesr benchmark speed --generated
    """
    from edgesr_ros.lab.benchmarks.suites import (
        Run,
        alignment,
        flat,
        levels,
        lidar,
        maps,
        multizone,
        real,
        rig,
        safety,
        slam,
        speed,
        verdict,
        video,
    )
    from edgesr_ros.report.document import Report

    values, topics = chosen(options)
    settings = Settings(**values)
    is_rendered = not STANDARD_DATA[suite]
    if is_rendered and paths:
        raise InputError(f"The {suite} suite renders its own scenes; leave PATHS out.")
    if not (paths or data or is_rendered or (generated and suite in ("speed", "slam"))):
        raise InputError("There is no data; give PATHS, or set EDGESR_DATA (see docs/results.md).")
    if settings.weights and len(methods) != 1:
        raise InputError("Weights belong to one method; name it with --method.")
    if suite not in ("rig", "speed") and settings.output_scale != 1:
        raise InputError(f"The {suite} suite scores at full size; leave --output-scale out.")
    check_report(report, overwrite)
    findings = Report(f"edgesr benchmark {suite}", asdict(settings))
    topics |= {"ground_truth": ground_truth} if suite == "rig" else {}
    methods = methods or SPECS["method"].choices
    run = Run(settings, methods, findings, report is not None, topics, tuple(values))

    given_paths = paths
    paths = paths or tuple(Path(data or "", name) for name in STANDARD_DATA[suite])
    jobs = {
        "point": partial(levels.run_levels, run, "point"),
        "area": partial(levels.run_levels, run, "area"),
        "rig": partial(rig.run_rig, run),
        "real": partial(real.run_real, run),
        "lidar": partial(lidar.run_lidar, run),
        "multizone": partial(multizone.run_multizone, run),
        "flat": partial(flat.run_flat, run),
        "alignment": partial(alignment.run_alignment, run, intrinsics=intrinsics),
        "speed": partial(speed.run_speed, run),
        "map": partial(maps.run_map, run, intrinsics=intrinsics),
        "video": partial(video.run_video, run),
        "slam": partial(slam.run_slam, run, intrinsics=intrinsics),
    }
    steps: list[Callable[[], None]] = [partial(jobs[suite], path) for path in paths]
    if suite == "safety":
        numbers = range(len(safety.families(settings.voxel_size)))
        steps = [partial(safety.run_safety, run, seed, m, n) for m in methods for n in numbers]
    if suite == "verdict":
        steps = [partial(verdict.run_verdict, run, seed)]
    if suite == "speed":
        steps = [partial(speed.run_generated_speed, run)] if generated else steps
        steps += [partial(speed.run_scaling, run)] if "fast" in run.methods else []
    if suite == "slam" and (generated or not given_paths):
        steps = [*([] if generated else steps), partial(slam.run_mesh, run)]
    for step in steps:
        shown = len(findings.tables)
        step()
        for table in findings.tables[shown:]:
            print_table(table)
    if report:
        findings.save(report)
        click.echo(f"Wrote {report / 'report.html'}")
