"""`video`: how steady a stream is, and that it is never worse than its frames alone."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from edgesr_ros.bags.frames import FrameReader
from edgesr_ros.bags.inputs import choose_inputs
from edgesr_ros.bags.reader import open_bag
from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.inputs import checked_depth
from edgesr_ros.errors import InputError
from edgesr_ros.files.scenes import read_scenes
from edgesr_ros.lab.benchmarks import clips
from edgesr_ros.lab.benchmarks.suites import Run
from edgesr_ros.lab.benchmarks.timing import RATE
from edgesr_ros.lab.simulation.footage import SimulatedShot
from edgesr_ros.messages.header import SECOND, stamp_of
from edgesr_ros.messages.images import decode_depth
from edgesr_ros.report.document import Table, mean_scores
from edgesr_ros.report.scores import Scores, rig_scores
from edgesr_ros.upsampler import Upsampler

WIDTH = 640
STILL_FRAMES, PANNING_FRAMES = 20, 12
JUMP = 0.04  # a share of the depth
ANY_SKEW = 10  # seconds; in a still scene, any colour image serves
ALONE, STREAM = "each frame alone", "as a stream"
STEADINESS = (
    "Over the later half of the frames. Flicker is the mean change between two, as a share of the "
    f"depth; jumps are changes above {JUMP:.0%}; a pixel blinks if only one of them has it."
)


def run_video(run: Run, path: Path) -> None:
    """`path` is a folder of scenes, or the recording of a camera that stands still."""
    if any(path.glob("*/disparity.png")):
        _run_scenes(run, path)
    else:
        _run_recording(run, path)


def steadiness(depths: list[Floats]) -> Scores:
    later = np.array(depths[min(len(depths) // 2, len(depths) - 2) :])
    changes = np.abs(np.diff(later, axis=0)) / later[1:]
    changes = changes[np.isfinite(changes)]
    return {
        "flicker ‰": 1000 * float(changes.sum() / max(changes.size, 1)),
        "jumps %": 100 * np.count_nonzero(changes > JUMP) / max(changes.size, 1),
        "blinks %": 100 * float(np.diff(later > 0, axis=0).mean()),
    }


def _run_scenes(run: Run, folder: Path) -> None:
    scenes = {scene.name: scene for scene in read_scenes(folder)}
    upsampler, first = run.upsampler(), next(iter(scenes.values()))

    def stage(name: str, pans: int = 0) -> clips.Backdrop:
        scene = scenes.get(name, first)
        return clips.backdrop(scene, min(WIDTH, scene.color.shape[1]), pans * clips.PAN)

    rows: dict[str, Scores] = {}
    for camera, clip in ("time of flight", clips.still), ("smooth noise", clips.still_stereo):
        names = sorted(scenes.keys() & {"art", "reindeer"}) or [first.name]
        found = [_still(upsampler, list(clip(stage(name), STILL_FRAMES))) for name in names]
        rows |= {f"{camera}, {way}": mean_scores(f[way] for f in found) for way in (ALONE, STREAM)}
    note = f"{STEADINESS} The error is the last frame's."
    run.report.tables.append(Table(f"video, {folder.name}: still", rows, note))

    panning = clips.panning(stage("moebius", PANNING_FRAMES), PANNING_FRAMES)
    rows = {"the last frame of a pan": _over_alone(upsampler, panning)[-1]}
    events, shots = zip(*clips.changes(stage("dolls", clips.CHANGE_FRAMES)), strict=True)
    by_event = defaultdict(list)
    for event, ratios in zip(events, _over_alone(upsampler, shots), strict=True):
        by_event[event].append(ratios)
    for event, frames in by_event.items():
        rows[event] = {name: max(frame[name] for frame in frames) for name in frames[0]}
    note = "Each score is over that of the same frame alone, and is an event's worst frame's."
    run.report.tables.append(Table(f"video, {folder.name}: motion and change", rows, note))


def _both_ways(upsampler: Upsampler, shots: list[SimulatedShot]) -> dict[str, list[Floats]]:
    upsampler.reset()
    return {
        ALONE: [upsampler(*shot[:3]).depth for shot in shots],
        STREAM: [upsampler(*shot[:3], stamp=n / RATE).depth for n, shot in enumerate(shots)],
    }


def _still(upsampler: Upsampler, shots: list[SimulatedShot]) -> dict[str, Scores]:
    return {
        way: steadiness(depths) | {"error mm": rig_scores(depths[-1], shots[-1].truth)["error mm"]}
        for way, depths in _both_ways(upsampler, shots).items()
    }


def _over_alone(upsampler: Upsampler, shots: Iterable[SimulatedShot]) -> list[Scores]:
    shots, ratios = list(shots), []
    for shot, *depths in zip(shots, *_both_ways(upsampler, shots).values(), strict=True):
        alone, stream = (rig_scores(depth, shot.truth) for depth in depths)
        ratios.append({
            "error": stream["error mm"] / max(alone["error mm"], 1e-9),
            "bad": stream["bad %"] / max(alone["bad %"], 1e-9),
        })  # fmt: skip
    return ratios


def _run_recording(run: Run, path: Path) -> None:
    """With its first colour image throughout, as some recordings have no other."""
    with open_bag(path) as bag:
        inputs = choose_inputs(bag, run.settings, run.topics)
        reader = FrameReader(bag, inputs, replace(run.settings, max_skew=ANY_SKEW), run.chosen)
        first = next(reader.frames())
        messages = [bag.decode(r) for r in islice(bag.records([inputs.images[1]]), STILL_FRAMES)]
    if len(messages) < 2:
        raise InputError(f"{path} has one depth image; record a still scene for a second or two.")
    upsampler = run.upsampler(depth_unit=reader.settings.depth_unit)
    images, stamps = list(map(decode_depth, messages)), [stamp_of(m) / SECOND for m in messages]
    depths = {
        "the input": [checked_depth(image, 1) for image in images],
        ALONE: [upsampler(first.color, image, first.rig).depth for image in images],
        STREAM: [
            upsampler(first.color, image, first.rig, stamp).depth
            for image, stamp in zip(images, stamps, strict=True)
        ],
    }
    rows = {way: steadiness(frames) for way, frames in depths.items()}
    run.report.tables.append(Table(f"video, {path.name}: {len(images)} frames", rows, STEADINESS))
