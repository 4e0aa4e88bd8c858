"""The ZIP that the harness's web app exports."""

import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from posixpath import basename, dirname

from ..errors import StoreError
from ..language import tr, tr_later
from ..limits import MAX_ZIP_BYTES
from .jsonl.files import open_log
from .jsonl.frames import is_zstd
from .jsonl.naming import LOG_SUFFIXES, named_version, unescape
from .jsonl.reader import LogReader
from .opener import PIECE_BYTES
from .protocol import Batch, Entry, Position, Store
from .stamps import file_revision

# RuntimeError covers an encrypted member.
_ZIP_ERRORS = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)
# Python unpacks the other methods without any bound on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_UPLOAD = r"(?:^|/)files/[0-9a-f]{2}/"


class ZipStore(Store):
    transient = True

    def __init__(self, location: str) -> None:
        self.location = location
        self._listed: tuple[str, list[Entry]] = ("", [])

    def entries(self) -> Sequence[Entry]:
        try:
            stat = os.stat(self.location)
            if self._listed[0] != file_revision(stat):
                self._listed = file_revision(stat), self._list(stat)
        except _ZIP_ERRORS as error:
            message = tr(
                "Cannot read the ZIP {path}: {cause}. Export or download it again.",
                path=self.location,
                cause=error,
            )
            raise StoreError(message) from error
        return self._listed[1]

    def _list(self, stat: os.stat_result) -> list[Entry]:
        with open_log(self.location) as (file, _), zipfile.ZipFile(file) as archive:
            members = [one for one in archive.infolist() if one.filename.endswith(LOG_SUFFIXES)]
        paths = {one: one.filename.replace("\\", "/") for one in members}  # as old Windows tools do
        logs = [one for one in members if not re.search(_UPLOAD, paths[one])]
        if sum(one.file_size for one in logs) > MAX_ZIP_BYTES:
            message = tr(
                "The logs in {path} unpack to more than the limit of {limit} GiB. "
                "Unpack it and open the folder.",
                path=self.location,
                limit=MAX_ZIP_BYTES // 2**30,
            )
            raise StoreError(message)
        own_name = os.path.basename(self.location).removesuffix(".zip").removeprefix("dsh-session-")
        found: dict[str, Entry] = {}
        # The highest generation in a folder comes last, and so wins.
        for one in sorted(logs, key=lambda one: (_version(paths[one]) or 0, paths[one])):
            renamed = _version(paths[one]) is None
            place = paths[one] if renamed else dirname(paths[one])
            key, name = f"{self.location}/{one.filename}", unescape(basename(place)) or own_name
            revision, modified = file_revision(stat), stat.st_mtime_ns // 1_000_000
            entry = Entry(key, self.location, name, revision, modified, container="zip")
            if not renamed or next(self.read(entry)).header:
                found[place] = entry
        return list(found.values())

    def read(
        self, entry: Entry, after: Position | None = None, *, skim: bool = False
    ) -> Iterator[Batch]:
        member = entry.key.removeprefix(f"{self.location}/")
        log = LogReader(member)
        try:
            with open_log(self.location) as (packed, _), zipfile.ZipFile(packed) as archive:
                if archive.getinfo(member).compress_type not in _METHODS:
                    raise ValueError(
                        tr_later("it is not packed with deflate; unpack the ZIP first")
                    )
                with archive.open(member) as file:
                    compressed = is_zstd(file.read(4))
                    file.seek(0)
                    yield from log.batches(file, compressed)
        except (KeyError, *_ZIP_ERRORS) as error:
            log.fail(tr_later("cannot unpack {member}: {cause}", member=member, cause=error))
        yield log.last_batch()

    def is_held(self, entry: Entry, version: int) -> bool | None:
        return False

    def watch_paths(self, entry: Entry | None = None) -> Sequence[str]:
        return [self.location]


def member_pieces(path: str, name: str) -> Iterator[bytes] | None:
    """The file `name` in a ZIP, below any top folder. None if it is missing or damaged."""
    with suppress(*_ZIP_ERRORS):
        with open_log(path) as (file, _), zipfile.ZipFile(file) as archive:
            members = [one for one in archive.infolist() if one.compress_type in _METHODS]
        for member in members:
            is_named = f"/{member.filename}".replace("\\", "/").endswith(f"/{name}")
            if is_named and member.file_size <= MAX_ZIP_BYTES:
                for _piece in _unpacked(path, member):  # damage shows only at its end
                    pass
                return _unpacked(path, member)
    return None


def _unpacked(path: str, member: zipfile.ZipInfo) -> Iterator[bytes]:
    with open_log(path) as (file, _), zipfile.ZipFile(file) as archive, archive.open(member) as one:
        while piece := one.read(PIECE_BYTES):
            yield piece


def _version(member: str) -> int | None:
    return named_version(basename(member))
