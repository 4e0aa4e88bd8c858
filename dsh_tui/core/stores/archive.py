"""The ZIP that the harness's web app exports."""

import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from posixpath import basename, dirname

from ..errors import StoreError
from .folder import log_entry
from .frames import is_zstd
from .jsonl import LogReader, unreadable
from .naming import named_version
from .protocol import Batch, Entry, Position

# RuntimeError covers an encrypted member and an unknown compression method.
_ZIP_ERRORS = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


class ZipStore:
    transient = True

    def __init__(self, location: str) -> None:
        self.location = location

    def entries(self) -> Sequence[Entry]:
        try:
            stat = os.stat(self.location)
            with zipfile.ZipFile(self.location) as archive:
                members = archive.namelist()
        except _ZIP_ERRORS as error:
            raise StoreError(
                f"cannot read the ZIP {self.location}: {error}; export or download it again"
            ) from error
        logs = sorted(
            (version, member)
            for member in members
            if (version := named_version(basename(member))) is not None and not _is_upload(member)
        )
        newest = {dirname(member): member for _, member in logs}
        own_name = os.path.basename(self.location).removesuffix(".zip").removeprefix("dsh-session-")
        return [
            log_entry(
                f"{self.location}/{member}", self.location, basename(folder) or own_name, stat
            )
            for folder, member in newest.items()
        ]

    def read(
        self, entry: Entry, after: Position | None = None, *, skim: bool = False
    ) -> Iterator[Batch]:
        member = entry.key.removeprefix(f"{self.location}/")
        log = LogReader(member)
        try:
            with zipfile.ZipFile(self.location) as archive, archive.open(member) as file:
                compressed = is_zstd(file.read(4))
                file.seek(0)
                yield from log.batches(file, compressed)
        except (KeyError, *_ZIP_ERRORS) as error:
            yield unreadable(f"cannot unpack {member}: {error}")
        else:
            yield log.last_batch()

    def is_held(self, entry: Entry, version: int) -> bool | None:
        return False

    def close(self) -> None:
        """Nothing stays open between reads."""


def _is_upload(member: str) -> bool:
    return member.startswith("files/")
