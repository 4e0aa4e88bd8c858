"""From a path, or from none, to stores."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence

from ..errors import StoreError
from .jsonl.folder import FileStore, FolderStore, is_log
from .jsonl.naming import named_version
from .protocol import Batch, Entry, Position, Store
from .sqlite.access import gate, is_lent
from .sqlite.store import SqliteStore

PathLike = str | os.PathLike[str]

_WHAT_OPENS = "a harness home, a sessions folder, a log, a SQLite store or an export ZIP"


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

    def close(self) -> None:
        for member in self.members:
            member.close()


def leaves(store: Store) -> list[Store]:
    """The single stores in `store`, each once."""
    members = store.members if isinstance(store, StoreGroup) else [store]
    return list({member.location: member for member in members}.values())


def open_store(path: PathLike, *more: PathLike) -> Store:
    """Open what lies at each path, read-only. Raises StoreError for anything that is no store."""
    stores = [_open(os.path.realpath(os.path.expanduser(one))) for one in (path, *more)]
    return StoreGroup(stores[0].location, stores) if more else stores[0]


def default_locations() -> list[str]:
    """Where the harness keeps sessions. The first is its home."""
    home = os.environ.get("DSH_HOME", "").strip() or os.path.join("~", ".dsh")
    roots = [home, os.environ.get("DSH_SESSION_ROOT", "").strip(), ".sessions"]
    return [os.path.realpath(os.path.expanduser(root)) for root in roots if root]


def discover_stores() -> Store:
    """The default locations as one store. Those that do not exist yet are empty until they do."""
    home, *roots = default_locations()
    return StoreGroup(home, [_home(home), *map(FolderStore, roots)])


def _home(path: str) -> Store:
    sessions, database = (
        os.path.realpath(os.path.join(path, name)) for name in ("sessions", "sessions.db")
    )
    return StoreGroup(path, [FolderStore(sessions), SqliteStore(database)])


def _open(path: str) -> Store:
    try:
        mode = os.stat(path).st_mode
        if stat.S_ISDIR(mode):
            return _open_folder(path)
        if stat.S_ISREG(mode):
            return _open_file(path)
    except FileNotFoundError:
        raise StoreError(f"{path} does not exist; give {_WHAT_OPENS}") from None
    except OSError as error:
        raise StoreError(f"cannot read {path}: {error.strerror}; check its permissions") from error
    raise StoreError(f"{path} is not a regular file or folder; save it to a file first")


def _open_folder(path: str) -> Store:
    names = os.listdir(path)
    if "sessions.db" in names or os.path.isdir(os.path.join(path, "sessions")):
        return _home(path)
    return FolderStore(path)


def _open_file(path: str) -> Store:
    with gate:
        start = b"" if is_lent(path) else _first_bytes(path)
    store: Store
    if is_lent(path) or start == b"SQLite format 3\0":
        store = SqliteStore(path)
        store.entries()
    elif start.startswith(b"PK"):
        from .archive import ZipStore

        store = ZipStore(path)
        if not store.entries():
            raise StoreError(f"{path} is a ZIP with no session log in it; give {_WHAT_OPENS}")
    elif named_version(os.path.basename(path)) is not None or is_log(path):
        store = FileStore(path)
    else:
        what = "does not start with a session header in UTF-8 JSON" if start else "is empty"
        raise StoreError(f"{path} {what}; give {_WHAT_OPENS}")
    return store


def _first_bytes(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(16)
