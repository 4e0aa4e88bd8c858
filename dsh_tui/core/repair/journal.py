"""The record of one repair, kept with the originals in a folder beside the sessions root."""

import os
import shutil
import time
from contextlib import suppress

import msgspec
from msgspec import Struct

from ..log import jsontext
from .files import remove_empty_folders, write_whole

_RECORD_NAME = "repair.json"
_IGNORE_NAME = ".gitignore"


class Journal(Struct, frozen=True, rename="camel"):
    """What a repair is about to do, saved before it starts. Paths are relative to the root."""

    id: str
    log: str | None
    """The session's log after the repair. None if only a stray file was moved."""
    digest_before: str | None
    """Of the file at `log`. None if there was none."""
    digest_after: str | None
    moved: list[str]
    """Files and folders that left the root."""
    new_folders: list[str]
    """The innermost first."""
    sources: list[str]
    """The logs that the new one was made from. Without them, it is the only copy."""


class Backup(Struct, frozen=True):
    """The folder that keeps one repair's originals and its journal."""

    root: str
    folder: str
    journal: Journal

    def in_root(self, path: str) -> str:
        return os.path.join(self.root, path)

    def kept(self, path: str) -> str:
        """Where the original of this path is."""
        return os.path.join(self.folder, "kept", path)

    def save(self) -> None:
        # A root can lie inside a user's project, whose repository should not gain transcripts.
        write_whole(os.path.join(os.path.dirname(self.folder), _IGNORE_NAME), [b"*\n"])
        write_whole(os.path.join(self.folder, _RECORD_NAME), [jsontext.dumps(self.journal)])

    def discard(self) -> None:
        """Delete the backup. Call this only once all that it keeps is back in the root."""
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(self.folder, _RECORD_NAME))
        shutil.rmtree(self.folder, ignore_errors=True)
        shelf = os.path.dirname(self.folder)
        with suppress(OSError):
            if os.listdir(shelf) == [_IGNORE_NAME]:
                os.unlink(os.path.join(shelf, _IGNORE_NAME))
        remove_empty_folders([shelf])


def backups_folder(root: str) -> str:
    """Where a root's originals are kept. Inside it, they would break the harness's list."""
    return f"{os.path.realpath(root)}-before-repair"


def new_backup(root: str, journal: Journal) -> Backup:
    """A backup that is not saved yet, in a folder whose name sorts by time."""
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    name = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime(seconds))}.{nanoseconds:09}Z"
    while os.path.lexists(folder := os.path.join(backups_folder(root), name)):
        name += "+"
    return Backup(root, folder, journal)


def backups_of(root: str) -> list[Backup]:
    """The backups of a root's repairs, the newest first."""
    shelf, found = backups_folder(root), []
    for name in sorted(os.listdir(shelf) if os.path.isdir(shelf) else (), reverse=True):
        folder = os.path.join(shelf, name)
        with suppress(OSError, ValueError), open(os.path.join(folder, _RECORD_NAME), "rb") as file:
            journal = msgspec.convert(jsontext.loads(file.read()), Journal)
            paths = journal.log or "", *journal.moved, *journal.new_folders, *journal.sources
            if all(map(_stays_inside, paths)):
                found.append(Backup(root, folder, journal))
    return found


def _stays_inside(path: str) -> bool:
    return not (os.path.isabs(path) or os.path.splitdrive(path)[0] or ".." in path.split(os.sep))
