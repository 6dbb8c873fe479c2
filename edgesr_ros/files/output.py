"""Writes outputs atomically, and overwrites nothing unless asked to."""

import glob
import os
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock

from edgesr_ros.errors import InputError

_DRAFT = ".unfinished-"  # a suffix, not a hidden name, so that users see what a killed run left


def check_output(
    out: Path, *, overwrite: bool, inputs: Iterable[Path] = (), marker: str | None = None
) -> None:
    """`marker` is a file that identifies a folder as an earlier output; None if `out` is a file."""
    real = _real(out)
    is_earlier_output = bool(marker and (real / marker).exists())
    for source in inputs:
        replaces_part = real.exists() and not is_earlier_output and _holds(source, out)
        if replaces_part or _holds(out, source):
            raise InputError(
                f"Writing {out} would destroy the input {source}; choose another name."
            )
    if not real.exists():
        return
    if not overwrite:
        raise InputError(f"{out} exists; choose another name, or pass --overwrite.")
    if real.is_dir() and any(real.iterdir()) and not is_earlier_output:
        raise InputError(f"{out} is a folder of other things; choose another name.")


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """A path to write a file or a folder to. It takes the place of `out` if the block succeeds."""
    real = _real(out)
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=real.name + _DRAFT, dir=real.parent) as folder:
            draft = Path(folder, real.name)
            with _lock(draft):
                yield draft
                if real.is_dir() or (real.exists() and draft.is_dir()):
                    real.rename(Path(folder, f"{real.name}.old"))
                draft.replace(real)
    except (OSError, sqlite3.Error) as error:
        raise cannot_write(out, error) from error


def cannot_write(out: Path, cause: Exception) -> InputError:
    return InputError(f"Cannot write {out} ({cause}); free space or choose another place.")


def partial_names(out: Path) -> Iterator[Path]:
    """`OUT.partial`, `OUT.partial1` and so on, without end."""
    return (out.with_name(f"{out.name}.partial{n or ''}") for n in count())


def keep_unfinished(draft: Path, out: Path, frames: int, cause: str) -> InputError:
    """Moves the draft to a free name beside `out`, and returns an error that names it."""
    kept = draft.rename(next(name for name in partial_names(out) if not name.exists()))
    return InputError(f"{cause} The {frames} finished frames are in {kept}.")


def abandoned_drafts(out: Path) -> list[Path]:
    """Drafts of `out` that killed runs left. A draft that is still being written is locked."""
    out, abandoned = _real(out), []
    name = glob.escape(out.name)
    for draft in sorted(out.parent.glob(f"{name}{_DRAFT}*/{name}")):
        with suppress(OSError), _lock(draft):
            abandoned.append(draft)
    return abandoned


def write_file(out: Path, content: bytes) -> None:
    with staged(out) as draft:
        draft.write_bytes(content)


def _lock(draft: Path) -> FileLock:
    return FileLock(f"{draft}.lock", timeout=0)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _holds(outer: Path, inner: Path) -> bool:
    """Whether `inner` is `outer` or lies within it, under any name that links or mounts give it."""
    outer, inner = _real(outer), _real(inner)
    return any(
        place == outer or (place.exists() and outer.exists() and place.samefile(outer))
        for place in (inner, *inner.parents)
    )
