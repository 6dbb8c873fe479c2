"""What a benchmark or a replay found, and its two files: JSON and one self-contained page."""

import json
import math
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from edgesr_ros.core.arrays import Bytes
from edgesr_ros.evaluation.scores import Scores
from edgesr_ros.files.images import encode_file
from edgesr_ros.files.output import write_file

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; margin: 2em auto; max-width: 1500px; padding: 0 1em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
td, th { border-bottom: 1px solid #ddd; padding: .25em .9em; text-align: right }
th:first-child { text-align: left; padding-left: 0 } tbody th { font-weight: normal }
img { max-width: 100% } figure { margin: 1.5em 0 } p, figcaption { color: #555 }
"""


@dataclass
class Table:
    title: str
    rows: dict[str, Scores]
    note: str = ""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows.values() for column in row))

    def cells(self) -> list[list[str]]:
        """Each row's name, then its figures as text."""
        return [
            [name, *(_figure(row.get(column, math.nan)) for column in self.columns)]
            for name, row in self.rows.items()
        ]


@dataclass
class Report:
    title: str
    settings: dict[str, Any] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    pictures: list[tuple[str, bytes]] = field(default_factory=list)  # caption, JPEG
    details: dict[str, Any] = field(default_factory=dict)  # for the JSON alone

    def add_picture(self, caption: str, image: Bytes) -> None:
        self.pictures.append((caption, encode_file(image, ".jpg")))

    def save(self, folder: Path) -> None:
        data = {"version": 1, "title": self.title, "settings": self.settings, **self.details}
        data["tables"] = [asdict(table) for table in self.tables]
        # JSON has no NaN.
        data = json.loads(json.dumps(data), parse_constant=lambda _: None)
        write_file(folder / "report.json", json.dumps(data, indent=1).encode())
        write_file(folder / "report.html", self._page().encode())

    def _page(self) -> str:
        parts = [
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(self.title)}'
            f"</title><style>{_STYLE}</style><h1>{escape(self.title)}</h1>"
        ]
        for table in self.tables:
            head = "".join(f"<th>{escape(column)}</th>" for column in ["", *table.columns])
            body = "".join(
                f"<tr><th>{escape(name)}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
                for name, *cells in table.cells()
            )
            parts.append(
                f"<h2>{escape(table.title)}</h2><table><thead><tr>{head}</tr></thead>"
                f"<tbody>{body}</tbody></table><p>{escape(table.note)}</p>"
            )
        for caption, jpeg in self.pictures:
            parts.append(
                f'<figure><figcaption>{escape(caption)}</figcaption><img alt="{escape(caption)}" '
                f'src="data:image/jpeg;base64,{b64encode(jpeg).decode()}"></figure>'
            )
        return "\n".join([*parts, "</html>"])


def mean_scores(scores: Iterable[Scores]) -> Scores:
    """Column by column, over the rows that have a figure there."""
    columns: dict[str, list[float]] = {}
    for row in scores:
        for name, value in row.items():
            columns.setdefault(name, []).extend([value] if math.isfinite(value) else [])
    return {
        name: float(np.mean(values)) if values else math.nan for name, values in columns.items()
    }


def _figure(value: float) -> str:
    if not math.isfinite(value):
        return ""
    if isinstance(value, int) or abs(value) >= 100:
        return f"{value:.0f}"
    return f"{value:.3f}" if abs(value) < 1 else f"{value:.2f}"
