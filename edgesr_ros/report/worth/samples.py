"""A fixed number of frames from a recording of any length, and their figures."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.body import Body
from edgesr_ros.core.geometry.camera import CloudRig, Rig
from edgesr_ros.core.geometry.lens import radial_to_z
from edgesr_ros.core.inputs import cloud_in_metres, depth_in_metres
from edgesr_ros.core.result import Result
from edgesr_ros.messages.calibration import Frame
from edgesr_ros.report.document import mean_scores
from edgesr_ros.report.scores import Scores
from edgesr_ros.report.splat import splat, splat_points
from edgesr_ros.report.worth.flicker import FLICKER, flicker, follow
from edgesr_ros.report.worth.outlines import avoiding, find_crossings, outline_scores
from edgesr_ros.settings import Settings

COVERAGE = "coverage %"
SAMPLED = 8


class Sample(NamedTuple):
    number: int
    frame: Frame
    result: Result
    earlier: "Sample | None" = None  # the frame just before it


class Figures(NamedTuple):
    given: Scores
    output: Scores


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
    assert result.camera is not None
    if isinstance(rig := frame.rig, CloudRig):
        points, side = (
            cloud_in_metres(frame.depth, rig, settings),
            math.ceil(sample_spacing(result)),
        )
        return splat_points(
            points.reshape(-1, 3), CloudRig(result.camera, rig.depth_to_color), side
        )
    metres = depth_in_metres(frame.depth, settings)
    metres = radial_to_z(metres, rig.depth) if settings.radial else metres
    return splat(metres, Rig(result.camera, rig.depth, rig.depth_to_color))


def sample_spacing(result: Result) -> float:
    """Output pixels between the sensor's own samples."""
    assert result._observed is not None
    return result._observed.samples.spacing / result._observed.samples.stride


def figures_of(sample: Sample, settings: Settings, body: Body | None = None) -> Figures:
    _, frame, result, earlier = sample
    given = plain_registration(frame, result, settings)
    shift = result.alignment.pixels if result.alignment else 0
    crossings = find_crossings(result.color, given, sample_spacing(result), shift)
    if body:
        masked = body.pixels(frame.rig.color.shape, given.shape)
        crossings, given = avoiding(crossings, masked), np.where(masked, np.float32("nan"), given)
    before, after = (outline_scores(depth, crossings) for depth in (given, result.depth))
    before[FLICKER] = after[FLICKER] = np.nan
    if earlier:
        given_then = plain_registration(earlier.frame, earlier.result, settings)
        tracks = follow((earlier.result.color, result.color), (given_then, given))
        before[FLICKER] = flicker(given_then, given, tracks)
        after[FLICKER] = flicker(earlier.result.depth, result.depth, tracks)
    before[COVERAGE], after[COVERAGE] = (100 * float(np.mean(z > 0)) for z in (given, result.depth))
    for name in before:  # so that both means are over the same frames
        if np.isnan(before[name] + after[name]):
            before[name] = after[name] = np.nan
    return Figures(before, after)


def mean_figures(figures: list[Figures]) -> Figures:
    return Figures(mean_scores(f.given for f in figures), mean_scores(f.output for f in figures))
