"""Puts the figures into plain sentences, and names the next step."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from edgesr_ros.core.methods.align.status import LASTING_PIXELS
from edgesr_ros.report.corrections import Corrections
from edgesr_ros.report.worth.flicker import FLICKER
from edgesr_ros.report.worth.outlines import EDGE, FLYING
from edgesr_ros.report.worth.samples import COVERAGE, Figures

CLEAR = 0.25  # the share of the larger figure by which two must differ to count
NOTICEABLE = {EDGE: 0.4, FLYING: 1.5, FLICKER: 0.04}  # and the least difference, in their units
KEPT_COVERAGE = 0.85  # of the input's; shadows and flying pixels account for less
MOSTLY_LOST = 0.2  # of the frames
DENSE_SPACING = 1.2  # output pixels per sample, below which there is nothing to enlarge
GAINS = {EDGE: "truer edges", FLYING: "fewer flying pixels", FLICKER: "less flicker"}
LOSSES = {EDGE: "worse edges", FLYING: "more flying pixels", FLICKER: "more flicker"}


class Facts(NamedTuple):
    figures: Figures
    corrections: Corrections
    time: float  # ms a frame
    period: float  # ms from frame to frame; NaN for a single frame
    skew: float  # ms between a pair's stamps, whichever is first
    spacing: float  # output pixels per depth sample; infinite without a colour camera
    output_scale: float


@dataclass(frozen=True)
class Verdict:
    gain: str  # clear, mixed, small, none or unknown
    headline: str
    findings: list[str]
    next_steps: list[str]


def judge(facts: Facts) -> Verdict:
    gain, headline = _gain(facts)
    return Verdict(gain, headline, _findings(facts), _next_steps(facts, gain))


def _gain(facts: Facts) -> tuple[str, str]:
    given, output = facts.figures
    if facts.corrections.lost > MOSTLY_LOST * facts.corrections.frames:
        return "unknown", "Not yet: depth and colour are too far apart to judge the gain."
    gains = [text for name, text in GAINS.items() if _is_less(name, output[name], given[name])]
    losses = [text for name, text in LOSSES.items() if _is_less(name, given[name], output[name])]
    losses += ["less coverage"] * (output[COVERAGE] < KEPT_COVERAGE * given[COVERAGE])
    if gains and losses:
        return "mixed", f"A trade on this recording: {_listed(gains)}, but {_listed(losses)}."
    if losses:
        return "none", f"No gain on this recording: the output has {_listed(losses)}."
    if math.isnan(given[EDGE]):  # and without it, blur could pass for a gain
        return "unknown", "This recording shows too few clear outlines to judge the gain."
    if gains:
        return "clear", f"Worth it on this recording: {_listed(gains)}."
    return "small", "The gain is small on this recording: no figure improves by a clear margin."


def _findings(facts: Facts) -> list[str]:
    def compared(name: str, sentence: str, otherwise: str = "") -> str:
        given, output = (side[name] for side in facts.figures)
        return otherwise if math.isnan(given) else sentence.format(given, output)

    pace = f", and the frames come every {facts.period:.0f} ms" if facts.period > 0 else ""
    return [
        compared(
            EDGE,
            "Depth edges lie {:.1f} px from the colour's in the input, and {:.1f} in the output.",
            "The edges' offset cannot be measured: too few outlines show in both images.",
        ),
        compared(
            FLYING,
            "Of the pixels at outlines, {:.1f} % fly between the two surfaces in the input, and "
            "{:.1f} % in the output.",
            "Flying pixels cannot be counted: too few outlines show in both images.",
        ),
        compared(
            FLICKER,
            "With the camera's motion taken out, depth flickers by {:.2f} % from frame to frame in "
            "the input, and by {:.2f} % in the output.",
            "Flicker cannot be measured: no frame could be followed into the next.",
        ),
        compared(COVERAGE, "The input covers {:.0f} % of the image, and the output {:.0f} %."),
        facts.corrections.summary(),
        f"Upsampling took {facts.time:.1f} ms a frame{pace}.",
    ]


def _next_steps(facts: Facts, gain: str) -> list[str]:
    corrections, (given, output), steps = facts.corrections, facts.figures, []
    is_shaken = corrections.scatter > LASTING_PIXELS and not corrections.lost
    is_off = corrections.pixels > LASTING_PIXELS and not is_shaken
    if corrections.lost or corrections.last.warning or is_off:
        steps.append("Run `edgesr calibrate` on ten seconds of a room, and use its preset.")
    elif not corrections.frames and gain != "clear":
        steps.append("Replay with `align` on and the `fast` method, to check the calibration.")
    if is_shaken:
        steps.append(
            f"Synchronise the cameras: the correction varies by {corrections.scatter:.1f} px "
            f"from frame to frame, and the stamps are {facts.skew:.0f} ms apart. Turn on the "
            "driver's frame sync, or let `edgesr calibrate` find `stamp_offset`."
        )
    if output[COVERAGE] < KEPT_COVERAGE * given[COVERAGE]:
        steps.append("Check the settings that empty pixels, such as `max_depth` and `edge_margin`.")
    if facts.spacing < DENSE_SPACING and facts.output_scale >= 1:
        steps.append(
            "Try another topic: this depth is already as dense as the colour. Give the sensor's "
            "own unregistered depth as `--depth-topic`, or record larger colour images."
        )
    if facts.time > facts.period:
        scale = max(math.floor(9 * facts.output_scale * math.sqrt(facts.period / facts.time)), 1)
        steps.append(f"To keep up on this computer, try `output_scale` {scale / 10:g}.")
    if gain == "unknown" and not corrections.lost:
        steps.append("Record ten seconds of well-lit objects that stand before a background.")
    if gain in ("small", "none"):
        if math.isnan(given[FLICKER]):
            steps.append("Record ten seconds with a still or slow camera, so that flicker counts.")
        opening = "Failing that, it is" if steps else "It is"
        steps.append(f"{opening} not worth it on this camera: keep the driver's registered depth.")
    if gain == "mixed":
        steps.append("Look at the pictures, and judge which matters more to your task.")
    return steps or ["Launch the node with the same settings."]


def _is_less(name: str, this: float, that: float) -> bool:
    return that - this > max(CLEAR * that, NOTICEABLE[name])


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
