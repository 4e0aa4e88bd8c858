"""Opens a log or a ZIP without keeping the harness from deleting or replacing it."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from ...errors import StoreBusyError
from ...language import tr
from ..opener import allowing_deletion


@contextmanager
def open_log(path: str) -> Iterator[tuple[IO[bytes], os.stat_result]]:
    if sys.platform == "win32":
        with io.BufferedReader(raw := _BrieflyOpenFile(path)) as file:
            yield file, raw.stat
    else:
        with open(path, "rb") as file:
            yield file, os.fstat(file.fileno())


if sys.platform == "win32":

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
            with open(self._path, "rb", buffering=0, opener=allowing_deletion) as file:
                if os.fstat(file.fileno()).st_ino != self.stat.st_ino:
                    message = tr("{path} was replaced while it was read.", path=self._path)
                    raise StoreBusyError(message)
                file.seek(self._at)
                count = file.readinto(buffer) or 0
            self._at += count
            return count
