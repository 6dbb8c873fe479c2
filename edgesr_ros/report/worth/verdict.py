"""Puts the figures into plain sentences, and names the next step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from edgesr_ros.core.methods.align.status import LASTING_PIXELS
from edgesr_ros.report.corrections import Corrections
from edgesr_ros.report.scores import Scores
from edgesr_ros.report.worth.flatness import WAVINESS
from edgesr_ros.report.worth.flicker import FLICKER, JUMPS
from edgesr_ros.report.worth.held_out import HELD_OUT
from edgesr_ros.report.worth.outlines import EDGE, FLYING
from edgesr_ros.report.worth.relief import ERASED
from edgesr_ros.report.worth.samples import COVERAGE, Figures


class Criterion(NamedTuple):
    noticeable: float  # the least difference that counts, in the figure's unit
    gain: str
    loss: str


CRITERIA = {
    WAVINESS: Criterion(0.5, "flatter surfaces", "wavier surfaces"),
    HELD_OUT: Criterion(0.2, "truer depth between the returns", "worse depth between the returns"),
    EDGE: Criterion(0.4, "edges closer to the colour's", "edges farther from the colour's"),
    FLYING: Criterion(1.5, "fewer flying pixels", "more flying pixels"),
    FLICKER: Criterion(0.04, "less flicker", "more flicker"),
    JUMPS: Criterion(0.2, "steadier outlines", "less steady outlines"),
}
CLEAR = 0.25  # the share of the larger figure by which two must differ to count
MOST_ERASED = 0.1  # per cent of the image: a square of 18 pixels at 640x480
KEPT_COVERAGE = 0.85  # of the input's; shadows and flying pixels account for less
MOSTLY_LOST = 0.2  # of the frames
DENSE_SPACING = 1.2  # output pixels per sample, below which there is nothing to enlarge


class Facts(NamedTuple):
    figures: Figures
    corrections: Corrections
    time: float  # ms a frame
    period: float  # ms from frame to frame; NaN for a single frame
    skew: float  # ms between a pair's stamps, whichever is first
    spacing: float  # output pixels per depth sample; infinite without a colour camera
    output_scale: float
    stamp_offset: float = 0.0  # as set
    emptying: Sequence[str] = ()  # the settings in use that give up doubtful pixels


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
    (given, output, _), corrections = facts.figures, facts.corrections
    if not given[COVERAGE]:
        return "unknown", "This recording has no depth to judge, within the range that is set."
    if corrections.lost > MOSTLY_LOST * corrections.frames:
        return "unknown", "Not yet: depth and colour are too far apart to judge the gain."
    shift = _unconfirmed_shift(facts)
    credited = output | {EDGE: output[EDGE] + shift}
    gains = [c.gain for name, c in CRITERIA.items() if _is_less(name, credited[name], given[name])]
    losses = [c.loss for name, c in CRITERIA.items() if _is_less(name, given[name], output[name])]
    losses += ["less coverage"] * (output[COVERAGE] < KEPT_COVERAGE * given[COVERAGE])
    losses += ["less of what the camera measured"] * (output[ERASED] > MOST_ERASED)
    if gains and losses:
        return "mixed", f"A trade on this recording: {_listed(gains)}, but {_listed(losses)}."
    if corrections.is_unmatched and not gains:
        return "unknown", (
            "No clear gain shows on this recording, but its calibration is unchecked: alignment "
            "matched no frame."
        )
    if losses:
        return "none", f"No gain on this recording: the output has {_listed(losses)}."
    if shift > LASTING_PIXELS:
        found = f"the output has {_listed(gains)}, but " if gains else ""
        return "unknown", (
            f"Not yet: {found}alignment moved the depth by {shift:.1f} px, and only the colour's "
            "edges say that it should."
        )
    if gains == [CRITERIA[EDGE].gain]:  # which the product aims at, rightly or not
        return "unknown", f"Not yet: the output has {gains[0]}, but no other figure shows a gain."
    # Flat surfaces can show a gain. That there is none, they cannot show alone.
    if _lacks_outlines(given) and CRITERIA[WAVINESS].gain not in gains:
        return "unknown", "This recording shows too few outlines to judge by."
    if gains:
        caveat = " But its calibration is unchecked." * corrections.is_unchecked
        return "clear", f"Worth it on this recording: {_listed(gains)}.{caveat}"
    return "small", "The gain is small on this recording: no figure improves by a clear margin."


def _unconfirmed_shift(facts: Facts) -> float:
    """Pixels of the correction that nothing but the colour vouches for.

    Steadier outlines confirm the part that varies from frame to frame. Nothing confirms the rest:
    a print beside an outline looks like a wrong calibration in every frame.
    """
    (given, output, _), corrections = facts.figures, facts.corrections
    is_steadier = _is_less(JUMPS, output[JUMPS], given[JUMPS])
    return max(corrections.standing_pixels, 0 if is_steadier else corrections.pixels)


def _findings(facts: Facts) -> list[str]:
    def compared(name: str, sentence: str, otherwise: str = "") -> str:
        given, output = facts.figures.given[name], facts.figures.output[name]
        return otherwise if math.isnan(given) else sentence.format(given, output)

    pace = f", and the frames come every {facts.period:.0f} ms" if facts.period > 0 else ""
    erased = (
        "The output lacks objects or relief that the camera measured on up to {1:.2f} % of a frame."
        if facts.figures.output[ERASED] >= 0.005
        else "No object or relief that the camera measured was found missing."
    )
    findings = [
        compared(
            WAVINESS,
            "Large, flat surfaces wave by {:.1f} mm in the input, and by {:.1f} mm in the output.",
            "Flatness cannot be measured: no large, flat surface has depth in both.",
        ),
        compared(
            HELD_OUT,
            "At returns that were held out, the nearest other return is off by {:.1f} %, and the "
            "output by {:.1f} %.",
        ),
        compared(ERASED, erased),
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
            "Flicker cannot be measured: the colour could be followed from no frame into the next.",
        ),
        compared(
            JUMPS,
            "From frame to frame, {:.2f} % of the input's pixels jump to another surface, and "
            "{:.2f} % of the output's.",
            "Jumps between frames cannot be counted either.",
        ),
        compared(COVERAGE, "The input covers {:.0f} % of the image, and the output {:.0f} %."),
        facts.corrections.summary(),
        f"Upsampling took {facts.time:.1f} ms a frame{pace}.",
    ]
    return list(filter(None, findings))


def _next_steps(facts: Facts, gain: str) -> list[str]:
    (given, output, _), steps = facts.figures, _calibration_steps(facts)
    if not given[COVERAGE]:
        return ["Check the depth topic, its unit, `min_depth`, `max_depth` and the `extrinsic`."]
    if output[ERASED] > MOST_ERASED:
        steps.append(
            "Look at the magenta in the slider, which marks what the output lacks. If that is "
            "real and matters to your task, use `~/obstacles`, which keeps what was measured."
        )
    if facts.emptying and gain in ("mixed", "none"):
        names = _listed([f"`{name}`" for name in facts.emptying])
        steps.append(f"Replay without {names}: emptied pixels count against the output.")
    if facts.spacing < DENSE_SPACING and facts.output_scale >= 1:
        steps.append(
            "Try another topic: this depth is already as dense as the colour. Give the sensor's "
            "own unregistered depth as `--depth-topic`, or record larger colour images."
        )
    if facts.time > facts.period:
        scale = max(math.floor(9 * facts.output_scale * math.sqrt(facts.period / facts.time)), 1)
        steps.append(f"To keep up on this computer, try `output_scale` {scale / 10:g}.")
    has_color = facts.corrections.has_color
    if gain == "unknown" and _lacks_outlines(given) and has_color and not facts.corrections.lost:
        steps.append("Record ten seconds of well-lit objects that stand before a wall.")
    elif gain != "clear" and math.isnan(given[FLICKER]) and has_color:
        steps.append(
            "Record ten seconds with a still or slow camera, so that frames can be compared."
        )
    if gain in ("small", "none"):
        opening = "Failing that, it is" if steps else "It is"
        steps.append(f"{opening} not worth it on scenes like these: keep the driver's own depth.")
    if (gain == "mixed" and output[ERASED] <= MOST_ERASED) or (gain == "unknown" and not steps):
        steps.append("Look at the pictures, and judge which matters more to your task.")
    return steps or ["Launch the node with the same settings."]


def _calibration_steps(facts: Facts) -> list[str]:
    corrections, steps = facts.corrections, []
    if corrections.lost or corrections.standing_pixels > LASTING_PIXELS:
        steps.append(f"To settle the calibration, {corrections.cure}.")
    elif corrections.is_unmatched:
        steps.append(
            "Check the calibration, which nothing here confirms. In the slider, the depth's edges "
            f"should lie on the colour's. If not, {corrections.cure}."
        )
    elif corrections.is_unchecked:
        steps.append("Replay with `align` on and the `fast` method, to check the calibration.")
    if corrections.is_shaken:
        has_offset = corrections.is_calibrated or facts.stamp_offset
        offset = "" if has_offset else ", or let `edgesr calibrate` find `stamp_offset`"
        steps.append(
            f"Synchronise the cameras: the correction varies by {corrections.scatter:.1f} px "
            f"from frame to frame, and the stamps are {facts.skew:.0f} ms apart. Turn on the "
            f"driver's frame sync{offset}."
        )
    return steps


def _lacks_outlines(given: Scores) -> bool:
    return math.isnan(given[EDGE]) and math.isnan(given[HELD_OUT])


def _is_less(name: str, this: float, that: float) -> bool:
    return that - this > max(CLEAR * that, CRITERIA[name].noticeable)


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
