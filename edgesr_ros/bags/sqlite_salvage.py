"""Recovers the complete messages of a truncated sqlite3 bag file into a copy."""

import mmap
import shutil
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

_HEADER = struct.Struct(">16xH")  # the size of a page
_LEAF = 0x0D  # the first byte of a page that holds a table's rows
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}  # by a column's type code
_FIRST_BLOB = 12  # even codes from here on are blobs


def journals(file: Path) -> list[Path]:
    """The write-ahead log or rollback journal that a killed writer left beside the file."""
    beside = (file.with_name(file.name + ending) for ending in ("-wal", "-journal"))
    return [journal for journal in beside if journal.is_file() and journal.stat().st_size]


def apply_journals(source: Path, copy: Path) -> None:
    """Works on a copy, since SQLite rewrites the file as it does so."""
    for file in (source, *journals(source)):
        shutil.copyfile(file, copy.with_name(copy.name + file.name.removeprefix(source.name)))
    with closing(sqlite3.connect(copy)) as database:
        database.execute("PRAGMA journal_mode = DELETE")


def ends_within_a_page(file: Path) -> bool:
    """SQLite would silently read the rest of a partial page as zeros."""
    with file.open("rb") as stream:
        header = stream.read(_HEADER.size)
    return len(header) < _HEADER.size or file.stat().st_size % _page_size(header) > 0


def salvage_sqlite(source: Path, copy: Path) -> None:
    with (
        closing(sqlite3.connect(f"{source.resolve().as_uri()}?immutable=1", uri=True)) as old,
        closing(sqlite3.connect(copy)) as new,
        source.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        old.execute("PRAGMA writable_schema = ON")  # lets a file be shorter than its header says
        known = "'schema', 'topics', 'message_definitions'"
        for (table,) in old.execute(f"SELECT name FROM sqlite_master WHERE name IN ({known})"):
            columns = old.execute(f"PRAGMA table_info({table})").fetchall()
            names = ", ".join(column[1] for column in columns if column[1].isidentifier())
            new.execute(f"CREATE TABLE {table} ({names})")
            places = ", ".join("?" * len(columns))
            with suppress(sqlite3.DatabaseError):
                for row in old.execute(f"SELECT * FROM {table}"):
                    new.execute(f"INSERT INTO {table} VALUES ({places})", row)
        new.execute("CREATE TABLE messages (id INTEGER PRIMARY KEY, topic_id, timestamp, data)")
        new.executemany("INSERT OR IGNORE INTO messages VALUES (?, ?, ?, ?)", _messages(content))
        new.execute("CREATE INDEX by_time ON messages (timestamp)")
        new.commit()


def _page_size(header: bytes | mmap.mmap) -> int:
    size = _HEADER.unpack_from(header)[0]
    return size if size > 1 else 65536


def _messages(content: mmap.mmap) -> Iterator[tuple[int, int, int, bytes]]:
    """Scans the B-tree's leaf pages directly.

    A query needs the interior pages too. SQLite allocates those as the table grows, so they may
    lie beyond the end of a truncated file, and a query then finds no row at all.
    """
    size = _page_size(content)
    for start in range(size, len(content) - size + 1, size):
        page = content[start : start + size]
        count = int.from_bytes(page[3:5], "big") if page[0] == _LEAF else 0
        for (cell,) in struct.iter_unpack(">H", page[8 : 8 + 2 * count]):
            with suppress(IndexError, KeyError, ValueError):  # cut short, or of another table
                length, cell = _varint(page, cell)
                row_id, cell = _varint(page, cell)
                yield row_id, *_message(_row(content, page[cell:], length, size))


def _row(content: mmap.mmap, cell: bytes, length: int, size: int) -> bytes:
    """A long row continues in overflow pages; SQLite's file format sets where it is split."""
    most, least = size - 35, (size - 12) * 32 // 255 - 23
    if length <= most:
        return cell[:length]
    local = least + (length - least) % (size - 4)
    local = local if local <= most else least
    row, link = bytearray(cell[:local]), cell[local : local + 4]
    while len(row) < length:
        start = (int.from_bytes(link, "big") - 1) * size
        if length > len(content) or not 0 < start <= len(content) - size:
            raise IndexError(start)
        link = content[start : start + 4]
        row += content[start + 4 : start + size]
    return bytes(row[:length])


def _message(row: bytes) -> tuple[int, int, bytes]:
    """A row lists its columns' type codes, then their values."""
    (start, place), codes = _varint(row, 0), []
    while place < start:
        code, place = _varint(row, place)
        codes.append(code)
    _, *integer_codes, data_code = codes
    integers = []
    for code in integer_codes:
        end = start + _INTEGER_BYTES[code]
        integers.append(1 if code == 9 else int.from_bytes(row[start:end], "big", signed=True))
        start = end
    if data_code != _FIRST_BLOB + 2 * (len(row) - start):
        raise ValueError(data_code)
    topic_id, timestamp = integers
    return topic_id, timestamp, row[start:]


def _varint(data: bytes, place: int) -> tuple[int, int]:
    """A number in groups of seven bits, and the place after it."""
    number = 0
    for end in range(place, place + 8):
        number = number << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return number, end + 1
    raise ValueError(number)
