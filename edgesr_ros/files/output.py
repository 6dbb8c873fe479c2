"""Outputs appear whole or not at all, and never replace anything unasked."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from edgesr_ros.errors import InputError


def check_output(
    out: Path, *, overwrite: bool, inputs: Iterable[Path] = (), marker: str | None = None
) -> None:
    """`marker` is a file by which a folder is known to be of our kind; None if `out` is a file."""
    for source in (path.resolve() for path in inputs):
        if out.resolve() in (source, *source.parents):
            raise InputError(
                f"Writing {out} would destroy the input {source}; choose another name."
            )
    if not out.exists():
        return
    if not overwrite:
        raise InputError(f"{out} exists; choose another name, or pass --overwrite.")
    if out.is_dir() and any(out.iterdir()) and not (marker and (out / marker).exists()):
        raise InputError(f"{out} is a folder of other things; choose another name.")


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """A path to write a file or a folder to. It takes the place of `out` if the block succeeds."""
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as folder:
        yield (draft := Path(folder, out.name))
        if out.is_dir() or (out.exists() and draft.is_dir()):
            shutil.move(out, Path(folder, f"{out.name}.old"))
        draft.replace(out)


def write_file(out: Path, content: bytes) -> None:
    with staged(out) as draft:
        draft.write_bytes(content)
