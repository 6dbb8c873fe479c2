"""`verdict`: the report's verdict, held against the truth of the `safety` scenes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.lab.benchmarks.safety.cameras import CAMERAS, DepthCamera
from edgesr_ros.lab.benchmarks.safety.checks import FRAMES, Stream, stream_of
from edgesr_ros.lab.benchmarks.safety.scenes import (
    LOOKS,
    OBJECTS,
    Sight,
    Still,
    misleading_cartons,
    object_scene,
    pale_cartons,
    shifted,
)
from edgesr_ros.lab.benchmarks.suites import Run
from edgesr_ros.lab.benchmarks.timing import RATE
from edgesr_ros.messages.calibration import Frame
from edgesr_ros.messages.header import SECOND
from edgesr_ros.messages.pairing import ImagePair
from edgesr_ros.report.document import Table
from edgesr_ros.report.recording import RecordingLog
from edgesr_ros.report.scores import Scores, rig_scores
from edgesr_ros.report.splat import splat
from edgesr_ros.report.worth.verdict import judge
from edgesr_ros.settings import Settings

RIGS = 3  # streams of each kind of carton, for each camera
BLUR, BITE, DECOY = 6, 24, 6  # pixels: a deviation, a radius and a shift
MORE_ERROR, LESS_ERROR, LOST = 1.1, 0.8, 0.25
NOTE = (
    f"Harmed: over {MORE_ERROR} times the input's error, or {LOST:.0%} of the measured object or a "
    f"bite of it lost. Improved: not harmed, and under {LESS_ERROR} times the error. "
    "Praised: the verdict is `clear`."
)

Spoiler = Callable[[Floats, Sight], Floats]


class Case(NamedTuple):
    camera: DepthCamera
    scene: Still
    spoilers: dict[str, Spoiler]  # by the row that each counts in


def as_it_is(depth: Floats, _: Sight) -> Floats:
    return depth


def blurred(depth: Floats, _: Sight) -> Floats:
    blur = cv2.GaussianBlur(fill_from_nearest(depth), (0, 0), BLUR)
    return np.where(depth > 0, blur, depth)


def without_object(depth: Floats, seen: Sight) -> Floats:
    around = cv2.dilate(seen.is_object.view(np.uint8), np.ones((9, 9), np.uint8)) > 0
    return np.where(around & (depth > 0), seen.background, depth)


def bitten(depth: Floats, seen: Sight) -> Floats:
    return np.where(_bite(seen) > 0, without_object(depth, seen), depth)


def _bite(seen: Sight) -> Floats:
    """A disc around the middle of the objects' top."""
    rows, columns = np.nonzero(seen.is_object)
    top = np.flatnonzero(rows <= rows[0] + 3)
    centre = int(columns[top[len(top) // 2]]), int(rows[0]) + BITE // 2
    return cv2.circle(np.zeros_like(seen.depth), centre, BITE, (1,), -1)


def decoyed_cartons(camera: DepthCamera, rng: np.random.Generator) -> Still:
    """Their colour lies beside them, which lures `align` into moving a true rig."""
    (scene, bare), angle = pale_cartons(camera, rng), rng.uniform(0, 2 * np.pi)
    shift = DECOY * np.array([np.cos(angle), np.sin(angle)])
    bare.color[shifted(scene.seen.is_object.view(np.uint8), shift) > 0] = 200, 70, 50
    return scene._replace(color=bare.color)


def cases(rng: np.random.Generator) -> Iterator[Case]:
    for n, (kind, camera, look) in enumerate(product(OBJECTS, CAMERAS.values(), LOOKS)):
        spoilers: dict[str, Spoiler] = {"thin and low objects": as_it_is}
        if n % len(LOOKS) == n // len(LOOKS) % len(LOOKS):  # each look by turns
            spoilers |= {"the same, blurred": blurred, "the same, erased": without_object}
        yield Case(camera, object_scene(camera, kind, look, True, rng), spoilers)
    for camera in RIGS * [*CAMERAS.values()]:
        spoilers = {"cartons with prints or shadows": as_it_is, "the same, bitten": bitten}
        yield Case(camera, misleading_cartons(camera, rng)[0], spoilers)
        yield Case(camera, decoyed_cartons(camera, rng), {"a true rig, moved": as_it_is})


def run_verdict(run: Run, seed: int) -> None:
    upsampler, rng = run.upsampler(method="fast"), np.random.default_rng(seed)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for camera, scene, spoilers in cases(rng):
        stream = stream_of(upsampler, camera, FRAMES * [scene], rng)
        for row, spoil in spoilers.items():
            spoilt = [(c, d, replace(r, depth=spoil(r.depth, scene.seen))) for c, d, r in stream]
            truth = true_outcome(spoilt, camera, scene.seen)
            is_praised = gain_of(spoilt, camera, run.settings) == "clear"
            counts[row].update(["streams", truth, *[f"{truth}, praised"] * is_praised])
    outcomes = product(("harmed", "improved", "neither"), ("", ", praised"))
    columns = ["streams", *map("".join, outcomes)]
    rows: dict[str, Scores] = {row: {c: found[c] for c in columns} for row, found in counts.items()}
    run.report.tables.append(Table("verdict, against the truth", rows, NOTE))


def gain_of(stream: Stream, camera: DepthCamera, settings: Settings) -> str:
    log = RecordingLog(settings, with_pictures=True)
    for n, (color, depth, result) in enumerate(stream):
        pair = ImagePair(None, None, stamp=round(n * SECOND / RATE), skew=0, received=0)
        log.add(Frame(color, depth, camera.rig, "", pair), result, seconds=0)
    return judge(log.facts()[0]).gain


def true_outcome(stream: Stream, camera: DepthCamera, seen: Sight) -> str:
    """Of the last frame."""
    _, depth, result = stream[-1]
    given = splat(depth, camera.rig)
    truth = np.where(given > 0, seen.depth, np.float32("nan"))
    before, after = (rig_scores(z, truth)["error mm"] for z in (given, result.depth))
    had, has = (
        seen.is_object & (np.abs(z - seen.depth) < np.abs(z - seen.background))
        for z in (given, fill_from_nearest(result.depth))
    )
    lost = had & ~has
    bites = cv2.erode(lost.view(np.uint8), np.ones((BITE // 2,) * 2, np.uint8))
    if after > MORE_ERROR * before or lost.sum() > LOST * had.sum() or bites.any():
        return "harmed"
    return "improved" if after < LESS_ERROR * before else "neither"
