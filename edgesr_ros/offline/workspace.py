"""Where a folder's frames gather until all are done, so that a stopped run can go on."""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain, compress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from edgesr_ros.errors import InputError
from edgesr_ros.files.output import cannot_write, partial_names, staged
from edgesr_ros.offline.matching import NamedPair

FORMAT_VERSION = 1
_OWN = ".edgesr"  # in the workspace: the run's record, its journal, its lock, and the other outputs


class Workspace:
    """`OUT.partial`, laid out as OUT will be. A file in it is whole or absent."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, name: Path, extra: str = "") -> Path:
        """Of a file of OUT, or of the other output that `extra` names."""
        return self.folder / _OWN / extra / name if extra else self.folder / name

    def write(self, path: Path, content: bytes) -> None:
        (draft := self.folder / _OWN / "draft").write_bytes(content)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(path)

    def note_finished(self, pair: NamedPair, files: Iterable[Path]) -> None:
        names = [path.relative_to(self.folder).as_posix() for path in files]
        with (self.folder / _OWN / "frames").open("a") as journal:
            journal.write(f"\n{json.dumps([_state(pair), names])}")

    def keep_finished(self, pairs: list[NamedPair]) -> list[bool]:
        """Which are finished. The files of inputs that have since changed or gone are removed."""
        written: dict[str, list[Path]] = {}
        with suppress(FileNotFoundError):
            for line in (self.folder / _OWN / "frames").read_text().splitlines():
                with suppress(ValueError):  # a kill may have cut it short
                    state, names = json.loads(line)
                    written[state] = [self.folder / name for name in names]
        found = [written.get(_state(pair), []) for pair in pairs]
        is_done = [bool(files) and all(map(Path.is_file, files)) for files in found]
        kept = set(chain.from_iterable(compress(found, is_done)))
        for path in set(self.folder.rglob("*")) - kept:
            if path.is_file() and path.parent != self.folder / _OWN:
                path.unlink()
        return is_done

    def finish(self, out: Path, extras: Mapping[str, Path]) -> None:
        for extra, target in extras.items():
            if target.resolve().is_relative_to(out.resolve()):
                target = self.folder / target.resolve().relative_to(out.resolve())
            with staged(target) as draft:
                shutil.move(self.folder / _OWN / extra, draft)
        shutil.rmtree(self.folder / _OWN)
        with staged(out) as draft:
            shutil.move(self.folder, draft)


@contextmanager
def open_workspace(out: Path, run: dict[str, Any]) -> Iterator[Workspace]:
    """The one that an earlier run left, if `run` describes that too; and else a new one."""
    record = json.dumps({"version": FORMAT_VERSION, **run}, default=str, indent=1)
    out = out.resolve()
    names = partial_names(out)
    folder = next(name for name in names if not name.exists() or _record_in(name) == record)
    try:
        (folder / _OWN).mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _OWN / "lock", timeout=0):
            if _record_in(folder) != record:
                (folder / _OWN / "run.json").write_text(record)
            try:
                yield Workspace(folder)
            finally:
                if [path.name for path in folder.glob("*")] == [_OWN]:  # no frame was finished
                    shutil.rmtree(folder)
    except Timeout as error:
        raise InputError(f"Another run is writing {folder}; wait for it to end.") from error
    except OSError as error:
        raise cannot_write(out, error) from error


def _state(pair: NamedPair) -> str:
    """It changes with either file."""
    with suppress(OSError):
        return repr([pair.name, *((s.st_size, s.st_mtime_ns) for s in map(Path.stat, pair[1:]))])
    return ""


def _record_in(folder: Path) -> str:
    with suppress(OSError, UnicodeError):
        return (folder / _OWN / "run.json").read_text()
    return ""
