"""What the SQLite stores share: sessions are read a page at a time, each in a short transaction."""

from collections.abc import Callable, Iterator, Sequence, Set
from functools import partial
from math import inf
from typing import Any, ClassVar
from zlib import crc32

import apsw
from msgspec import Struct

from ...errors import StoreError
from ...language import tr, tr_later
from ...log.model import Event, Header
from ..findings import Scan
from ..homes import home_above
from ..protocol import Batch, Entry, Position, Store, StoreProblem, unreadable
from ..rechecks import ON_TRUST, Rechecks
from ..rows import read_header
from ..stamps import stamp
from .access import Database, Rescue

PAGE_ROWS = 8192
READ_ERRORS = (apsw.Error, UnicodeDecodeError, OSError)
_BEYOND_INTEGERS = 2**63
_TRUST_SECONDS = 30  # rows cost twenty times as much to check as a log's bytes
_ALWAYS_CHECKED_EVENTS = 2000


class Stretch(Struct, frozen=True):
    """The rows of a table that hold a session's events up to, but without, the seq `end`."""

    table: str
    owner: str
    """The SQL condition that picks them, with `owner_id` for ?1."""
    owner_id: object
    columns: tuple[str, ...]
    """The first one orders the rows. It is the seq, less `base`."""
    base: int = 0
    end: float = inf

    def select(
        self, db: apsw.Connection, what: str, start: int, stop: float, more: str = ""
    ) -> Any:
        seq = self.columns[0]
        sql = f"SELECT {what} FROM {self.table} WHERE {self.owner} AND {seq} >= ?2 AND {seq} < ?3"
        bounds = (at - self.base if at < _BEYOND_INTEGERS else inf for at in (start, stop))
        return db.execute(f"{sql} {more}", (self.owner_id, *bounds))

    def rows(self, db: apsw.Connection, start: int, stop: float, condition: str = "1") -> list[Any]:
        order = f"AND ({condition}) ORDER BY {self.columns[0]}"
        return list(self.select(db, ", ".join(self.columns), start, stop, order))

    def joined(self, db: apsw.Connection, start: int, stop: int) -> list[bytes]:
        """Each column as one long string, which costs far less than fetching the rows."""
        joins = (f"CAST(group_concat({column}, '') AS BLOB)" for column in self.columns[1:])
        return [text or b"" for text in self.select(db, ", ".join(joins), start, stop).fetchone()]


class StoredSession(Struct):
    """A session, as one transaction sees it."""

    header: dict[str, Any]
    identity: str
    revision: str
    schema: int
    stretches: list[Stretch]


class RowPage(Struct):
    """The rows of a session that one short transaction reads."""

    session: StoredSession
    stretch: Stretch
    next_start: int | None
    """None for the last page."""
    checksums: tuple[int, ...]
    """For each column, of this page and all before it."""
    has_zero_byte: bool
    rows: list[Any] = []
    skimmed: bool = False


class DatabaseStore(Store):
    """Lists and reads the sessions of one database. A subclass supplies the SQL for its tables."""

    transient = False
    _RESCUE: ClassVar[Rescue]

    def __init__(self, location: str, home: str | None = None) -> None:
        self.location, self.home = location, home or home_above(location)
        self._database = Database(location, type(self)._RESCUE)
        self._listed_at: object = None
        self._entries: list[Entry] = []
        self._rechecks = Rechecks(_TRUST_SECONDS)

    def _list(self, db: apsw.Connection) -> list[Entry]:
        raise NotImplementedError

    def _find(self, db: apsw.Connection, id: str) -> StoredSession | None:
        raise NotImplementedError

    def _events(self, page: RowPage, scan: Scan) -> list[Event]:
        raise NotImplementedError

    def _skim(self, db: apsw.Connection, page: RowPage, start: int, stop: int) -> list[Any] | None:
        """The page's rows without those that no `LogState` needs. None to read them all."""
        return None

    def entries(self) -> Sequence[Entry]:
        try:
            version = self._database.version()
            if version is None or version != self._listed_at:
                found = self._database.read(self._list) if stamp(self.location) else []
                self._listed_at = version
                if found != self._entries:
                    self._entries = found
        except READ_ERRORS as error:
            message = tr(
                "Cannot read the database {path}: {cause}. "
                "Check its permissions, or run sqlite3's .recover on a copy.",
                path=self.location,
                cause=error,
            )
            raise StoreError(message) from error
        return self._rechecks.marked(self._entries)

    def relist_paths(self, changed: Set[str]) -> Sequence[Entry]:
        before = self._entries
        self.entries()
        if before is not self._entries:
            pairs = zip(before, self._entries, strict=False)
            self._rechecks.put_off(new for old, new in pairs if old != new and old.key == new.key)
        return self._rechecks.marked(self._entries)

    def read(
        self, entry: Entry, after: Position | None = None, *, skim: bool = False
    ) -> Iterator[Batch]:
        trusting = after is not None and entry.revision.endswith(ON_TRUST)
        scan, header = Scan(after.seq if after else 0), None
        fresh, start = after is None, scan.next_seq
        checksums = after.checksums if after else ()
        while True:
            may_skim = skim and not scan.damage and start == scan.next_seq
            query = partial(self._page, entry.name, start, checksums, may_skim)
            try:
                page = self._database.read(query)
                if page and after and start == after.seq:
                    trusting = trusting and bool(page.rows) and after.seq > _ALWAYS_CHECKED_EVENTS
                    if not self._continues(page.session, after, trusting):
                        yield from self.read(entry, skim=skim)
                        return
            except READ_ERRORS as error:
                detail = tr_later("the database is damaged ({cause})", cause=error)
                scan.fail("unreadable", detail, row=start)
                yield Batch(header, [], fresh, scan.findings())
                return
            if page is None:
                yield unreadable(tr_later("the session is no longer in the database"))
                return
            header = header or read_header(page.session.header, scan)
            rows, checksums = self._events(page, scan), page.checksums
            if page.next_start is None:
                revision = page.session.revision + (ON_TRUST if trusting else "")
                position = Position(scan.next_seq, page.session.identity, revision, 0, checksums)
                yield Batch(header, rows, fresh, scan.findings(), None if scan.damage else position)
                return
            yield Batch(header, rows, fresh)
            fresh, start = False, page.next_start

    def header(self, entry: Entry) -> Header | None:
        try:
            session = self._database.read(partial(self._find, id=entry.name))
        except READ_ERRORS:
            return None
        return read_header(session.header, Scan()) if session else None

    def is_held(self, entry: Entry, version: int) -> bool | None:
        return None

    def problems(self) -> Sequence[StoreProblem]:
        if not self._database.is_rescued:
            return ()
        message = tr(
            "The database {path} is cut short or damaged; what you see was rescued from it. "
            "Restore it from a backup, or run sqlite3's .recover on a copy.",
            path=self.location,
        )
        return [StoreProblem("damaged-database", self.location, message)]

    def watch_paths(self, entry: Entry | None = None) -> Sequence[str]:
        return [self.location]

    def reopener(self) -> Callable[[], Store]:
        return partial(type(self), self.location)

    def close(self) -> None:
        self._database.close()

    def _page(
        self, id: str, start: int, checksums: tuple[int, ...], skim: bool, db: apsw.Connection
    ) -> RowPage | None:
        if (session := self._find(db, id)) is None:
            return None
        stretch, stop = _page_bounds(session, start)
        texts = stretch.joined(db, start=start, stop=stop)
        has_zero_byte = any(b"\0" in text for text in texts)
        page = RowPage(session, stretch, None, _checksums(texts, checksums), has_zero_byte)
        # From the next row, not the next seq: damage can leave a gap of any length.
        following = stretch.select(db, f"min({stretch.columns[0]})", stop, stretch.end).get
        if isinstance(following, int):
            page.next_start = stretch.base + following
        elif stretch is not session.stretches[-1]:
            page.next_start = int(stretch.end)
        skimmed = self._skim(db, page, start, stop) if skim else None
        page.rows, page.skimmed = skimmed or stretch.rows(db, start, stop), bool(skimmed)
        return page

    def _continues(self, now: StoredSession, after: Position, trusting: bool) -> bool:
        """Whether the rows before `after` are still those that were read."""
        if now.identity != after.identity:
            return False
        if trusting or now.revision == after.revision:
            return True
        start, checksums = 0, tuple[int, ...]()
        while start < after.seq:
            stretch, stop = _page_bounds(now, start)
            stop = min(stop, after.seq)
            texts = self._database.read(partial(stretch.joined, start=start, stop=stop))
            start, checksums = stop, _checksums(texts, checksums)
        return not after.seq or checksums == after.checksums


def _page_bounds(session: StoredSession, start: int) -> tuple[Stretch, int]:
    stretch = next(one for one in session.stretches if start < one.end)
    return stretch, int(min(start + PAGE_ROWS, stretch.end))


def _checksums(texts: list[bytes], before: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(map(crc32, texts, before or [0] * len(texts)))


def id_text(stored: bytes | None) -> str:
    """A stored id as text, even if it is not UTF-8. `id_bytes` gives its bytes back."""
    return (stored or b"").decode(errors="surrogateescape")


def id_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
