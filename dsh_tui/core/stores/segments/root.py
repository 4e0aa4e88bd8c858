"""A folder's logs, and the sessions that its root's segment database holds for that folder."""

import os
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from ...errors import StoreBusyError, StoreError
from ...language import paragraph, tr
from ...log.model import Header
from ..jsonl.folder import FileStore, FolderStore
from ..jsonl.naming import SEGMENTS_DATABASE, SEGMENTS_FOLDER, id_hash, is_project_folder
from ..protocol import Batch, Entry, Position, Store, StoreProblem


def _root_of(folder: str) -> str:
    for project in (folder, os.path.dirname(folder)):
        if is_project_folder(os.path.basename(project)):
            return os.path.dirname(project)
    return folder


def is_imported(root: str, session_id: str) -> bool:
    """Whether the harness has moved this session of a sessions root into its segment store."""
    has_store = os.path.isdir(os.path.join(root, SEGMENTS_FOLDER))
    return has_store and os.path.exists(_routing_record(root, session_id))


def _routing_record(root: str, session_id: str) -> str:
    """The harness writes this file for each session in the database."""
    return os.path.join(root, SEGMENTS_FOLDER, f"{id_hash(session_id)}.json")


class SingleLog(FileStore):
    """A log that was asked for by name is read as it is, and marked if it has been imported."""

    def entries(self) -> Sequence[Entry]:
        root = _root_of(os.path.dirname(self.location))
        return [replace(log, superseded=is_imported(root, log.name)) for log in super().entries()]


class SessionsFolder(Store):
    """A folder's logs, merged with the sessions of its root's segment database.

    The harness leaves a log behind when it imports a session, so the database's row wins.
    """

    transient = False

    def __init__(self, location: str, home: str | None = None) -> None:
        self.location, self.home = location, home
        self._root = _root_of(location)
        self._folder = os.path.join(self._root, SEGMENTS_FOLDER)
        self._logs = FolderStore(location, home)
        self._database: Store | None = None
        self._rows: Sequence[Entry] = ()
        self._merged: tuple[object, Sequence[Entry]] = (None, ())
        self._problems: list[StoreProblem] = []
        self._diverged: dict[tuple[str, str], bool] = {}
        """By a stale log's path and revision."""

    @property
    def _segments(self) -> Store:
        """Opened at first use, since few folders have one."""
        if self._database is None:
            from .store import SegmentStore

            self._database = SegmentStore(os.path.join(self._folder, SEGMENTS_DATABASE), self.home)
        return self._database

    def entries(self) -> Sequence[Entry]:
        return self._merge(self._logs.entries(), lambda: self._segments.entries())

    def relist_paths(self, changed: Set[str]) -> Sequence[Entry]:
        of_logs = {path for path in changed if not path.startswith(self._folder)}
        logs = self._logs.relist_paths(of_logs)
        return self._merge(logs, lambda: self._segments.relist_paths(changed))

    def relist_sessions(self, wanted: Sequence[Entry]) -> Sequence[Entry]:
        return self._merge(self._logs.relist_sessions(wanted), lambda: self._segments.entries())

    def header(self, entry: Entry) -> Header | None:
        return self._holder(entry).header(entry)

    def read(
        self, entry: Entry, after: Position | None = None, *, skim: bool = False
    ) -> Iterator[Batch]:
        return self._holder(entry).read(entry, after, skim=skim)

    def is_held(self, entry: Entry, version: int) -> bool | None:
        return self._holder(entry).is_held(entry, version)

    def last_write(self, entries: Sequence[Entry]) -> list[int]:
        return [time for one in entries for time in self._holder(one).last_write([one])]

    def problems(self) -> Sequence[StoreProblem]:
        of_database = self._database.problems() if self._database else ()
        return [*self._logs.problems(), *of_database, *self._problems]

    def watch_paths(self, entry: Entry | None = None) -> Sequence[str]:
        database = self._segments.watch_paths() if os.path.isdir(self._folder) else ()
        return [*self._logs.watch_paths(entry), *database]

    def reopener(self) -> Callable[[], Store]:
        return partial(SessionsFolder, self.location)

    def close(self) -> None:
        self._logs.close()
        if self._database:
            self._database.close()

    def _holder(self, entry: Entry) -> Store:
        return self._segments if entry.container == "segments" else self._logs

    def _merge(
        self, logs: Sequence[Entry], list_rows: Callable[[], Sequence[Entry]]
    ) -> Sequence[Entry]:
        if not os.path.isdir(self._folder):
            self._merged, self._problems = (None, ()), []
            return logs
        try:
            self._rows = list_rows()
        except StoreError as error:
            if not (isinstance(error, StoreBusyError) and self._rows):
                return self._without_database(logs, error)
        if self._merged[0] != (logs, self._rows):
            self._problems = self._set_aside()
            self._merged = (logs, self._rows), self._with_rows(logs)
        return self._merged[1]

    def _with_rows(self, logs: Sequence[Entry]) -> list[Entry]:
        by_id, inside = {row.name: row for row in self._rows}, os.path.join(self.location, "")
        merged = [
            row for row in self._rows if row.folder and (row.folder + os.sep).startswith(inside)
        ]
        for log in logs:
            row = by_id.get(log.name) if log.folder else None
            if row is None:
                merged.append(log)
            elif self._has_diverged(log, row):
                merged.append(replace(log, key=log.path, superseded=True))
                message = tr(
                    "The log {path} has events that its session in the segment store lacks, so "
                    "both are listed. Resume it only with the SQLite plugin, or only without.",
                    path=log.path,
                )
                self._problems.append(StoreProblem("diverged-log", log.path, message, log.path))
        return merged

    def _has_diverged(self, log: Entry, row: Entry) -> bool:
        """Whether a harness without the SQLite plugin has gone on writing the old log."""
        with suppress(OSError):
            record = os.stat(_routing_record(self._root, row.name))
            if log.modified <= record.st_mtime_ns // 1_000_000:
                return False  # the record was written after the import
        if (log.path, log.revision) not in self._diverged:
            # By time, since an import may renumber the events and fold the stream's chunks.
            old, new = (
                {event.time for batch in self.read(entry) for event in batch.rows}
                for entry in (log, row)
            )
            self._diverged[log.path, log.revision] = bool(old) and max(old) not in new
        return self._diverged[log.path, log.revision]

    def _without_database(self, logs: Sequence[Entry], error: StoreError) -> list[Entry]:
        advice = tr(
            "Its sessions are missing, and the logs that it has superseded may be out of date."
        )
        path = self._segments.location
        self._problems = [
            StoreProblem("unreadable-database", path, paragraph((str(error), advice)))
        ]
        self._merged = (None, ())
        return [replace(log, superseded=is_imported(self._root, log.name)) for log in logs]

    def _set_aside(self) -> list[StoreProblem]:
        """A problem for each damaged database that the harness has replaced with an empty one."""
        from glob import glob

        problems = []
        for name in sorted(glob(f"{SEGMENTS_DATABASE}.unreadable-*", root_dir=self._folder)):
            if not name.endswith(("-wal", "-shm")):
                message = tr(
                    "The harness set a damaged database aside. "
                    "To see what is left of its sessions, open {path}.",
                    path=(path := os.path.join(self._folder, name)),
                )
                problems.append(StoreProblem("unreadable-database", path, message))
        return problems
