"""Opens a log or a ZIP without keeping the harness from deleting or replacing it."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from ...errors import StoreBusyError
from ...language import tr


@contextmanager
def open_log(path: str) -> Iterator[tuple[IO[bytes], os.stat_result]]:
    if sys.platform == "win32":
        with io.BufferedReader(raw := _BrieflyOpenFile(path)) as file:
            yield file, raw.stat
    else:
        with open(path, "rb") as file:
            yield file, os.fstat(file.fileno())


if sys.platform == "win32":
    import _winapi
    import msvcrt

    _SHARE_READ_WRITE_DELETE = 7

    def _open_shared(path: str, flags: int) -> int:
        """Python's own `open` forbids others to delete or rename the file."""
        access = _winapi.GENERIC_READ, _SHARE_READ_WRITE_DELETE
        handle = _winapi.CreateFile(path, *access, 0, _winapi.OPEN_EXISTING, 0, 0)
        return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)

    class _BrieflyOpenFile(io.RawIOBase):
        """Open only during each read, since Windows lets nobody replace an open file."""

        def __init__(self, path: str) -> None:
            self._path, self._at, self.stat = path, 0, os.stat(path)

        def readable(self) -> bool:
            return True

        def seekable(self) -> bool:
            return True

        def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
            self._at = offset + (0, self._at, self.stat.st_size)[whence]
            return self._at

        def readinto(self, buffer: Any) -> int:
            with open(self._path, "rb", buffering=0, opener=_open_shared) as file:
                if os.fstat(file.fileno()).st_ino != self.stat.st_ino:
                    message = tr("{path} was replaced while it was read.", path=self._path)
                    raise StoreBusyError(message)
                file.seek(self._at)
                count = file.readinto(buffer) or 0
            self._at += count
            return count
