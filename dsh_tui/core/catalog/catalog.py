"""The sessions that a query can see: those of the mounted store, overlaid with the live ones."""

from collections.abc import Callable, Iterable, Sequence, Set
from contextlib import suppress
from itertools import compress
from operator import ne

from msgspec import Struct

from ..cancel import Cancel
from ..clock import unix_ms
from ..errors import StoreBusyError, StoreError
from ..index.database import Index, Row
from ..log.model import Header
from ..search.results import SessionRecord
from ..stores.discovery import leaves
from ..stores.protocol import Entry, Store
from ..stores.stamps import is_settled, stamp
from .summary import SessionInfo, has_stopped_for_good, judge
from .workspace import Marks, read_marks, workspace_file


class Session(Struct, eq=False):
    store: Store
    entry: Entry
    info: SessionInfo
    born: int
    """The corpus's generation when it appeared."""
    persisted: bool = True
    index: Index | None = None
    row: Row | None = None
    checked: str | None = None
    """The revision that `row` covers."""
    grew_at: int = 0
    asked_at: int = 0
    """When a call about this session last checked it, in Unix ms."""
    changes: int = 0
    """The corpus's generation when this session last changed."""
    outline: object = None
    header_at: tuple[str, Header | None] = ("", None)

    @classmethod
    def new(cls, store: Store, entry: Entry, born: int = 0) -> "Session":
        return cls(store, entry, SessionInfo(entry), born)

    @property
    def is_stale(self) -> bool:
        return self.checked != self.entry.revision

    def header(self) -> Header | None:
        """Read from the log unless the index has it."""
        if self.row and not self.is_stale:
            return self.row.summary.header
        if self.header_at[0] != self.entry.revision:
            self.header_at = self.entry.revision, self.store.header(self.entry)
        return self.header_at[1]

    def id(self) -> str:
        return self.record(self.header()).header.id

    def record(self, header: Header | None) -> SessionRecord:
        """A log without a usable header goes by its name."""
        entry = self.entry
        header = header or Header(0, entry.name, entry.modified)
        return SessionRecord(header, entry.live, self.persisted, entry.key, entry.path)


class Corpus:
    def __init__(self, live: Store | None) -> None:
        self.live = live
        self.stores: list[Store] = []
        self.sessions: dict[str, Session] = {}
        """By key."""
        self.listings: dict[str, Sequence[Entry]] = {}
        """By location: each store's last successful one."""
        self.rosters: dict[str, object] = {}
        """By location: a token that is replaced when sessions come or go."""
        self.problems: dict[str, StoreError] = {}
        self._busy: set[Store] = set()
        """Those that a writer kept from being listed again."""
        self.generation = 0
        """Moves whenever a search could give another answer."""
        self.shape = 0
        """Moves when a search could cover other sessions, and not when a log merely grows."""
        self.touched: set[Session] = set()
        """New or changed since the indexer last took them."""
        self.unfinished: set[Session] = set()
        """Those whose state can change while their log does not."""
        self.unreadable: set[Session] = set()
        self.headless: list[Session] = []
        """Those of the last `records` that had no header. It may be on its way."""
        self._checked_at = 0
        """When all sessions were last checked, in Unix ms."""
        self._live_listing: Sequence[Entry] = ()
        self._by_name: dict[str, list[Session]] = {}
        self._by_id: dict[str, list[Session]] = {}
        self._marks: dict[str, tuple[object, Marks]] = {}
        self._mark_files: dict[str, str] = {}
        self._infos: list[SessionInfo] | None = None
        self._records: list[SessionRecord] | None = None

    def mount(self, store: Store | None) -> None:
        self.stores = leaves(store) if store else []
        files = {one.location: workspace_file(one.location) for one in self.stores}
        self._mark_files = {location: file for location, file in files.items() if file}
        self.listings, self.rosters, self.problems = {}, {}, {}
        self._match_listings()
        self.generation += 1

    def forget_index(self) -> None:
        """For a new index. Whatever an interruption left half-done here is made good too."""
        self._match_listings()
        for session in self.sessions.values():
            session.index = session.row = session.checked = None
        self.touched = set(self.sessions.values())

    def holds(self, session: Session) -> bool:
        return self.sessions.get(session.entry.key) is session

    def named(self, name: object) -> list[Session]:
        """The sessions with this key or name."""
        if not isinstance(name, str):
            return []
        if not self._by_name:
            self._by_name = _grouped(self.sessions.values(), lambda one: one.entry.name)
        return [self.sessions[name]] if name in self.sessions else self._by_name.get(name, [])

    def with_id(self, id: str) -> list[Session]:
        """A name is nearly always the id, so other headers are read only if names give nothing."""
        if named := [one for one in self.named(id) if one.id() == id]:
            return named
        self._by_id = self._by_id or _grouped(self.sessions.values(), Session.id)
        return self._by_id.get(id, [])

    def lost_a_live_session(self) -> bool:
        """Since the last listing."""
        now = {entry.key for entry in self.live.entries()} if self.live else set()
        return any(entry.key not in now for entry in self._live_listing)

    def unverified(self) -> set[Session]:
        """Sessions that may have grown unseen."""
        busy = self._busy
        return {one for one in self.sessions.values() if one.store in busy} if busy else set()

    def infos(self) -> list[SessionInfo]:
        if self._infos is None:
            self._infos = [session.info for session in self.sessions.values()]
        return self._infos

    def records(self, cancel: Cancel) -> list[SessionRecord]:
        """The newest first. The same list for as long as nothing changes."""
        if self._records is None:
            records, self.headless = [], []
            for session in self.sessions.values():
                cancel.check()
                records.append(session.record(header := session.header()))
                if header is None:
                    self.headless.append(session)
            records.sort(key=lambda one: (-one.header.created_at, one.header.id, one.key))
            self._records = records
        return self._records

    def observe(self, changed: Set[str] | None = None, about: Sequence[Session] = ()) -> None:
        """List the sources. One that fails keeps its last listing, and is named in `problems`.

        The work is less if only some paths `changed`, or the caller asks `about` a few sessions.
        """
        # Live ones first: a session that closes meanwhile is in the store by the time of its turn.
        live = self.live.entries() if self.live else ()
        differs, self._live_listing = live != self._live_listing, live
        self._busy = set()
        for store in self.stores:
            before = self.listings.get(store.location)
            try:
                if before is None or store.location in self.problems or not (changed or about):
                    listing = store.entries()
                elif changed:
                    listing = store.relist_paths(changed)
                else:
                    listing = store.relist_sessions([session.entry for session in about])
            except StoreError as error:
                if before is not None and isinstance(error, StoreBusyError):
                    self._busy.add(store)
                else:
                    self.problems[store.location] = error
                continue
            self.problems.pop(store.location, None)
            if listing is not before and not (before and self._take_growth(store, before, listing)):
                differs, self.rosters[store.location] = True, object()
            self.listings[store.location] = listing
        if self._read_marks():
            for session in self.sessions.values():
                self.describe(session)
        if differs:
            self._match_listings()
        if not (changed or about):
            self._checked_at = unix_ms()
        for session in about:
            session.asked_at = unix_ms()

    def describe(self, session: Session) -> None:
        """Bring `session.info` up to date with its entry, its row and its lock."""
        entry, old = session.entry, session.info
        summary = session.row.summary if session.row else None
        state = judge(session.store, entry, summary, session.grew_at) if summary else ("ok", True)
        archived = pinned = False
        if marks := self._marks.get(self._mark_files.get(session.store.location, "")):
            id = summary.header.id if summary and summary.header else entry.name
            archived, pinned = (
                id in marks[1].archived_session_ids,
                id in marks[1].pinned_session_ids,
            )
        info = SessionInfo(entry, summary, *state, archived, pinned)
        if has_stopped_for_good(info):
            self.unfinished.discard(session)
        else:
            self.unfinished.add(session)
        if session.row and not session.row.revision:
            self.unreadable.add(session)
        else:
            self.unreadable.discard(session)
        if info != old:
            session.info, self._infos = info, None
            if info.state != old.state:
                self.note_change(session)

    def judge_unfinished(self) -> None:
        for session in list(self.unfinished):
            info = session.info
            assert info.summary
            now = judge(session.store, session.entry, info.summary, session.grew_at)
            if now != (info.state, info.certain):
                self.describe(session)

    def note_change(self, session: Session) -> None:
        self.generation, self._records = self.generation + 1, None
        session.changes, row = self.generation, session.row
        facts = row and (
            row.number,
            row.summary.header,
            row.summary.damage is None,
            row.summary.garbled,
        )
        outline = session.index, facts, session.info.state, session.persisted
        if session.outline != outline:
            session.outline, self.shape = outline, self.shape + 1

    def _read_marks(self) -> bool:
        changed = False
        for file in set(self._mark_files.values()):
            now: object = None
            with suppress(OSError):
                now = taken if is_settled(taken := stamp(file)) else object()
            if now != self._marks.get(file, (None,))[0]:
                self._marks[file], changed = (now, read_marks(file)), True
        return changed

    def _match_listings(self) -> None:
        self._by_name, self._by_id, self._records = {}, {}, None
        wanted = {
            entry.key: (store, entry)
            for store in self.stores
            for entry in self.listings.get(store.location, ())
        }
        persisted = {entry.key: self._hide_stored(entry, wanted) for entry in self._live_listing}
        if self.live:
            wanted |= {entry.key: (self.live, entry) for entry in self._live_listing}
        for key in self.sessions.keys() - wanted.keys():
            self._forget(key)
        sessions = self.sessions
        for key, (store, entry) in wanted.items():
            session = sessions.get(key)
            if session is None or session.store is not store:
                if session:
                    self._forget(key)
                session = sessions[key] = Session.new(store, entry, self.generation)
                self._infos = None
                self.touched.add(session)
            elif session.entry != entry:
                self._renew(session, entry)
        for key, is_stored in persisted.items():
            if sessions[key].persisted != is_stored:
                sessions[key].persisted = is_stored
                self.note_change(sessions[key])

    def _take_growth(self, store: Store, before: Sequence[Entry], now: Sequence[Entry]) -> bool:
        """The quick way for the usual change. False if sessions have come or gone."""
        if len(before) != len(now):
            return False
        for old, new in compress(zip(before, now, strict=True), map(ne, before, now)):
            session = self.sessions.get(new.key)
            if old.key != new.key or session is None or session.store is not store:
                return False
            self._renew(session, new)
        return True

    def _renew(self, session: Session, entry: Entry) -> None:
        if entry.revision != session.entry.revision:
            # At some time since the last look, which may be long ago.
            last_look = max(self._checked_at, session.asked_at)
            session.grew_at = max(last_look, min(entry.modified, unix_ms()))
        session.entry, self._by_id, self._records = entry, {}, None
        self.touched.add(session)

    def _hide_stored(self, live: Entry, stored: dict[str, tuple[Store, Entry]]) -> bool:
        """Whether the live session is stored too. Another header makes it another session."""
        if live.key in stored:
            return True
        if not self.live or live.path in self.listings:
            return False
        origin = _origin(self.live.header(live))
        for store, entry in stored.values():
            if entry.name == live.name and _origin(store.header(entry)) == origin:
                del stored[entry.key]
                return True
        return False

    def _forget(self, key: str) -> None:
        session = self.sessions.pop(key)
        self.unfinished.discard(session)
        self.unreadable.discard(session)
        self.touched.add(session)
        self._infos = None
        self.generation += 1
        self.shape += 1


def _grouped(sessions: Iterable[Session], by: Callable[[Session], str]) -> dict[str, list[Session]]:
    groups: dict[str, list[Session]] = {}
    for session in sessions:
        groups.setdefault(by(session), []).append(session)
    return groups


def _origin(header: Header | None) -> object:
    """What two views of one session must agree on."""
    if header is None:
        return None
    place = header.cwd, header.parent_session, header.seed_length, header.delegation_depth or 0
    return header.version, header.id, header.created_at, place
