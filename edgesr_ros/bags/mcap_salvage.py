"""Recovers the complete records of a truncated MCAP file into a copy."""

import struct
from collections.abc import Iterator
from io import SEEK_END, BytesIO
from pathlib import Path
from typing import BinaryIO

from lz4.frame import LZ4FrameDecompressor

from edgesr_ros.files import zstd

_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")  # type and length; the content follows
_CHUNK_START = struct.Struct("<28xI")  # ends in the length of the compression's name
_UNWRITTEN, _FOOTER, _CHUNK, _DATA_END = 0x00, 0x02, 0x06, 0x0F
_BLOCK = 1 << 20
_DECOMPRESSORS = {b"zstd": zstd.ZstdDecompressor, b"lz4": LZ4FrameDecompressor}


def salvage_mcap(source: Path, copy: Path) -> None:
    with source.open("rb") as old, copy.open("wb") as new:
        new.write(old.read(len(_MAGIC)))
        new.writelines(_whole_records(old, _written_length(old)))
        # A footer that points to no index tells a reader to scan the file.
        new.write(_RECORD.pack(_FOOTER, 20) + bytes(20) + _MAGIC)


def _written_length(file: BinaryIO) -> int:
    """After a power cut, the blocks that never reached the disk read as zeros."""
    start, end = file.tell(), file.seek(0, SEEK_END)
    while end > start:
        first = file.seek(max(end - _BLOCK, start))
        if (end := first + len(file.read(end - first).rstrip(b"\0"))) > first:
            break
    file.seek(start)
    return end


def _whole_records(file: BinaryIO, end: int) -> Iterator[bytes]:
    while len(head := file.read(_RECORD.size)) == _RECORD.size:
        kind, length = _RECORD.unpack(head)
        if kind in (_UNWRITTEN, _DATA_END):
            return
        if length > end - file.tell():
            # A chunk may hold many frames, or all of them.
            if kind == _CHUNK:
                records = _unpacked(file.read(max(end - file.tell(), 0)))
                yield from _whole_records(BytesIO(records), len(records))
            return
        yield head + file.read(length)


def _unpacked(cut_chunk: bytes) -> bytes:
    if len(cut_chunk) < _CHUNK_START.size:
        return b""
    end = _CHUNK_START.size + _CHUNK_START.unpack_from(cut_chunk)[0]
    compression, records = cut_chunk[_CHUNK_START.size : end], cut_chunk[end + 8 :]
    decompressor = _DECOMPRESSORS.get(compression)
    return decompressor().decompress(records) if decompressor else records
