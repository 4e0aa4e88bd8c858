"""Which sessions exist, and what state each is in: those of the mounted stores, and live ones."""

from collections.abc import Hashable, Iterable, Sequence, Set
from contextlib import suppress

from msgspec import Struct

from ..cancel import Cancel
from ..clock import unix_ms
from ..errors import StoreBusyError, StoreError
from ..log.model import Header
from ..stores.discovery import leaves
from ..stores.homes import workspace_path
from ..stores.protocol import Entry, Store, StoreProblem
from ..stores.stamps import is_settled, stamp
from .copies import fingerprint
from .listing import Listing
from .summary import SessionInfo, Summary, has_stopped_for_good, is_idle, judge
from .workspace import Marks, read_marks

_NO_MARKS = Marks()


class SessionRecord(Struct, frozen=True, gc=False):
    """A session as the library returns it."""

    header: Header
    live: bool
    persisted: bool
    key: str
    """Tells it from a session with the same id elsewhere. It works wherever an id does."""
    path: str


class LogFacts(Struct, frozen=True, gc=False):
    """What reading one revision of a log has shown."""

    revision: str
    summary: Summary
    digest: int
    """A checksum of its text."""
    refused: bool | None


class ListedSession(Struct, eq=False):
    """A session as the catalog tracks it. Only the catalog changes it."""

    store: Store
    entry: Entry
    info: SessionInfo
    persisted: bool = True
    facts: LogFacts | None = None
    grew_at: int = 0
    """When this process last saw its log grow, in Unix ms."""
    listed_at: int = 0
    """When a call about this session alone last listed it, in Unix ms."""
    cached_header: tuple[str, Header | None] = ("", None)
    """With the revision that it was read from."""
    cached_fingerprint: tuple[str, Hashable] = ("", None)

    @property
    def is_indexed(self) -> bool:
        """Whether `facts` are of the log as it is now."""
        return self.facts is not None and self.facts.revision == self.entry.revision

    def fingerprint(self, cancel: Cancel) -> Hashable:
        if self.cached_fingerprint[0] != self.entry.revision:
            try:
                read = fingerprint(self.store, self.entry, cancel)
            except StoreBusyError:
                return self.entry.key  # equal to no other, until it can be read
            self.cached_fingerprint = self.entry.revision, read
        return self.cached_fingerprint[1]

    def header(self) -> Header | None:
        if self.facts and self.is_indexed:
            return self.facts.summary.header
        if self.cached_header[0] != self.entry.revision:
            self.cached_header = self.entry.revision, self.store.header(self.entry)
        return self.cached_header[1]

    def record(self, header: Header | None) -> SessionRecord:
        """As the library returns it. Without a header, its name in the store serves as its id."""
        entry = self.entry
        header = header or Header(0, entry.name, entry.modified)
        return SessionRecord(header, entry.live, self.persisted, entry.key, entry.path)


class Catalog:
    def __init__(self, live: Store | None) -> None:
        self.live = live
        self.stores: list[Store] = []
        self.sessions: dict[str, ListedSession] = {}
        """By key."""
        self.version = 0
        """Moves with every change to a session."""
        self.failures: dict[Store, StoreError] = {}
        """Stores whose last listing failed. They keep the sessions of the one before."""
        self._entries: dict[Store, Sequence[Entry]] = {}
        self._live_entries: Sequence[Entry] = ()
        self._changed: set[str] = set()
        self._unfinished: set[ListedSession] = set()
        """Those whose state can change while their log does not."""
        self._listed_at = 0
        self._marks: dict[Store, tuple[object, Marks]] = {}
        self._listing: Listing | None = None

    def mount(self, store: Store | None) -> None:
        self.stores = leaves(store) if store else []
        self.failures, self._marks = {}, {}
        self._take_entries({}, self._live_entries)

    def refresh(self, paths: Set[str] | None = None, about: Sequence[str] = ()) -> None:
        """List the stores: less of them, given the changed `paths` or the keys asked `about`."""
        asked = [self.sessions[key] for key in about]
        # Live ones first: a session that closes meanwhile is in its store by the time of its turn.
        live, entries = self.live.entries() if self.live else (), dict(self._entries)
        for store in self.stores:
            try:
                if store not in entries or store in self.failures or not (paths or asked):
                    entries[store] = store.entries()
                elif paths:
                    entries[store] = store.relist_paths(paths)
                else:
                    entries[store] = store.relist_sessions([session.entry for session in asked])
                self.failures.pop(store, None)
            except StoreError as error:
                self.failures[store] = error
        if self._read_marks():
            for session in self.sessions.values():
                self._describe(session)
        if entries != self._entries or live != self._live_entries:
            self._take_entries(entries, live)
        if not (paths or asked):
            self._listed_at = unix_ms()
        for session in asked:
            session.listed_at = unix_ms()

    def take_changes(self) -> set[str]:
        """The keys of the sessions that came, went or grew since the last call."""
        changed, self._changed = self._changed, set()
        return changed

    def annotate(self, key: str, facts: LogFacts | None) -> None:
        """Attach what reading the session's log has shown, and judge its state again."""
        if session := self.sessions.get(key):
            session.facts = facts
            self._describe(session)

    def check_liveness(self) -> None:
        """Judge unfinished sessions again: a lock can go, or time pass, while no file changes."""
        for session in list(self._unfinished):
            if self._info_of(session) != session.info:
                self._describe(session)

    def listing(self) -> Listing:
        """The same object for as long as nothing changes."""
        if self._listing is None:
            infos = {key: session.info for key, session in self.sessions.items()}
            has_several_stores = sum(map(bool, self._entries.values())) > 1
            copies = repeated_keys(self.sessions.values() if has_several_stores else ())
            self._listing = Listing(infos, copies)
        return self._listing

    def errors(self) -> list[StoreError]:
        """Why stores cannot be listed. One that a writer keeps busy only lags."""
        return [error for store, error in self.failures.items() if not self._is_busy(store)]

    def problems(self) -> list[StoreProblem]:
        """What is wrong with stores that can be listed all the same."""
        found = [problem for store in self.stores for problem in store.problems()]
        found += [marks.problem for _, marks in self._marks.values() if marks.problem]
        return list(dict.fromkeys(found))

    def unverified(self) -> set[str]:
        """The keys of sessions that may have grown unseen, in a store too busy to list."""
        busy = filter(self._is_busy, self.failures)
        return {entry.key for store in busy for entry in self._entries[store]}

    def lost_a_live_session(self) -> bool:
        """Whether one has closed since the last refresh."""
        now = {entry.key for entry in self.live.entries()} if self.live else set()
        return any(entry.key not in now for entry in self._live_entries)

    def _is_busy(self, store: Store) -> bool:
        return isinstance(self.failures[store], StoreBusyError) and store in self._entries

    def _note_change(self) -> None:
        self.version, self._listing = self.version + 1, None

    def _describe(self, session: ListedSession) -> None:
        session.info = self._info_of(session)
        if has_stopped_for_good(session.info):
            self._unfinished.discard(session)
        else:
            self._unfinished.add(session)
        self._note_change()

    def _info_of(self, session: ListedSession) -> SessionInfo:
        """The session's state now, from its entry, its log's facts, its marks and its lock."""
        store, entry, facts = session.store, session.entry, session.facts
        marks = self._marks[store][1] if store in self._marks else _NO_MARKS
        id = facts.summary.header.id if facts and facts.summary.header else entry.name
        archived, pinned = id in marks.archived_session_ids, id in marks.pinned_session_ids
        if facts is None:
            return SessionInfo(entry, archived=archived, pinned=pinned)
        return SessionInfo(
            entry,
            facts.summary,
            *judge(store, entry, facts.summary, session.grew_at),
            archived=archived,
            pinned=pinned,
            refused=facts.refused,
            idle=is_idle(store, entry, facts.summary),
        )

    def _read_marks(self) -> bool:
        changed = False
        for store in self.stores:
            now: object = None
            if file := store.home and workspace_path(store.home):
                with suppress(OSError):
                    now = taken if is_settled(taken := stamp(file)) else object()
                if now != self._marks.get(store, (None,))[0]:
                    self._marks[store], changed = (now, read_marks(file)), True
        return changed

    def _take_entries(self, entries: dict[Store, Sequence[Entry]], live: Sequence[Entry]) -> None:
        wanted = {one.key: (store, one) for store, listed in entries.items() for one in listed}
        stored = {one.key: self._hide_stored_copy(one, wanted) for one in live}
        if self.live:
            wanted |= {one.key: (self.live, one) for one in live}
        for key in self.sessions.keys() - wanted.keys():
            self._remove(key)
        for key, (store, entry) in wanted.items():
            session = self.sessions.get(key)
            if session is None or session.store is not store:
                self._remove(key)
                self.sessions[key] = session = ListedSession(store, entry, SessionInfo(entry))
            elif session.entry == entry:
                continue
            elif session.entry.revision != entry.revision:
                # It grew at some time since the last listing, which may be long ago.
                last_listed = max(self._listed_at, session.listed_at)
                session.grew_at = max(last_listed, min(entry.modified, unix_ms()))
            self._changed.add(key)
            session.entry = entry
            self._describe(session)
        for key, is_stored in stored.items():
            if self.sessions[key].persisted != is_stored:
                self.sessions[key].persisted = is_stored
                self._note_change()
        # Last, so that the next refresh does again whatever an interrupt has cut short.
        self._entries, self._live_entries = entries, live

    def _remove(self, key: str) -> None:
        if key in self.sessions:
            self._changed.add(key)
            self._note_change()
            self._unfinished.discard(self.sessions.pop(key))

    def _hide_stored_copy(self, live: Entry, stored: dict[str, tuple[Store, Entry]]) -> bool:
        """Say whether the live session is stored too. Another header makes it another session."""
        if live.key in stored:
            return True
        if not self.live or any(store.location == live.path for store in self.stores):
            return False
        identity = _identity(self.live.header(live))
        for store, entry in stored.values():
            if entry.name == live.name and _identity(store.header(entry)) == identity:
                del stored[entry.key]
                return True
        return False


def repeated_keys(sessions: Iterable[ListedSession], *, read: Cancel | None = None) -> set[str]:
    """The keys of those that are identical copies of one in another store, and so are not listed.

    Two copies in one store are both listed: they break the harness, and the user must know.
    Indexed logs are compared by their facts. Others are read only if `read` is given.
    """
    by_header: dict[Header, list[ListedSession]] = {}
    for one in sessions:
        if header := one.header() if read else one.info.header:
            by_header.setdefault(header, []).append(one)
    keys = set()
    for alike in by_header.values():
        if all(one.store is alike[0].store for one in alike):
            continue
        reading = None if all(one.is_indexed for one in alike) else read
        seen: list[tuple[object, Store]] = []
        # Of a running session and its backup, the running one is shown.
        for one in sorted(alike, key=lambda one: one.info.state != "running"):
            known = one.facts and (one.facts.digest, one.facts.summary)
            content = one.fingerprint(reading) if reading else known
            seen.append((content, one.store))
            if next(store for other, store in seen if other == content) is not one.store:
                keys.add(one.entry.key)
    return keys


def _identity(header: Header | None) -> object:
    """What two views of one session must agree on."""
    if header is None:
        return None
    place = header.cwd, header.parent_session, header.seed_length, header.delegation_depth or 0
    return header.version, header.id, header.created_at, place
