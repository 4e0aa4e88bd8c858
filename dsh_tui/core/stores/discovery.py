"""From a path, or from none, to stores."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence

from ..errors import StoreError
from ..language import paragraph, tr
from . import homes
from .jsonl.folder import header_fault, is_log, link_problem, unreadable_store
from .jsonl.naming import SEGMENTS_FOLDER, is_project_folder, named_version
from .opener import first_bytes
from .protocol import Batch, Entry, Position, Store, StoreProblem
from .segments.root import SessionsFolder, SingleLog
from .sqlite.access import SEGMENTS_APPLICATION_ID, gate, is_lent

PathLike = str | os.PathLike[str]


class StoreGroup(Store):
    """Several stores as one."""

    def __init__(self, location: str, members: Iterable[Store]) -> None:
        self.location = location
        self.members = [leaf for member in members for leaf in leaves(member)]
        self.transient = all(member.transient for member in self.members)
        self._owners: dict[str, Store] = {}

    def entries(self) -> Sequence[Entry]:
        listed = {entry.key: (entry, one) for one in self.members for entry in one.entries()}
        self._owners = {key: store for key, (_, store) in listed.items()}
        return [entry for entry, _ in listed.values()]

    def read(
        self, entry: Entry, after: Position | None = None, *, skim: bool = False
    ) -> Iterator[Batch]:
        return self._owners[entry.key].read(entry, after, skim=skim)

    def is_held(self, entry: Entry, version: int) -> bool | None:
        return self._owners[entry.key].is_held(entry, version)

    def problems(self) -> Sequence[StoreProblem]:
        return [problem for member in self.members for problem in member.problems()]

    def watch_paths(self, entry: Entry | None = None) -> Sequence[str]:
        return [path for member in self.members for path in member.watch_paths()]

    def close(self) -> None:
        for member in self.members:
            member.close()


def leaves(store: Store) -> list[Store]:
    """The single stores in `store`, each once."""
    members = store.members if isinstance(store, StoreGroup) else [store]
    return list({member.location: member for member in members}.values())


def list_each(store: Store) -> tuple[dict[str, tuple[Store, Entry]], list[StoreError]]:
    """By key, each session with the single store that holds it; and why some stores gave none."""
    listed: dict[str, tuple[Store, Entry]] = {}
    failures = []
    for one in leaves(store):
        try:
            listed |= {entry.key: (one, entry) for entry in one.entries()}
        except StoreError as error:
            failures.append(error)
    return listed, failures


def open_store(path: PathLike, *more: PathLike) -> Store:
    """Open what lies at each path, read-only. Raises StoreError for anything that is no store."""
    stores = [_open(os.path.expanduser(one)) for one in (path, *more)]
    return StoreGroup(stores[0].location, stores) if more else stores[0]


def default_locations() -> list[str]:
    """Where sessions are looked for when no store is named. The first is the harness's home."""
    home = homes.resolved([homes.harness_home()])
    return [*home, *homes.harness_roots(), *homes.app_homes(), *homes.configured_stores()]


def discover_stores() -> Store:
    """The default locations as one store. Those that do not exist yet are empty until they do."""
    stores = [_home(path) for path in (*homes.resolved([homes.harness_home()]), *homes.app_homes())]
    stores += [_folder(root) for root in homes.harness_roots()]
    for path in homes.configured_stores():
        try:
            stores.append(_open(path))
        except StoreError as error:
            stores.append(_Unopened(path, StoreProblem("unopened-store", path, str(error))))
    return StoreGroup(stores[0].location if stores else "", stores)


class _Unopened(Store):
    """Stands for a store that is out of reach, as on a disk that is unplugged, and says so."""

    transient = True

    def __init__(self, location: str, problem: StoreProblem) -> None:
        self.location, self._problem = location, problem

    def entries(self) -> Sequence[Entry]:
        return ()

    def problems(self) -> Sequence[StoreProblem]:
        return [self._problem]

    def read(
        self, entry: Entry, after: Position | None = None, *, skim: bool = False
    ) -> Iterator[Batch]:
        raise KeyError(entry.key)

    def is_held(self, entry: Entry, version: int) -> bool | None:
        return None


def _home(path: str) -> Store:
    from .sqlite.store import SqliteStore

    parts = [os.path.join(path, name) for name in (homes.SESSIONS_FOLDER, homes.SESSIONS_DATABASE)]
    sessions, database = map(os.path.realpath, parts)
    stores = [_folder(sessions, path), SqliteStore(database, path)]
    for link in filter(os.path.islink, parts):
        if problem := link_problem(link):
            stores.append(_Unopened(link, problem))
    return StoreGroup(path, stores)


def _folder(path: str, home: str | None = None) -> Store:
    return SessionsFolder(path, home or homes.home_above(path))


def _open(spelled: str) -> Store:
    path = spelled
    if "\0" in path:
        raise _no_store(tr("{path} does not exist.", path=repr(path)))
    try:
        path = os.path.realpath(spelled)
        # The path as spelled still shows the home when `sessions` is a link to another disk.
        home = homes.home_above(os.path.abspath(spelled)) or homes.home_above(path)
        home = home and os.path.realpath(home)
        mode = os.stat(path).st_mode
        if stat.S_ISDIR(mode):
            return _open_folder(path, home)
        if stat.S_ISREG(mode):
            return _open_file(path, home)
    except FileNotFoundError:
        raise _no_store(tr("{path} does not exist.", path=path)) from None
    except OSError as error:
        raise unreadable_store(path, error) from error
    raise StoreError(
        tr("{path} is not a regular file or folder. Save it to a file first.", path=path)
    )


def _open_folder(path: str, home: str | None) -> Store:
    names = os.listdir(path)
    if os.path.basename(path) == SEGMENTS_FOLDER:
        return _folder(os.path.dirname(path), home)
    if homes.is_home(path):
        return _home(path)
    inner = [] if any(map(is_project_folder, names)) else homes.homes_in(path)
    if not inner:
        return _folder(path, home)
    # The folder itself may hold loose logs beside the homes.
    return StoreGroup(path, [_folder(path, home), *map(_home, homes.resolved(inner))])


def _open_file(path: str, home: str | None) -> Store:
    with gate:
        start = b"" if is_lent(path) else first_bytes(path, 100)
    store: Store
    if is_lent(path) or start.startswith(b"SQLite format 3\0"):
        from .segments.store import SegmentStore
        from .sqlite.store import SqliteStore

        # A young database has its application id only in its `-wal`.
        is_segments = start[68:72] == SEGMENTS_APPLICATION_ID.to_bytes(4)
        is_segments |= os.path.basename(os.path.dirname(path)) == SEGMENTS_FOLDER
        store = SegmentStore(path, home) if is_segments else SqliteStore(path, home)
        store.entries()
    elif start.startswith(b"PK"):
        from .archive import ZipStore

        store = ZipStore(path)
        if not store.entries():
            raise _no_store(tr("{path} is a ZIP with no session log in it.", path=path))
    elif named_version(os.path.basename(path)) is not None or is_log(path):
        store = SingleLog(path, home)
    elif start:
        cause = header_fault(path)
        raise _no_store(tr("{path} is not a session log: {cause}.", path=path, cause=cause))
    else:
        raise _no_store(tr("{path} is empty.", path=path))
    return store


def _no_store(cause: str) -> StoreError:
    advice = tr("Give a harness home, a sessions folder, a log, a SQLite store or an export ZIP.")
    return StoreError(paragraph((cause, advice)))
