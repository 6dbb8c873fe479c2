"""Opens the files of a ROS 2 bag, in whatever state a recorder or a transfer left them."""

import re
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rosbags import rosbag2
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from edgesr_ros.bags.mcap_salvage import salvage_mcap
from edgesr_ros.bags.sqlite_salvage import (
    apply_journals,
    ends_within_a_page,
    journals,
    salvage_sqlite,
)
from edgesr_ros.files import zstd

METADATA = "metadata.yaml"
_STORAGE_NAME = re.compile(r".*\.(mcap|db3)(\.zstd)?")


class UriPath(type(Path())):  # type: ignore[misc]
    """rosbags formats a path into an SQLite URI as it is, where #, ? and % mean other things."""

    def __format__(self, spec: str) -> str:
        return quote(bytes(self))


def storage_files(path: Path) -> list[Path]:
    """A folder's .mcap and .db3 files in recording order, or `path` itself if it is one."""
    files = [f for f in (path, *path.glob("*")) if _STORAGE_NAME.fullmatch(f.name) and f.is_file()]
    # A recorder removes a file only once its compressed copy is whole.
    files = [f for f in files if f.suffix != ".zstd" or f.with_suffix("") not in files]
    return sorted(files, key=lambda file: [int(n) for n in re.findall(r"\d+", file.name)])


def is_mcap(path: Path) -> bool:
    return any(".mcap" in file.suffixes[-2:] for file in storage_files(path))


def bag_parts(path: Path) -> list[Path]:
    """The paths that a replay must not overwrite: the whole bag, even if `path` is one file."""
    folder = path if path.is_dir() else path.parent
    files = storage_files(folder)
    parts = [*files, *(journal for file in files for journal in journals(file))]
    is_bag = folder == path or (folder / METADATA).is_file()
    return [path, *parts, *([folder / METADATA] if is_bag else [])]


def open_storage(path: Path, stack: ExitStack) -> tuple[list[Any], bool]:
    """The readers, which `stack` closes, and whether a part of the bag is missing."""
    files = storage_files(path)
    try:
        if not any(map(_needs_repair, files)):
            return [stack.enter_context(rosbag2.Reader(UriPath(path)))], False
    except Exception:
        if not files:
            raise
    # A recorder that is killed leaves no metadata, and its last file open or even empty.
    readers, errors, is_cut_short = [], [], False
    for file in files:
        try:
            reader, is_whole = _open_file(file, stack)
        except OSError:
            raise
        except Exception as error:
            errors.append(error)
        else:
            readers.append(reader)
            is_cut_short |= not is_whole
    if not readers:
        raise errors[0]
    is_cut_short |= sum(reader.message_count for reader in readers) < _declared_message_count(path)
    return readers, is_cut_short or bool(errors)


def _needs_repair(file: Path) -> bool:
    return file.suffix == ".db3" and bool(journals(file) or ends_within_a_page(file))


def _open_file(file: Path, stack: ExitStack) -> tuple[Any, bool]:
    folder, is_whole = Path(stack.enter_context(tempfile.TemporaryDirectory())), True
    if file.suffix == ".zstd":
        is_whole = _decompress(file, file := folder / file.stem)
    if journals(file):
        apply_journals(file, file := folder / file.name)
    with suppress(Exception):
        if not _needs_repair(file):
            return stack.enter_context(rosbag2.Reader(UriPath(file))), is_whole
    copy = folder / f"salvaged-{file.name}"
    (salvage_mcap if file.suffix == ".mcap" else salvage_sqlite)(file, copy)
    reader: Any = stack.enter_context(rosbag2.Reader(UriPath(copy)))
    if file.suffix == ".mcap":
        # Recorders write a little out of order, which `messages` refuses where there is no index.
        reader.storage.messages = reader.storage.messages_scan
    return reader, False


def _decompress(source: Path, copy: Path) -> bool:
    """Decompresses as much as it can. Returns False if the file is truncated or corrupt."""
    with zstd.ZstdFile(source) as old, copy.open("wb") as new, suppress(EOFError, zstd.ZstdError):
        new.writelines(iter(old.read1, b""))
        return True
    return False


def _declared_message_count(folder: Path) -> int:
    with suppress(OSError, YAMLError, LookupError, TypeError, ValueError):
        metadata = YAML(typ="safe").load(folder / METADATA)
        return int(metadata["rosbag2_bagfile_information"]["message_count"])
    return 0
