"""`rig`: a bag with a truth topic, end to end."""

from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from edgesr_ros.bags.frames import FrameReader
from edgesr_ros.bags.inputs import choose_inputs
from edgesr_ros.bags.reader import open_bag
from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.core.result import Result
from edgesr_ros.errors import InputError
from edgesr_ros.lab.benchmarks.peers import rig_filters
from edgesr_ros.lab.benchmarks.suites import Run
from edgesr_ros.lab.benchmarks.timing import timed
from edgesr_ros.report.document import Table, mean_scores
from edgesr_ros.report.recording import RecordingLog, truth_for
from edgesr_ros.report.scores import BAD, Scores, edge_scores, rig_scores
from edgesr_ros.report.worth.samples import plain_registration, sample_spacing

DOUBTED = 0.05  # the least confident share of the pixels


def run_rig(run: Run, path: Path) -> None:
    scores: dict[str, list[Scores]] = defaultdict(list)
    extras: dict[str, list[Scores]] = defaultdict(list)
    with open_bag(path) as bag:
        inputs = choose_inputs(bag, run.settings, run.topics)
        reader = FrameReader(bag, inputs, run.settings, run.chosen)
        settings = reader.settings
        upsamplers = {
            m: run.upsampler(method=m, depth_unit=settings.depth_unit) for m in run.methods
        }
        log = RecordingLog(settings, with_pictures=run.with_pictures)
        for frame in reader.frames():
            if frame.truth is None:
                continue
            for name, upsampler in upsamplers.items():
                result, time = timed(partial(upsampler, frame.color, frame.depth, frame.rig))
                truth = truth_for(frame, result)
                assert truth is not None
                scores[name].append(rig_scores(result.depth, truth) | {"time ms": time})
                extras[name].append(_edges_and_doubt(result, truth))
                if name == run.methods[0] and run.with_pictures:
                    log.add(frame, result, time / 1000)
            assert truth is not None
            plain, time = timed(partial(plain_registration, frame, result, settings))
            scores["splat"].append(rig_scores(plain, truth) | {"time ms": time})
            plain = fill_from_nearest(plain)
            for name, peer in rig_filters(sample_spacing(result)).items():
                output, time = timed(partial(peer, result.color, plain))
                scores[name].append(rig_scores(output, truth) | {"time ms": time})
    if not scores:
        raise InputError(f"No ground truth in {path} is stamped like a colour image; record it so.")
    rows = {name: mean_scores(rows) for name, rows in scores.items()}
    run.add_comparison(Table(f"rig, {path.name}", rows), "error mm", "time ms")
    rows = {name: mean_scores(rows) for name, rows in extras.items()}
    note = f"Doubted: the share of bad pixels among the least confident {DOUBTED:.0%}."
    run.report.tables.append(Table(f"rig, {path.name}: edges and confidence", rows, note))
    log.add_pictures(run.report, f"{path.name}, {run.methods[0]}, ")


def _edges_and_doubt(result: Result, truth: Floats) -> Scores:
    # A hundred levels per unit of log depth make a true edge a step of 3 %.
    scores = edge_scores(result.edges, np.nan_to_num(100 * np.log(truth) + 1000))
    judged = (truth > 0) & (result.depth > 0)
    bad = (np.abs(result.depth - truth) > BAD * truth)[judged]
    doubted = np.argsort(result.confidence[judged], kind="stable")[: int(DOUBTED * bad.size)]
    return scores | {"bad doubted %": 100 * float(bad[doubted].sum() / max(bad.sum(), 1))}
