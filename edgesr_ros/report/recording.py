"""Watches a recording's frames go by, keeping figures for all and pictures of a few."""

import math
from dataclasses import asdict
from itertools import pairwise
from statistics import median
from typing import Any

import cv2
import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.body import Body
from edgesr_ros.core.result import Result
from edgesr_ros.errors import InputError
from edgesr_ros.files.mask import read_mask
from edgesr_ros.messages.calibration import Frame
from edgesr_ros.report.corrections import Corrections
from edgesr_ros.report.document import Report, Table, mean_scores
from edgesr_ros.report.pictures import scene_picture
from edgesr_ros.report.scores import Scores, rig_scores
from edgesr_ros.report.worth.opening import verdict_html, viewers_html
from edgesr_ros.report.worth.samples import (
    EvenSample,
    Figures,
    Sample,
    figures_of,
    overall_figures,
    plain_registration,
    sample_spacing,
)
from edgesr_ros.report.worth.verdict import Facts, Verdict, judge
from edgesr_ros.settings import Settings

PICTURED, WORST = 3, 2  # the most frames of each kind that get a picture


def truth_for(frame: Frame, result: Result) -> Floats | None:
    if frame.truth is None:
        return None
    if frame.truth.shape != frame.rig.color.shape:
        raise InputError(
            f"The ground truth is {frame.truth.shape[1]}x{len(frame.truth)}; give one in the "
            "rectified colour camera, at its size."
        )
    size = result.depth.shape[::-1]
    return cv2.resize(frame.truth, size, interpolation=cv2.INTER_NEAREST_EXACT)


class RecordingLog:
    def __init__(
        self, settings: Settings, *, with_pictures: bool, is_calibrated: bool = False
    ) -> None:
        self.times: list[float] = []  # ms, also of the frames that are left out
        self._settings, self._with_pictures = settings, with_pictures
        self._is_calibrated, self._has_seen_color = is_calibrated, False
        self._begin()

    def _begin(self) -> None:
        self.frames: list[Scores] = []
        self.corrections = Corrections(self._is_calibrated, self._has_seen_color)
        self._even = EvenSample()
        self._worst: list[Sample] = []
        self._stamps: list[int] = []

    def add(self, frame: Frame, result: Result, seconds: float) -> None:
        """Frames without colour say nothing of its gain, so they count only if none has any."""
        self.times.append(1000 * seconds)
        if frame.pair.has_color != self._has_seen_color:
            if self._has_seen_color:
                return
            self._has_seen_color = True
            self._begin()
        row = {
            "time ms": 1000 * seconds,
            "skew ms": frame.pair.skew / 1e6,
            "filled %": 100 * np.count_nonzero(result.depth > 0) / result.depth.size,
        }
        if alignment := result.alignment:
            self.corrections.add(alignment)
            row |= {"correction px": alignment.pixels, "correction deg": alignment.degrees}
        if (truth := truth_for(frame, result)) is not None:
            row |= rig_scores(result.depth, truth)
        self.frames.append(row)
        if self._with_pictures:
            sample = self._even.add(len(self.frames) - 1, frame, result)._replace(earlier=None)
            self._worst = sorted([*self._worst, sample], key=self._badness, reverse=True)[:WORST]
            self._stamps.append(frame.pair.stamp)

    def scores(self) -> Scores:
        """The `rig` scores, or none without truth."""
        means = mean_scores(row for row in self.frames if "error mm" in row)
        return {k: means[k] for k in ("coverage %", "error mm", "bad %", "flying %") if k in means}

    def report(self, title: str) -> tuple[Report, Verdict]:
        from edgesr_ros.report.charts import per_frame

        names = mean_scores(self.frames)
        series = {name: [row.get(name, math.nan) for row in self.frames] for name in names}
        summaries: dict[str, Any] = {"mean": np.nanmean, "least": np.nanmin, "greatest": np.nanmax}
        rows = {
            kind: {k: float(summary(v)) for k, v in series.items() if math.isfinite(names[k])}
            for kind, summary in summaries.items()
        }
        note = " ".join([self.corrections.summary(), *self.corrections.complaints()])
        if alone := len(self.times) - len(self.frames):
            note += f" Frames from depth alone are left out: {alone}."
        report = Report(title, asdict(self._settings), details={"frames": self.frames})
        report.tables.append(Table(f"{len(self.frames)} frames", rows, note))
        report.add_picture("Each frame", per_frame(dict(series)))
        self.add_pictures(report, "")
        return report, self._open_with_verdict(report)

    def add_pictures(self, report: Report, prefix: str) -> None:
        even = self._even.samples[:: max(math.ceil(len(self._even.samples) / PICTURED), 1)]
        worst = {sample.number for sample in self._worst if len(self.frames) > PICTURED}
        for _, sample in sorted({each.number: each for each in even + self._worst}.items()):
            number, frame, result, _ = sample
            given = plain_registration(frame, result, self._settings)
            caption = f"{prefix}frame {number}{', among the worst' if number in worst else ''}"
            report.add_picture(caption, scene_picture(result, given, truth_for(frame, result)))

    def facts(self) -> tuple[Facts, list[Figures]]:
        """What the verdict rests on, and the figures of each sampled frame."""
        samples, settings = self._even.samples, self._settings
        body = Body(read_mask(settings.mask)) if settings.mask else None
        figures = [figures_of(sample, settings, body) for sample in samples]
        periods = [(b - a) / 1e6 for a, b in pairwise(self._stamps) if b > a]
        spacings = [sample_spacing(s.result) for s in samples if (s.result.depth > 0).any()]
        is_own_view = samples[-1].frame.is_own_view
        facts = Facts(
            overall_figures(figures),
            self.corrections,
            time=median(row["time ms"] for row in self.frames),
            period=median(periods or [math.nan]),
            skew=median(abs(row["skew ms"]) for row in self.frames),
            spacing=median(spacings) if spacings and not is_own_view else math.inf,
            output_scale=settings.output_scale,
            stamp_offset=settings.stamp_offset,
            emptying=[
                name for name in ("edge_margin", "min_confidence") if getattr(settings, name)
            ],
        )
        return facts, figures

    def _open_with_verdict(self, report: Report) -> Verdict:
        samples, (facts, figures) = self._even.samples, self.facts()
        verdict = judge(facts)
        report.opening = verdict_html(verdict, facts.figures, len(samples))
        report.opening += viewers_html(samples, figures, self._settings)
        report.details["verdict"] = asdict(verdict) | {
            "input": facts.figures.given,
            "output": facts.figures.output,
            "sampled frames": [sample.number for sample in samples],
        }
        return verdict

    def _badness(self, sample: Sample) -> float:
        row = self.frames[sample.number]
        return row.get("error mm", -row["filled %"])
