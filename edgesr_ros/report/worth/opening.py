"""The top of a replay's report."""

import math
import re
from html import escape

from edgesr_ros.report.document import Table
from edgesr_ros.report.viewers import cloud, slider
from edgesr_ros.report.worth.outlines import EDGE
from edgesr_ros.report.worth.samples import Figures, Sample, plain_registration
from edgesr_ros.report.worth.verdict import Verdict
from edgesr_ros.settings import Settings


def verdict_html(verdict: Verdict, figures: Figures, frames: int) -> str:
    def items(sentences: list[str]) -> str:
        text = "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences)
        return re.sub("`(.*?)`", r"<code>\1</code>", text)

    note = (
        f"Means over {frames} of the frames, measured without any truth. The input is the depth "
        "after plain registration, as depth_image_proc does it."
    )
    table = Table("Input against output", {"input": figures.given, "output": figures.output}, note)
    return (
        f'<p class="headline">{escape(verdict.headline)}</p><ul>{items(verdict.findings)}</ul>'
        f"<h2>Next</h2><ol>{items(verdict.next_steps)}</ol>{table.html()}"
    )


def viewers_html(samples: list[Sample], figures: list[Figures], settings: Settings) -> str:
    """Of the frame whose edges gain neither most nor least."""
    gains = [each.given[EDGE] - each.output[EDGE] for each in figures]
    ranked = sorted((gain, n) for n, gain in enumerate(gains) if math.isfinite(gain))
    number, frame, result, _ = samples[ranked[(len(ranked) - 1) // 2][1] if ranked else -1]
    given = plain_registration(frame, result, settings)
    return slider(result, given, f"Frame {number}.") + cloud(result, given)
