"""Reads the harness's files without keeping it from deleting or renaming them."""

import os
import sys
from collections.abc import Iterator

PIECE_BYTES = 2**16

if sys.platform == "win32":
    import _winapi
    import msvcrt

    _SHARE_READ_WRITE_DELETE = 7

    def allowing_deletion(path: str, flags: int) -> int:
        """An `opener` for `open`, which by itself forbids others to delete or rename the file."""
        access = _winapi.GENERIC_READ, _SHARE_READ_WRITE_DELETE
        handle = _winapi.CreateFile(path, *access, 0, _winapi.OPEN_EXISTING, 0, 0)
        return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)

else:
    allowing_deletion = os.open


def first_bytes(path: str, count: int) -> bytes:
    with open(path, "rb", opener=allowing_deletion) as file:
        return file.read(count)


def file_pieces(path: str) -> Iterator[bytes]:
    with open(path, "rb", opener=allowing_deletion) as file:
        while piece := file.read(PIECE_BYTES):
            yield piece
