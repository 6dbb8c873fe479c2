"""What a benchmark or a replay found, and its two files: JSON and one self-contained page."""

import json
import math
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edgesr_ros.core.arrays import Bytes
from edgesr_ros.files.output import write_file
from edgesr_ros.report.scores import Scores

QUALITY = 82  # of the JPEGs; half the bytes of OpenCV's default
# The browser itself then holds the page to its promise of asking the network for nothing.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"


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

    def html(self) -> str:
        head = "".join(f"<th>{escape(column)}</th>" for column in ["", *self.columns])
        body = "".join(
            f"<tr><th>{escape(name)}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
            for name, *cells in self.cells()
        )
        return (
            f'<h2>{escape(self.title)}</h2><div class="table"><table><thead><tr>{head}</tr></thead>'
            f'<tbody>{body}</tbody></table></div><p class="note">{escape(self.note)}</p>'
        )


@dataclass
class Report:
    title: str
    settings: dict[str, Any] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    pictures: list[tuple[str, bytes]] = field(default_factory=list)  # caption, JPEG
    details: dict[str, Any] = field(default_factory=dict)  # for the JSON alone
    opening: str = ""  # HTML, for the page alone

    def add_picture(self, caption: str, image: Bytes) -> None:
        self.pictures.append((caption, as_jpeg(image)))

    def save(self, folder: Path) -> None:
        data = {"version": 1, "title": self.title, "settings": self.settings, **self.details}
        data["tables"] = [asdict(table) for table in self.tables]
        # JSON has no NaN.
        data = json.loads(json.dumps(data), parse_constant=lambda _: None)
        write_file(folder / "report.json", json.dumps(data, indent=1).encode())
        write_file(folder / "report.html", self._page().encode(errors="replace"))

    def _page(self) -> str:
        parts = [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(self.title)}</title><style>{page_file('report.css')}</style>",
            f"<h1>{escape(self.title)}</h1>{self.opening}",
            *(table.html() for table in self.tables),
            *(
                f"<figure><figcaption>{escape(text)}</figcaption>{image_tag(jpeg, text)}</figure>"
                for text, jpeg in self.pictures
            ),
        ]
        return "\n".join([*parts, "</html>"])


def page_file(name: str) -> str:
    return (files("edgesr_ros.report") / "page" / name).read_text(encoding="utf-8")


def as_jpeg(rgb: Bytes) -> bytes:
    return cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes()


def image_tag(jpeg: bytes, text: str, kind: str = "picture") -> str:
    source = f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"
    return f'<img class="{kind}" alt="{escape(text)}" src="{source}">'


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
