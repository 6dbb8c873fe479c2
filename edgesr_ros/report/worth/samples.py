"""A fixed number of frames from a recording of any length, and their figures."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Floats, Mask
from edgesr_ros.core.body import Body
from edgesr_ros.core.geometry.camera import CloudRig, Rig
from edgesr_ros.core.geometry.cloud import points_of
from edgesr_ros.core.geometry.lens import radial_to_z
from edgesr_ros.core.inputs import cloud_in_metres, depth_in_metres
from edgesr_ros.core.result import Result
from edgesr_ros.messages.calibration import Frame
from edgesr_ros.report.document import mean_scores
from edgesr_ros.report.scores import Scores
from edgesr_ros.report.splat import painters, sensor_points
from edgesr_ros.report.worth.flatness import WAVINESS, find_flat_patches, waviness
from edgesr_ros.report.worth.flicker import FLICKER, JUMPS, carried, flicker, follow
from edgesr_ros.report.worth.held_out import HELD_OUT, held_out_errors
from edgesr_ros.report.worth.outlines import EDGE, FLYING, avoiding, find_crossings, outline_scores
from edgesr_ros.report.worth.relief import ERASED, find_erased
from edgesr_ros.settings import Settings

COVERAGE = "coverage %"
FIGURES = WAVINESS, HELD_OUT, EDGE, FLYING, FLICKER, JUMPS, ERASED, COVERAGE
SAMPLED = 8


class Sample(NamedTuple):
    number: int
    frame: Frame
    result: Result
    earlier: "Sample | None" = None  # the frame just before it


class Figures(NamedTuple):
    given: Scores
    output: Scores
    erased: Mask | None = None  # of a single frame


class EvenSample:
    """Keeps the first frame, the latest, and others spread between them."""

    def __init__(self) -> None:
        self.samples: list[Sample] = []

    def add(self, number: int, frame: Frame, result: Result) -> Sample:
        frame = replace(frame, color=result.color, pair=replace(frame.pair, color=None, depth=None))
        last = self.samples[-1] if self.samples else None
        earlier = last._replace(earlier=None) if last and last.number == number - 1 else None
        self.samples.append(Sample(number, frame, result, earlier))
        if len(self.samples) > SAMPLED:
            numbers = np.array([sample.number for sample in self.samples])
            del self.samples[1 + np.argmin(numbers[2:] - numbers[:-2])]
        return self.samples[-1]


def plain_registration(frame: Frame, result: Result, settings: Settings) -> Floats:
    return registered_points(frame, result, settings)[..., 2].copy()


def registered_points(frame: Frame, result: Result, settings: Settings) -> Floats:
    """For each pixel of the plain registration, its sample."""
    assert result.camera is not None
    if isinstance(rig := frame.rig, CloudRig):
        points, side = cloud_in_metres(frame.depth, rig, settings), sample_spacing(result)
    else:
        metres = depth_in_metres(frame.depth, settings)
        metres = radial_to_z(metres, rig.depth) if settings.radial else metres
        points, side = (
            sensor_points(metres, rig),
            Rig(result.camera, rig.depth, rig.depth_to_color).spacing,
        )
    into_output = CloudRig(result.camera, rig.depth_to_color)
    return painters(points.reshape(-1, 3), into_output, math.ceil(side))


def sample_spacing(result: Result) -> float:
    """Output pixels between the sensor's own samples."""
    assert result._observed is not None
    return result._observed.samples.spacing / result._observed.samples.stride


def figures_of(sample: Sample, settings: Settings, body: Body | None = None) -> Figures:
    _, frame, result, earlier = sample
    assert result.camera is not None and result._observed is not None
    points = registered_points(frame, result, settings)
    given, shift = points[..., 2].copy(), result.alignment.pixels if result.alignment else 0
    crossings = find_crossings(result.color, given, sample_spacing(result), shift)
    # What the user has asked to leave out is no loss.
    unwanted = (given < settings.min_depth) | (given > (settings.max_depth or np.inf))
    if body:
        unwanted |= body.pixels(frame.rig.color.shape, given.shape)
    crossings, given[unwanted], points[unwanted] = avoiding(crossings, unwanted), np.nan, np.nan

    before, after = (dict.fromkeys(FIGURES, math.nan) for _ in range(2))
    patches = find_flat_patches(points, result.camera)
    before[WAVINESS], after[WAVINESS] = waviness(points, result.depth, patches, result.camera)
    if result._observed.sweep is not None:
        before[HELD_OUT], after[HELD_OUT] = held_out_errors(result)
    before |= outline_scores(given, crossings)
    after |= outline_scores(result.depth, crossings)
    then = None
    if earlier:
        given_then = plain_registration(earlier.frame, earlier.result, settings)
        if tracks := follow((earlier.result.color, result.color), (given_then, given)):
            before |= flicker(given_then, given, tracks)
            after |= flicker(earlier.result.depth, result.depth, tracks)
            then = carried(given_then, given, tracks)
    spacing = result._observed.samples.spacing
    painted = find_flat_patches(points_of(given, result.camera), result.camera)  # stairs and all
    erased = find_erased(given, result.depth, painted, spacing, shift, then)
    before[ERASED], after[ERASED] = 0.0, 100 * float(erased.mean())
    before[COVERAGE], after[COVERAGE] = (100 * float(np.mean(z > 0)) for z in (given, result.depth))
    for name in before:  # so that both means are over the same frames
        if np.isnan(before[name] + after[name]):
            before[name] = after[name] = np.nan
    return Figures(before, after, erased)


def most_erased(figures: list[Figures]) -> int:
    """Its index. If most frames could be compared with the one before, only those count."""
    compared = [n for n, each in enumerate(figures) if math.isfinite(each.given[FLICKER])]
    counted = compared if 2 * len(compared) >= len(figures) else range(len(figures))
    return max(counted, key=lambda n: figures[n].output[ERASED])


def overall_figures(figures: list[Figures]) -> Figures:
    """Means, but the worst frame's `ERASED`: an object is lost even if few frames show it."""
    worst = {ERASED: figures[most_erased(figures)].output[ERASED]}
    given, output = mean_scores(f.given for f in figures), mean_scores(f.output for f in figures)
    return Figures(given, output | worst)
