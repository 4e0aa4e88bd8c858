"""A folder of JSONL logs: a sessions root, a project, a session, or an unpacked export."""

import os
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from functools import partial
from stat import S_ISREG

from msgspec import Struct

from ...errors import StoreError
from ...language import tr, tr_later
from ...log.model import Header
from ..protocol import Batch, Entry, Position, Store, StoreProblem, unreadable
from ..rechecks import ON_TRUST, Rechecks
from ..stamps import Stamp, file_revision, is_settled, stamp, stamp_of
from . import locks
from .naming import LOG_SUFFIXES, SEGMENTS_FOLDER, is_backup_name, named_version, unescape

_DEPTH = 2
_EXPORTED_CHILDREN = "subagents"
_UNREADABLE = "unreadable"
_TRUST_SECONDS = 5
_ALWAYS_CHECKED_BYTES = 2**20


def read_file(
    path: str, after: Position | None = None, *, trusting: bool = False
) -> Iterator[Batch]:
    from . import reader  # a command that finds its index current reads no log

    return reader.read_file(path, after, trusting=trusting)


def is_log(path: str) -> bool:
    """Whether the file starts with a session header."""
    from .reader import starts_with_header

    return starts_with_header(path)


def header_fault(path: str) -> str:
    """Why a file for which `is_log` is false has no header, in English."""
    findings = next(read_file(path)).findings
    return findings.damage.detail if findings and findings.damage else ""


def unreadable_store(path: str, error: OSError) -> StoreError:
    return StoreError(
        tr("Cannot read {path}: {cause}. Check its permissions.", path=path, cause=error.strerror)
    )


def log_entry(key: str, path: str, stat: os.stat_result, home: str | None) -> Entry:
    folder, _, name = path.rpartition(os.sep)  # several times as fast as `os.path.split`
    is_renamed = named_version(name) is None
    name = name if is_renamed else unescape(folder.rpartition(os.sep)[2])
    revision, modified = file_revision(stat), stat.st_mtime_ns // 1_000_000
    own_folder = None if is_renamed else folder
    return Entry(key, path, name, revision, modified, False, "jsonl", own_folder, home)


class _Folder(Struct):
    """What a folder held when it had this stamp."""

    stamp: Stamp | None
    subfolders: list[str]
    newest: list[str]
    """Its logs of the highest generation: two, if one was unpacked beside the other."""
    renamed: list[str]
    problems: list[StoreProblem]
    log: tuple[Stamp, Entry] | None = None
    """Its session as last listed, and the stamp that the log had."""


class FolderStore(Store):
    transient = False

    def __init__(self, location: str, home: str | None = None) -> None:
        self.location, self.home = location, home
        self._folders: dict[str, _Folder] = {}
        self._project_folders: list[str] | None = None
        """Folders in which a new session may appear: all but those of one session."""
        self._not_logs: list[Entry] = []
        """Renamed files without a header, which may still be being copied."""
        self._renamed: dict[str, tuple[str, bool]] = {}
        self._entries: list[Entry] = []
        self._rechecks = Rechecks(_TRUST_SECONDS)
        self._problems: list[StoreProblem] = []

    def entries(self) -> Sequence[Entry]:
        found: list[Entry] = []
        seen: dict[str, _Folder] = {}
        self._not_logs = []
        try:
            self._walk(self.location, _DEPTH, found, seen)
        except OSError as error:
            raise unreadable_store(self.location, error) from error
        self._folders, self._project_folders = seen, None
        self._problems = [problem for one in seen.values() for problem in one.problems]
        if found != self._entries:
            self._entries = found
        return self._rechecks.marked(self._entries)

    def relist_paths(self, changed: Set[str]) -> Sequence[Entry]:
        return self._relist(changed, may_trust=True)

    def _relist(self, changed: Set[str], *, may_trust: bool) -> Sequence[Entry]:
        """Look again at these paths. The whole folder is listed only if one is no known log."""
        left = {path for path in changed if f"{path}{os.sep}".startswith(self.location + os.sep)}
        entries = self._entries.copy()
        for at in [at for at, entry in enumerate(entries) if entry.path in left]:
            old = entries[at]
            with suppress(OSError):
                if S_ISREG((now := os.stat(old.path)).st_mode):
                    entries[at] = log_entry(old.key, old.path, now, self.home)
                    left.discard(old.path)
                    if may_trust and now.st_size > _ALWAYS_CHECKED_BYTES and entries[at] != old:
                        self._rechecks.put_off([old])
        if left:
            return self.entries()
        if entries != self._entries:
            self._entries = entries
        return self._rechecks.marked(self._entries)

    def relist_sessions(self, wanted: Sequence[Entry]) -> Sequence[Entry]:
        """Looks only at these logs and at the folders in which a new session could appear.

        With a whole listing for each, reading all sessions in turn would take quadratic time.
        """
        folders = self._folders
        if self._project_folders is None:
            self._project_folders = [
                path
                for path, one in folders.items()
                if not one.newest or not folders.keys().isdisjoint(one.subfolders)
            ]
        ours = [
            entry for entry in (*wanted, *self._not_logs) if os.path.dirname(entry.path) in folders
        ]
        paths = self.location, *self._project_folders, *(os.path.dirname(one.path) for one in ours)
        with suppress(OSError, KeyError):
            if all(folders[path].stamp == stamp_of(os.stat(path)) for path in paths):
                grown = {
                    one.path for one in ours if one.revision != file_revision(os.stat(one.path))
                }
                if grown:
                    return self._relist(grown, may_trust=False)
                return self._rechecks.marked(self._entries)
        return self.entries()

    def header(self, entry: Entry) -> Header | None:
        from .reader import opening

        return opening(entry.path).header or super().header(entry)

    def read(
        self, entry: Entry, after: Position | None = None, *, skim: bool = False
    ) -> Iterator[Batch]:
        if entry.revision == _UNREADABLE:
            return iter([unreadable(tr_later("cannot open this folder; check its permissions"))])
        return read_file(entry.path, after, trusting=entry.revision.endswith(ON_TRUST))

    def is_held(self, entry: Entry, version: int) -> bool | None:
        return locks.is_held(os.path.dirname(entry.path), version)

    def problems(self) -> Sequence[StoreProblem]:
        return self._problems

    def watch_paths(self, entry: Entry | None = None) -> Sequence[str]:
        return [entry.folder] if entry and entry.folder else [self.location]

    def reopener(self) -> Callable[[], Store]:
        return partial(FolderStore, self.location)

    def close(self) -> None:
        self._folders, self._project_folders = {}, None

    def _walk(
        self,
        path: str,
        depth: int,
        found: list[Entry],
        seen: dict[str, _Folder],
        *,
        in_export: bool = False,
    ) -> None:
        """An export's `subagents` folder is entered at any depth, but none inside it."""
        now = stamp(path)
        if now is None or (path == self.location and not os.path.isdir(path)):
            return
        folder = self._folders.get(path)
        if folder is None or folder.stamp != now:
            folder = _list_folder(path, now if is_settled(now) else None)
        seen[path] = folder
        if folder.newest and (entry := _session_entry(path, folder, self.home)):
            found.append(entry)
        for log in folder.renamed:
            found += self._renamed_entry(log)
        for subfolder in folder.subfolders:
            exported = bool(folder.newest) and os.path.basename(subfolder) == _EXPORTED_CHILDREN
            left = 1 if exported and not in_export else depth - 1
            if left < 0:
                continue
            try:
                self._walk(subfolder, left, found, seen, in_export=in_export or exported)
            except FileNotFoundError:
                pass
            except OSError:
                name = unescape(os.path.basename(subfolder))
                where = subfolder, subfolder, name
                found.append(Entry(*where, _UNREADABLE, 0, False, "jsonl", None, self.home))

    def _renamed_entry(self, path: str) -> list[Entry]:
        try:
            entry = log_entry(path, path, os.stat(path), self.home)
        except OSError:
            return []
        if self._renamed.get(path, ("",))[0] != entry.revision:
            self._renamed[path] = (entry.revision, is_log(path))
        if self._renamed[path][1]:
            return [entry]
        self._not_logs.append(entry)
        return []


def _list_folder(path: str, taken: Stamp | None) -> _Folder:
    folder = _Folder(taken, [], [], [], [])
    highest, backups = -1, []
    with os.scandir(path) as items:
        for item in sorted(items, key=lambda item: item.name):
            if item.is_symlink() and (problem := link_problem(item.path)):
                folder.problems.append(problem)
                folder.stamp = None  # its target can come back while this folder stays the same
            elif item.is_dir():
                if not item.name.startswith(".dsh-mkdir-") and item.name != SEGMENTS_FOLDER:
                    folder.subfolders.append(item.path)
            elif not item.is_file():
                continue  # reading a pipe or a device could block
            elif (version := named_version(item.name)) is None:
                if item.name.endswith(LOG_SUFFIXES):
                    folder.renamed.append(item.path)
                elif is_backup_name(item.name):
                    backups.append(item.path)
            elif version > highest:
                highest, folder.newest = version, [item.path]
            elif version == highest:
                folder.newest.append(item.path)
    if not folder.newest:
        folder.renamed += backups
    return folder


def link_problem(path: str) -> StoreProblem | None:
    try:
        os.stat(path)
    except OSError as error:
        message = tr(
            "The link {path} cannot be followed ({cause}), so any sessions behind it are missing. "
            "Mend or remove the link.",
            path=path,
            cause=error.strerror,
        )
        return StoreProblem("broken-link", path, message)
    return None


def _session_entry(path: str, folder: _Folder, home: str | None) -> Entry | None:
    """Of a log and its unpacked copy, the compressed one wins: the harness goes on writing it."""
    try:
        stat = os.stat(log := folder.newest[-1])
    except FileNotFoundError:
        return None
    now = stamp_of(stat)
    if folder.log is None or folder.log[0] != now:
        folder.log = now, log_entry(path, log, stat, home)
    return folder.log[1]


class FileStore(Store):
    """A single log, under any name."""

    transient = True

    def __init__(self, location: str, home: str | None = None) -> None:
        self.location, self.home = location, home

    def entries(self) -> Sequence[Entry]:
        try:
            return [log_entry(self.location, self.location, os.stat(self.location), self.home)]
        except FileNotFoundError:
            return []
        except OSError as error:
            raise unreadable_store(self.location, error) from error

    def read(
        self, entry: Entry, after: Position | None = None, *, skim: bool = False
    ) -> Iterator[Batch]:
        return read_file(self.location, after)

    def is_held(self, entry: Entry, version: int) -> bool | None:
        return locks.is_held(os.path.dirname(self.location), version)

    def watch_paths(self, entry: Entry | None = None) -> Sequence[str]:
        return [self.location]

    def reopener(self) -> Callable[[], Store]:
        return partial(FileStore, self.location)
