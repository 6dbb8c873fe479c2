"""Sequences in the TUM RGB-D layout: rgb.txt and depth.txt list `stamp file`, depth in 1/5000 m."""

import re
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.inputs import depth_in_metres
from edgesr_ros.errors import InputError
from edgesr_ros.messages.header import SECOND
from edgesr_ros.messages.pairing import pair_stamps
from edgesr_ros.messages.rate_limit import RateLimiter
from edgesr_ros.offline.loading import ImageFileReader, LoadedImages, refuse_eight_bits
from edgesr_ros.settings import Settings

UNIT = 1 / 5000
# A stamp, also as NumPy writes it, then a file, then any comment.
_LINE = r"\s*(\d{1,12}(?:\.\d{0,24})?(?:[eE][-+]?0?\d)?)\s+([^\s#].*?)(?:\s+#.*)?\s*"


class ListEntry(NamedTuple):
    stamp: int
    label: str  # the stamp as written, with any exponent expanded; it names the output files
    path: Path


def read_pairs(folder: Path, settings: Settings) -> list[tuple[ListEntry, ListEntry]]:
    colors, depths = _read_list(folder / "rgb.txt"), _read_list(folder / "depth.txt")
    indices = pair_stamps([e.stamp for e in colors], [e.stamp for e in depths], settings)
    if not indices:
        raise InputError(f"No stamps of rgb.txt and depth.txt in {folder} pair; raise max_skew.")
    limiter = RateLimiter(settings.max_rate)
    return [(colors[i], depths[j]) for i, j in indices if limiter.accepts(colors[i].stamp)]


def read_frame(
    color: ListEntry, depth: ListEntry, reader: ImageFileReader, settings: Settings
) -> tuple[LoadedImages, Floats]:
    """And the depth in metres."""
    try:
        images = reader.read(color.path, depth.path)
    except OSError as error:
        raise InputError(f"Cannot read a listed image ({error}); correct the list.") from error
    refuse_eight_bits(images.depth, depth.path)
    return images, depth_in_metres(images.depth, settings)


def is_tum(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("rgb.txt", "depth.txt"))


def encode_lists(pairs: list[tuple[ListEntry, ListEntry]]) -> dict[Path, bytes]:
    """The content of each list's file. `ListEntry.path` is relative to the folder here."""
    colors, depths = (
        [f"{e.label} {e.path.as_posix()}" for e in side] for side in zip(*pairs, strict=True)
    )
    lists = {"associations": [f"{c} {d}" for c, d in zip(colors, depths, strict=True)]}
    # Some SLAM systems skip three header lines without looking at them.
    for name, lines in ("rgb", colors), ("depth", depths):
        lists[name] = [f"# {name} images", "# upsampled by edgesr", "# timestamp filename", *lines]
    return {Path(f"{name}.txt"): "\n".join([*lines, ""]).encode() for name, lines in lists.items()}


def _read_list(path: Path) -> list[ListEntry]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot read {path} ({error}); a TUM-layout folder has rgb.txt and depth.txt in UTF-8."
        ) from error
    entries: dict[int, ListEntry] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        match = re.fullmatch(_LINE, line)
        if not match:
            raise InputError(f"Line {number} of {path} is {line!r}; write `seconds filename`.")
        seconds = Decimal(match[1])
        stamp = int(seconds * SECOND)
        label = f"{seconds:f}" if "e" in match[1].lower() else match[1]
        entry = ListEntry(stamp, label, path.parent / match[2].replace("\\", "/"))
        if entries.setdefault(stamp, entry).path != entry.path:
            raise InputError(f"Line {number} of {path} repeats the stamp {match[1]}; remove one.")
    if not entries:
        raise InputError(f"{path} lists no images; write a line of `seconds filename` for each.")
    return sorted(entries.values())
