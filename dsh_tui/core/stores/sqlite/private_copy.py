"""Copies of a database that SQLite may write to, in files that have no name.

The system removes such a file when its process ends, however it ends, so no transcript is left in
the temporary folder. SQLite finds a database's sidecars by name, so it gets a file system of ours.
"""

import os
import shutil
from tempfile import TemporaryFile
from typing import Any

import apsw

from ..opener import allowing_deletion


class PrivateFiles(apsw.VFS):
    """A SQLite file system of nameless files. It has no locks: connect once to each database."""

    def __init__(self) -> None:
        self._name = f"dsh-tui-{id(self)}"
        self._files: dict[str, _NamelessFile] = {}
        self._connections: list[apsw.Connection] = []
        super().__init__(self._name, "")

    def copy(self, source: str, name: str) -> None:
        self._files[name] = _NamelessFile()
        with open(source, "rb", opener=allowing_deletion) as original:
            shutil.copyfileobj(original, self._files[name].file)

    def connect(self, name: str) -> apsw.Connection:
        self._connections.append(connection := apsw.Connection(name, vfs=self._name))
        # In exclusive mode, a WAL needs no shared memory.
        connection.execute(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA trusted_schema = OFF"
        ).fetchall()
        connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        return connection

    def close(self) -> None:
        for connection in self._connections:
            connection.close(True)
        for name in list(self._files):
            self.xDelete(name, False)
        self.unregister()

    def xOpen(self, name: str | apsw.URIFilename | None, flags: list[int]) -> Any:
        name = name.filename() if isinstance(name, apsw.URIFilename) else name
        name, flags[1] = name or os.urandom(8).hex(), flags[0]
        if name not in self._files:
            self._files[name] = _NamelessFile()
        return self._files[name]

    def xAccess(self, pathname: str, flags: int) -> bool:
        return pathname in self._files

    def xDelete(self, filename: str, syncdir: bool) -> None:
        if filename in self._files:
            self._files.pop(filename).file.close()

    def xFullPathname(self, name: str) -> str:
        return name


class _NamelessFile:
    def __init__(self) -> None:
        self.file = TemporaryFile()  # noqa: SIM115

    def xRead(self, amount: int, offset: int) -> bytes:
        self.file.seek(offset)
        return self.file.read(amount)

    def xWrite(self, data: bytes, offset: int) -> None:
        self.file.seek(offset)
        self.file.write(data)

    def xTruncate(self, size: int) -> None:
        self.file.truncate(size)

    def xFileSize(self) -> int:
        return self.file.seek(0, os.SEEK_END)

    def _nothing(self, *_: object) -> bool:
        return False

    def xSectorSize(self) -> int:
        return 4096

    def xDeviceCharacteristics(self) -> int:
        return 0

    xLock = xUnlock = xCheckReservedLock = xSync = xFileControl = xClose = _nothing
