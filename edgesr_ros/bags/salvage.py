"""Copies what is whole in a storage file that a crash or a broken transfer cut short."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

_MCAP_MAGIC = b"\x89MCAP0\r\n"
_MCAP_DATA_END = 0x0F
# A footer record that points to no index, which tells a reader to scan the file.
_MCAP_FOOTER = b"\x02" + (20).to_bytes(8, "little") + bytes(20) + _MCAP_MAGIC


def salvage(source: Path, copy: Path) -> None:
    if source.suffix == ".mcap":
        _salvage_mcap(source, copy)
    else:
        _salvage_sqlite(source, copy)


def _salvage_mcap(source: Path, copy: Path) -> None:
    """A record is a byte of type, eight of length, and its content."""
    size, end = source.stat().st_size, len(_MCAP_MAGIC)
    shutil.copyfile(source, copy)
    with copy.open("r+b") as file:
        while file.seek(end) + 9 <= size and (record := file.read(9))[0] not in (0, _MCAP_DATA_END):
            if (after := end + 9 + int.from_bytes(record[1:], "little")) > size:
                break
            end = after
        file.truncate(file.seek(end))
        file.write(_MCAP_FOOTER)


def _salvage_sqlite(source: Path, copy: Path) -> None:
    with (
        closing(sqlite3.connect(f"{source.resolve().as_uri()}?immutable=1", uri=True)) as old,
        closing(sqlite3.connect(copy)) as new,
    ):
        old.execute("PRAGMA writable_schema = ON")  # lets a file be shorter than its header says
        known = "'schema', 'topics', 'message_definitions', 'messages'"
        for (table,) in old.execute(f"SELECT name FROM sqlite_master WHERE name IN ({known})"):
            columns = old.execute(f"PRAGMA table_info({table})").fetchall()
            names = ", ".join(column[1] for column in columns if column[1].isidentifier())
            new.execute(f"CREATE TABLE {table} ({names})")
            places = ", ".join("?" * len(columns))
            with suppress(sqlite3.DatabaseError):
                for row in old.execute(f"SELECT * FROM {table}"):
                    new.execute(f"INSERT INTO {table} VALUES ({places})", row)
        new.execute("CREATE INDEX by_time ON messages (timestamp)")
        new.commit()
