"""Upsamples a TUM-layout folder, or a plain pair of folders, and goes on where a run stopped."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from threading import Event
from typing import Any, Protocol

import numpy as np

from edgesr_ros.core.methods.align.status import Alignment
from edgesr_ros.core.result import Result
from edgesr_ros.errors import InputError, kind_of
from edgesr_ros.files.images import encode_file, to_counts
from edgesr_ros.messages.header import SECOND
from edgesr_ros.messages.losses import Losses, Overflow, count_empty, count_overflow
from edgesr_ros.offline import tum
from edgesr_ros.offline.loading import ImageFileReader
from edgesr_ros.offline.matching import NamedPair
from edgesr_ros.offline.upsampling import UNIT_CURE, FileUpsampler, extra_image
from edgesr_ros.offline.workspace import open_workspace
from edgesr_ros.settings import AlgorithmSettings, Settings
from edgesr_ros.upsampler import Upsampler

LEAD_IN = 60  # finished frames that a resumed stream sees again, to learn its camera anew


class FolderJob(Protocol):
    pairs: list[NamedPair]
    lead_in: int

    def depth_file(self, n: int) -> Path:
        """Within OUT."""

    def upsample(self, n: int) -> tuple[Result, dict[Path, bytes]]:
        """And the frame's files in OUT."""

    def lists(self, finished: int, folder: Path) -> dict[Path, bytes]:
        """OUT's other files."""

    def cautions(self) -> list[str]: ...


def run_job(
    job: FolderJob,
    out: Path,
    extras: Mapping[str, Path],
    record: dict[str, Any],
    stop: Event,
    advance: Callable[[], None],
) -> int:
    """Returns how many frames an earlier run had finished. `record` tells this run from others."""
    with open_workspace(out, record | {"extras": sorted(extras)}) as workspace:
        is_done = workspace.keep_finished(job.pairs)
        earlier = sum(is_done)
        try:
            for n in range(len(is_done)):
                if not all(is_done[n : n + job.lead_in + 1]):
                    result, files = job.upsample(n)
                if not is_done[n]:
                    name = Path(f"{job.pairs[n].name}.png")
                    contents = {workspace.path(name, x): extra_image(x, result) for x in extras}
                    contents |= {workspace.path(name): content for name, content in files.items()}
                    for path, content in contents.items():
                        workspace.write(path, content)
                    workspace.note_finished(job.pairs[n], contents)
                is_done[n] = True
                advance()
                if stop.is_set() and not all(is_done):
                    raise InputError("Interrupted.")
        except InputError as error:
            if not any(is_done):
                raise
            raise InputError(
                f"{error} The {sum(is_done)} finished frames are in "
                f"{out.with_name(workspace.folder.name)}; the same command goes on from there."
            ) from error
        finally:
            if finished := [*is_done, False].index(False):
                for name, content in job.lists(finished, workspace.folder).items():
                    workspace.write(workspace.path(name), content)
        workspace.finish(out, extras)
    return earlier


def run_record(inputs: list[Path], settings: Settings, files: list[Path]) -> dict[str, Any]:
    """`files` are those that the settings name."""
    changed = {str(file.resolve()): file.stat().st_mtime_ns for file in files}
    return {"inputs": [path.resolve() for path in inputs], "files": changed, **asdict(settings)}


class PlainJob:
    """Each pair stands alone, as nothing says that the files are a video."""

    lead_in = 0

    def __init__(self, pairs: list[NamedPair], settings: Settings) -> None:
        self.pairs, self._upsampler = pairs, FileUpsampler(settings)
        self._is_float = settings.output_encoding == "32FC1"
        self._cautions: dict[str, str] = {}

    def depth_file(self, n: int) -> Path:
        suffix = self.pairs[n].depth.suffix.lower()
        suffix = (
            suffix if suffix in (".tif", ".tiff", ".npy") else ".tiff" if self._is_float else ".png"
        )
        return Path(self.pairs[n].name + suffix)

    def upsample(self, n: int) -> tuple[Result, dict[Path, bytes]]:
        (name, color, depth), file = self.pairs[n], self.depth_file(n)
        try:
            result, content, cautions = self._upsampler.upsample(color, depth, file.suffix)
        except InputError as error:
            raise InputError(f"In the pair {name}: {error}") from error
        for caution in filter(None, cautions):
            self._cautions.setdefault(kind_of(caution), f"In {name}: {caution}")
        return result, {file: content}

    def lists(self, finished: int, folder: Path) -> dict[Path, bytes]:
        return {}

    def cautions(self) -> list[str]:
        return list(self._cautions.values())


class TumJob:
    """One stream, into another TUM-layout folder."""

    lead_in = LEAD_IN

    def __init__(self, folder: Path, settings: Settings) -> None:
        if settings.output_encoding == "32FC1":
            raise InputError("A TUM-layout folder cannot hold 32FC1; set output_encoding to auto.")
        self._folder, self._settings, self._entries = (
            folder,
            settings,
            tum.read_pairs(folder, settings),
        )
        self.pairs = [NamedPair(d.label, c.path, d.path) for c, d in self._entries]
        self._reader = ImageFileReader(settings)
        # It is given metres, which must not be scaled again.
        self._upsampler = Upsampler(**settings.part(AlgorithmSettings) | {"float_unit": 1.0})
        self._cautions = dict.fromkeys(self._upsampler.cautions)
        self._overflow, self._losses, self._lost, self._alignment = (
            Overflow(),
            Losses(),
            0,
            Alignment(),
        )

    def depth_file(self, n: int) -> Path:
        return Path("depth", f"{self.pairs[n].name}.png")

    def upsample(self, n: int) -> tuple[Result, dict[Path, bytes]]:
        color, depth = self._entries[n]
        images, metres = tum.read_frame(color, depth, self._reader, self._settings)
        result = self._upsampler(images.color, metres, images.rig, color.stamp / SECOND)
        self._overflow += count_overflow(result.depth, tum.UNIT)
        self._losses += count_empty(images.depth, result)
        self._alignment = alignment = result.alignment or Alignment()
        self._lost += alignment.is_lost
        self._cautions |= dict.fromkeys(
            [*images.cautions, alignment.warning * alignment.is_color_stuck]
        )
        if np.array_equal(result.color, images.color) and not images.is_tagged:
            files = {Path("rgb", color.label + color.path.suffix): color.path.read_bytes()}
        else:
            files = {Path("rgb", f"{color.label}.png"): encode_file(result.color, ".png")}
        counts = to_counts(result.depth, tum.UNIT)
        return result, files | {self.depth_file(n): encode_file(counts, ".png")}

    def lists(self, finished: int, folder: Path) -> dict[Path, bytes]:
        entries = []
        for n, (color, depth) in enumerate(self._entries[:finished]):
            copied = Path("rgb", color.label + color.path.suffix)
            path = copied if (folder / copied).exists() else Path("rgb", f"{color.label}.png")
            entries.append((color._replace(path=path), depth._replace(path=self.depth_file(n))))
        beside = (self._folder / name for name in ("groundtruth.txt", "accelerometer.txt"))
        copies = {Path(path.name): path.read_bytes() for path in beside if path.is_file()}
        return tum.encode_lists(entries) | copies

    def cautions(self) -> list[str]:
        share = f"{self._lost} of {self._losses.frames} frames"
        lost = f"In {share}, depth and colour were too far apart to align."
        cure = f"upsample such frames one by one to .tiff, {UNIT_CURE}"
        losses = *self._losses.warnings(), self._overflow.warning(tum.UNIT, cure)
        return [*self._cautions, self._alignment.warning, lost * bool(self._lost), *losses]
