"""Zstandard, which joined the standard library in Python 3.14."""

import sys

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdDecompressor, ZstdError, ZstdFile, compress, decompress
else:
    from backports.zstd import ZstdDecompressor, ZstdError, ZstdFile, compress, decompress

__all__ = ["ZstdDecompressor", "ZstdError", "ZstdFile", "compress", "decompress", "is_compressed"]

_MAGIC = b"\x28\xb5\x2f\xfd"


def is_compressed(data: bytes | memoryview) -> bool:
    return data[: len(_MAGIC)] == _MAGIC
