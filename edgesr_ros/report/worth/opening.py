"""The top of a replay's report."""

import math
import re
from html import escape

from edgesr_ros.report.document import Table
from edgesr_ros.report.viewers import cloud, slider
from edgesr_ros.report.worth.outlines import EDGE
from edgesr_ros.report.worth.relief import ERASED
from edgesr_ros.report.worth.samples import Figures, Sample, most_erased, plain_registration
from edgesr_ros.report.worth.verdict import MOST_ERASED, Verdict
from edgesr_ros.settings import Settings


def verdict_html(verdict: Verdict, figures: Figures, frames: int) -> str:
    def items(sentences: list[str]) -> str:
        text = "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences)
        return re.sub("`(.*?)`", r"<code>\1</code>", text)

    note = (
        f"Means over {frames} of the frames, measured without any truth. Erased is the most in "
        "one frame, and misses a thin object that has only become thinner. The input is the depth "
        "after plain registration, as depth_image_proc does it."
    )
    rows = {
        side: {name: value for name, value in scores.items() if math.isfinite(value)}
        for side, scores in (("input", figures.given), ("output", figures.output))
    }
    table = Table("Input against output", rows, note)
    return (
        f'<p class="headline">{escape(verdict.headline)}</p><ul>{items(verdict.findings)}</ul>'
        f"<h2>Next</h2><ol>{items(verdict.next_steps)}</ol>{table.html()}"
    )


def viewers_html(samples: list[Sample], figures: list[Figures], settings: Settings) -> str:
    """Of the frame whose edges gain neither most nor least, unless another has lost relief."""
    gains = [each.given[EDGE] - each.output[EDGE] for each in figures]
    ranked = sorted((gain, n) for n, gain in enumerate(gains) if math.isfinite(gain))
    shown, erased = ranked[(len(ranked) - 1) // 2][1] if ranked else -1, None
    if figures[worst := most_erased(figures)].output[ERASED] > MOST_ERASED:
        shown, erased = worst, figures[worst].erased
    number, frame, result, _ = samples[shown]
    given = plain_registration(frame, result, settings)
    return slider(result, given, f"Frame {number}.", erased) + cloud(result, given)
