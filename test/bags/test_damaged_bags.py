"""Bags as crashes, transfers and users leave them."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from recordings import PERIOD, START, image, read_bag, recording, write_bag

from edgesr_ros.bags.reader import open_bag
from edgesr_ros.bags.storage import storage_files

KINDS = [
    *((storage, mode) for storage in ("MCAP", "SQLITE3") for mode in ("NONE", "FILE", "MESSAGE")),
    ("MCAP", "STORAGE"),
]


def noise(count, side=64):
    """Images that do not compress, so that a share of the file is that share of them."""
    pixels = np.random.default_rng(0).integers(0, 256, (count, side, side), np.uint8)
    return [("/noise", START + n, image(p, "mono8", START + n)) for n, p in enumerate(pixels)]


def contents(path):
    with open_bag(path) as bag:
        found = [bag.decode(record).data.tobytes() for record in bag.records(["/noise"])]
        return found, bag.is_cut_short


def whole(records):
    return [content.data.tobytes() for *_, content in records]


@pytest.mark.parametrize(("storage", "compression"), KINDS)
@pytest.mark.parametrize("name", ["in", "run#2", "what?", "100%41"])
def test_a_whole_bag_opens_under_any_name_and_as_a_bare_file(tmp_path, storage, compression, name):
    plain = write_bag(tmp_path / "plain", noise(3), storage, compression)
    (file,) = storage_files(bag := plain.rename(tmp_path / f"in {name}"))
    metadata = bag / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("plain.", f"x{name}."))
    file = file.rename(bag / file.name.replace("plain", f"x{name}"))
    assert contents(bag) == contents(file) == (whole(noise(3)), False)


def test_a_sqlite_bag_is_written_under_any_name(edgesr):
    edgesr("replay", write_bag(Path("in"), recording(), "SQLITE3"), "a?b/run#2%41")
    assert "Wrote 3 frames" in edgesr("replay", "a?b/run#2%41", "again")
    assert sorted(path.name for path in Path().iterdir()) == ["a?b", "again", "in"]


@pytest.mark.parametrize(("storage", "compression"), KINDS)
@pytest.mark.parametrize("count", [200, 600])  # within one MCAP chunk; an SQLite tree of 3 levels
def test_a_cut_bag_gives_what_is_whole(tmp_path, storage, compression, count):
    records = noise(count, 60)
    (file,) = storage_files(bag := write_bag(tmp_path / "in", records, storage, compression))
    os.truncate(file, file.stat().st_size * 6 // 10)
    found, is_cut_short = contents(bag)
    block = 2**17 // 60**2 if compression in ("FILE", "STORAGE") else 0  # zstd unpacks whole ones
    assert len(found) > 0.57 * count - block
    assert is_cut_short and found == whole(records)[: len(found)]


@pytest.mark.parametrize(("storage", "compression"), KINDS)
def test_a_tail_of_zeros_gives_what_is_whole(tmp_path, storage, compression):
    records = noise(200, 60)
    (file,) = storage_files(bag := write_bag(tmp_path / "in", records, storage, compression))
    size = file.stat().st_size
    os.truncate(file, size * 6 // 10 // 4096 * 4096)
    os.truncate(file, size)
    found, is_cut_short = contents(bag)
    assert len(found) > 70 and is_cut_short and found == whole(records)[: len(found)]


def test_long_sqlite_rows_survive_a_cut_in_the_last_page(tmp_path):
    records = noise(5, 200)
    (file,) = storage_files(bag := write_bag(tmp_path / "in", records, "SQLITE3"))
    os.truncate(file, file.stat().st_size - 100)
    found, is_cut_short = contents(bag)
    assert is_cut_short and len(found) >= 4 and found == whole(records)[: len(found)]


def test_rows_that_a_killed_recorder_left_in_its_log_count(tmp_path):
    (file,) = storage_files(write_bag(tmp_path / "in", noise(2), "SQLITE3"))
    with closing(sqlite3.connect(file)) as recorder:
        recorder.execute("PRAGMA journal_mode = WAL")
        recorder.execute("INSERT INTO messages SELECT NULL, 1, timestamp + 9, data FROM messages")
        recorder.commit()
        shutil.copytree(tmp_path / "in", tmp_path / "killed")
    assert contents(tmp_path / "killed")[0] == 2 * whole(noise(2))


@pytest.mark.parametrize(
    ("storage", "compression", "last", "size"),
    [("MCAP", "NONE", "mcap", 0), ("MCAP", "FILE", "mcap", 5), ("SQLITE3", "FILE", "db3", 0)],
)
def test_a_split_bag_with_an_empty_last_file_keeps_its_frames(
    edgesr, storage, compression, last, size
):
    Path("split").mkdir()
    for part in range(2):
        records = recording(start=START + part * 3 * PERIOD)
        (file,) = storage_files(write_bag(Path(f"part_{part}"), records, storage, compression))
        file.rename(Path("split", file.name))
    Path(f"split/part_2.{last}").write_bytes(bytes(size))
    assert "cut short" in edgesr("replay", "split", "out", fails=True)
    assert len(read_bag(Path("out.partial"))["/edgesr/depth/image_rect"]) == 6
