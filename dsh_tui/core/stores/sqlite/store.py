"""A SQLite store, read without being touched."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import compress
from operator import ne
from typing import Any
from zlib import crc32

import apsw
from msgspec import Struct

from ...errors import StoreError
from ...language import tr
from ...log.model import CHUNK, Header
from ..findings import Scan
from ..jsonl.reader import unreadable
from ..protocol import Batch, Entry, Position, Store, StoreProblem
from ..rows import read_header
from ..stamps import stamp
from .access import Database, damaged_databases
from .rows import (
    HARNESS_INDEX_APPLICATION_ID,
    HEADER_COLUMNS,
    SELECT_EVENTS,
    STORE_APPLICATION_ID,
    EventRow,
    header_fields,
    scan_rows,
    select_rows,
)

_PAGE_ROWS = 8192
_DAMAGED = (apsw.Error, UnicodeDecodeError, OSError)
_LISTED = "FROM sessions NOT INDEXED WHERE id IS NOT NULL"
# A few long strings cost a third of what a row for each session does.
_OUTLINE = f"""SELECT
    CAST(group_concat(id, '') AS BLOB), CAST(group_concat(incarnation, '') AS BLOB),
    total(created_at), ifnull(group_concat(ifnull(revision + 0, '')), '') {_LISTED}"""
_MOST_AHEAD = 4


def schema_of(connection: apsw.Connection, path: str) -> int:
    """15 or 17. Any other database is refused by name."""
    application, schema = connection.pragma("application_id"), connection.pragma("user_version")
    if application == HARNESS_INDEX_APPLICATION_ID:
        raise StoreError(
            f"{path} is the harness's search index, not a session store; "
            "open the sessions folder or sessions.db instead"
        )
    if application != STORE_APPLICATION_ID:
        raise StoreError(
            f"{path} is a SQLite database but not a harness session store; "
            "open the sessions folder or sessions.db instead"
        )
    if schema not in (15, 17):
        origin = "from a 0.1.2 alpha of the harness" if schema in (19, 20) else "of unknown origin"
        raise StoreError(
            f"{path} has SQLite schema {schema}, {origin}; only 15 and 17 can be read, "
            "so export its sessions as ZIPs with the program that wrote it"
        )
    try:
        connection.execute(f"SELECT {', '.join(HEADER_COLUMNS)}, incarnation FROM sessions LIMIT 0")
        connection.execute(f"{SELECT_EVENTS} LIMIT 0", ("", 0))
    except apsw.SQLError as error:
        raise StoreError(
            f"{path} claims schema {schema} but has other tables ({error}); "
            "export its sessions as ZIPs with the program that wrote it"
        ) from error
    return int(schema)


class _Page(Struct):
    """What one short transaction read."""

    schema: int
    session: tuple[object, ...]
    identity: str
    revision: str
    mark: int
    """Of the row before this page."""
    rows: list[EventRow]
    more: bool
    skimmed: bool


class _Listing(Struct):
    roster: object = None
    """Differs if sessions have come or gone."""
    counters: list[str] = []
    rows: list[Any] = []
    entries: list[Entry] = []
    ahead: dict[tuple[Entry, int], _Page | None] = {}
    """By first seq: the new rows of sessions that are followed. It spares a second opening."""


class SqliteStore(Store):
    transient = False

    def __init__(self, location: str, home: str | None = None) -> None:
        self.location, self.home = location, home
        self._database = Database(location)
        self._listed_at: object = None
        self._entries: list[Entry] = []
        self._listed = _Listing()
        self._read_to: dict[str, int] = {}
        """By id: where the last read ended."""

    def entries(self) -> Sequence[Entry]:
        try:
            version = self._database.version()
            if version is None or version != self._listed_at:
                found = self._database.read(self._list) if stamp(self.location) else []
                self._listed_at = version
                if found != self._entries:
                    self._entries = found
        except _DAMAGED as error:
            raise StoreError(
                f"cannot read the database {self.location}: {error}; "
                "check its permissions, or run sqlite3's .recover on a copy"
            ) from error
        return self._entries

    def read(
        self, entry: Entry, after: Position | None = None, *, skim: bool = False
    ) -> Iterator[Batch]:
        scan = Scan(after.seq if after else 0)
        fresh, header, mark = after is None, None, after.mark if after else 0
        from_seq = scan.next_seq
        while True:
            try:
                query = partial(self._page, entry.name, from_seq, skim and not scan.damage)
                page = self._listed.ahead.get((entry, from_seq)) or self._database.read(query)
            except _DAMAGED as error:
                scan.fail("unreadable", f"the database is damaged ({error})", row=from_seq)
                yield Batch(header, [], fresh, scan.findings())
                return
            if page is None:
                yield unreadable("the session is no longer in the database")
                return
            if after and not _continues(page, after):
                yield from self.read(entry, skim=skim)
                return
            after = None
            header = header or read_header(header_fields(page.session), scan)
            rows = scan_rows(page.rows, page.schema, scan, skimmed=page.skimmed)
            if rows:
                mark = _mark(next(row for row in reversed(page.rows) if row[0] == rows[-1].seq))
            if not page.more:
                usable = header is not None and scan.findings().verdict != "unsupported"
                position = Position(scan.next_seq, page.identity, page.revision, mark=mark)
                self._read_to[entry.name] = position.seq
                yield Batch(header, rows, fresh, scan.findings(), position if usable else None)
                return
            yield Batch(header, rows, fresh)
            fresh, from_seq = False, page.rows[-1][0] + 1

    def header(self, entry: Entry) -> Header | None:
        sql = f"SELECT {', '.join(HEADER_COLUMNS)} FROM sessions WHERE id = ?"
        try:
            row = self._database.read(lambda db: db.execute(sql, (entry.name,)).fetchone())
        except _DAMAGED:
            return None
        return read_header(header_fields(row), Scan()) if row else None

    def is_held(self, entry: Entry, version: int) -> bool | None:
        return None

    def problems(self) -> Sequence[StoreProblem]:
        if self.location not in damaged_databases():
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
        return partial(SqliteStore, self.location)

    def close(self) -> None:
        self._database.close()

    def _identity(self, connection: apsw.Connection) -> str:
        store_id = connection.execute("SELECT max(store_id) FROM persistence_state").get
        file = stamp(self.location)
        return f"{store_id}:{file[0] if file else ''}"

    def _list(self, connection: apsw.Connection) -> list[Entry]:
        schema_of(connection, self.location)
        store, path = self._identity(connection), self.location
        *roster, counters = connection.execute(_OUTLINE).get
        old, new = self._listed, _Listing((store, roster), counters.split(","))
        if new.roster != old.roster or len(new.counters) != len(old.rows):
            new.rows = connection.execute(
                f"SELECT id, incarnation, created_at {_LISTED}"
            ).fetchall()
            pairs = zip(new.rows, new.counters, strict=False)
            new.entries = [_entry(path, self.home, store, *row, counter) for row, counter in pairs]
        else:  # the usual change: a few sessions have grown
            new.rows, new.entries = old.rows, old.entries.copy()
            for at in compress(range(len(new.rows)), map(ne, new.counters, old.counters)):
                new.entries[at] = _entry(path, self.home, store, *new.rows[at], new.counters[at])
                self._read_ahead(new, new.entries[at], connection, store)
        self._listed = new
        return new.entries

    def _read_ahead(self, listing: _Listing, grown: Entry, db: apsw.Connection, store: str) -> None:
        if (seq := self._read_to.pop(grown.name, 0)) and len(listing.ahead) < _MOST_AHEAD:
            with suppress(*_DAMAGED):  # the read itself will tell
                listing.ahead[grown, seq] = self._page(grown.name, seq, False, db, store)

    def _page(
        self, id: str, from_seq: int, skim: bool, db: apsw.Connection, store: str = ""
    ) -> _Page | None:
        sql = (
            f"SELECT incarnation, revision, {', '.join(HEADER_COLUMNS)} FROM sessions WHERE id = ?"
        )
        session = db.execute(sql, (id,)).fetchone()
        if session is None:
            return None
        schema = db.pragma("user_version")
        identity = f"{store or self._identity(db)}:{session[0]}"
        sql = f"{SELECT_EVENTS} AND seq < ?3 ORDER BY seq DESC LIMIT 1"
        before = db.execute(sql, (id, 0, from_seq)).fetchone() if from_seq else None
        skimmed = _skim(db, id, from_seq) if skim and schema == 15 else None
        rows = skimmed or select_rows(db, id, from_seq, _PAGE_ROWS)
        more = (rows[-1][0] + 1 - from_seq if skimmed else len(rows)) == _PAGE_ROWS
        mark = _mark(before) if before else 0
        return _Page(
            schema, session[2:], identity, str(session[1]), mark, rows, more, bool(skimmed)
        )


def _entry(path: str, home: str | None, store: str, *row: Any) -> Entry:
    id, incarnation, created_at, revision = row
    revision = f"{store}:{incarnation}:{revision}"
    return Entry(f"{path}#{id}", path, id, revision, created_at, False, "sqlite", None, home)


def _skim(db: apsw.Connection, id: str, from_seq: int) -> list[EventRow] | None:
    """A page without its sound, uninformative chunks, which SQLite checks. None if it has a gap."""
    page = "FROM events WHERE session_id = ?1 AND seq >= ?2 AND seq < ?3"
    sql = f"SELECT (SELECT count(*) {page}), (SELECT max(seq) {page})"
    count, last = db.execute(sql, (id, from_seq, from_seq + _PAGE_ROWS)).get
    beyond = "SELECT 1 FROM events WHERE session_id = ? AND seq > ? LIMIT 1"
    if last != from_seq + count - 1 or (count < _PAGE_ROWS and db.execute(beyond, (id, last)).get):
        return None
    sql = f"""{SELECT_EVENTS} AND seq <= ?3 AND (
        type != '{CHUNK}' OR seq = ?3 OR source_event_seqs NOT NULL OR surface_op NOT NULL
        OR NOT json_valid(data) OR data GLOB '*usage*') ORDER BY seq"""
    return db.execute(sql, (id, from_seq, last)).fetchall()


def _mark(row: EventRow) -> int:
    return crc32(repr(row[:3]).encode(), crc32(row[3] or b""))


def _continues(page: _Page, after: Position) -> bool:
    # A session that changed without growing was rewritten in place.
    grew_or_same = bool(page.rows) or page.revision == after.revision
    return grew_or_same and (page.identity, page.mark) == (after.identity, after.mark)
