"""One index database, in a file or in memory: its tables, and every write to them."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from operator import attrgetter
from typing import Any

import apsw
import msgspec
import zstandard
from msgspec import Struct

from ..clock import unix_ms
from ..errors import UnusableIndexError
from ..language import tr_later
from ..private import create_privately
from ..stores.protocol import Entry
from ..stores.sqlite.access import MEMORY, database_uri
from ..stores.stamps import database_revision
from .documents import SHADOWED, DocumentRow
from .location import file_id, refuse_foreign
from .packing import LazyText, Unpacking
from .schema import COLUMNS, PAGE_BYTES, create_tables, is_current
from .tokens import may_be_unspaced, segment
from .updates import Update

_OPENING_WAIT_MS = 10_000
_WRITING_WAIT_MS = 5
_READERS_WAIT_MS = 100
_MAPPED_BYTES = 2**30
_MERGE_PAGES = 32
_BLOCKS_PER_SLICE = 4
_EXCUSED_MS = 24 * 3_600_000
"""For so long after its rows were compared, a harness's write explains that a database changed."""

DAMAGE = (
    apsw.CorruptError,
    apsw.NotADBError,
    apsw.SQLError,
    apsw.ConstraintError,
    zstandard.ZstdError,
    msgspec.DecodeError,
    UnicodeDecodeError,
    UnusableIndexError,
)
"""What an index raises when only a rebuild helps."""


class SessionRow(Struct, frozen=True, gc=False):
    """A session as the index has it: a row of the `sessions` table."""

    number: int
    writes: int
    """Counts updates, so that two processes never both go on from one state."""
    store: bytes
    path: bytes
    revision: str
    summary: bytes
    digest: int
    verdict: bytes | None = None
    refused: bool | None = None


def path_bytes(path: str) -> bytes:
    """A path need not be valid Unicode, which a TEXT column would ask for."""
    return path.encode(errors="surrogatepass")


def path_text(stored: bytes) -> str:
    return stored.decode(errors="surrogatepass")


class IndexDatabase:
    def __init__(self, path: str = MEMORY, journal_mode: str = "wal") -> None:
        self.path = path
        if path != MEMORY:
            refuse_foreign(path)
            create_privately(path)
        self._file = file_id(path)
        target = MEMORY if path == MEMORY else database_uri(path, "mode=rw")
        self.db = apsw.Connection(target, flags=apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI)
        try:
            self._set_up(journal_mode)
        except BaseException:
            self.db.close()
            raise
        self.unpacking = Unpacking()
        self.rows: dict[str, SessionRow] = {}
        """By key, as last committed or reloaded."""
        self._uncommitted: dict[str, SessionRow | None] = {}
        self._databases_read: set[str] = set()
        """The stores' SQLite files that the open transaction has taken sessions from."""
        self._data_version: int | None = None

    def _set_up(self, journal_mode: str) -> None:
        db = self.db
        if db.readonly("main"):
            raise PermissionError(tr_later("it is read-only"))
        db.set_busy_timeout(_OPENING_WAIT_MS)
        db.execute("PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY")
        db.execute(f"PRAGMA wal_autocheckpoint = {2**22 // PAGE_BYTES}").fetchall()
        db.execute("PRAGMA secure_delete = ON; PRAGMA cache_size = -32000").fetchall()
        if not is_current(db):
            db.execute(f"PRAGMA page_size = {PAGE_BYTES}")
            db.execute("BEGIN IMMEDIATE")
            if not is_current(db):  # another process may have been first
                create_tables(db)
            db.execute("COMMIT")
        with suppress(apsw.BusyError):  # another process is using it in another mode
            db.execute(f"PRAGMA journal_mode = {journal_mode}").fetchall()
        # A persistent journal would keep the words of deleted sessions.
        db.execute(
            f"PRAGMA journal_size_limit = {2**22 if journal_mode == 'wal' else 0}"
        ).fetchall()
        counters: dict[str, Any] = {"occurrences": attrgetter("inst_count"), "spans": _count_spans}
        for name, counter in counters.items():
            db.register_fts5_function(name, counter)
        db.execute("CREATE VIRTUAL TABLE temp.vocabulary USING fts5vocab(main, words, row)")

    def select(self, sql: str, values: Any = ()) -> list[Any]:
        return self.db.execute(sql, values).fetchall()

    @property
    def is_in_memory(self) -> bool:
        return self.path == MEMORY

    def map_into_memory(self) -> None:
        self.db.pragma("mmap_size", _MAPPED_BYTES)

    def was_replaced(self) -> bool:
        """Whether another process has cleared or rebuilt the file."""
        return self._file != file_id(self.path)

    def state(self) -> tuple[int, int]:
        """Differs after each write, by this process or another."""
        return self.db.execute("PRAGMA data_version").get, self.db.total_changes()

    def reload(self) -> set[str]:
        """Take in what other processes have committed. Returns the keys whose rows differ."""
        if self._data_version == (version := self.db.execute("PRAGMA data_version").get):
            return set()
        rows = self.select("SELECT * FROM sessions")
        old, new = self.rows, {path_text(row[0]): SessionRow(*row[1:]) for row in rows}
        self.rows, self._data_version = new, version
        return {key for key in old.keys() | new.keys() if old.get(key) != new.get(key)}

    def checkpoint(self, row: SessionRow) -> bytes | None:
        sql = "SELECT checkpoint FROM checkpoints WHERE session = ?"
        saved: bytes | None = self.db.execute(sql, (row.number,)).get
        return saved

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Raises apsw.BusyError almost at once if another process is writing."""
        self._waiting(_WRITING_WAIT_MS, lambda: self.db.execute("BEGIN IMMEDIATE"))
        try:
            yield
            for path in self._databases_read:
                self._note_read(path)
            self.db.execute("COMMIT")
            for key, row in self._uncommitted.items():
                if row:
                    self.rows[key] = row
                else:
                    self.rows.pop(key, None)
        finally:
            self._uncommitted, self._databases_read = {}, set()
            if self.db.in_transaction:
                self.db.execute("ROLLBACK")

    def _waiting(self, ms: int, work: Callable[[], object]) -> None:
        """Not a generator, which Ctrl+C could leave to finish after the database has closed."""
        try:
            self.db.set_busy_timeout(ms)
            work()
        finally:
            self.db.set_busy_timeout(_OPENING_WAIT_MS)

    def claim(
        self, store: str, entry: Entry, old: SessionRow | None, update: Update
    ) -> SessionRow | None:
        """Record the session's new state. None if another process has moved on from `old`."""
        if not self._still_has(entry.key, old):
            return None
        if entry.container in ("sqlite", "segments") and not self.is_in_memory:
            self._databases_read.add(entry.path)
        place = path_bytes(store), path_bytes(entry.path)
        values = (
            old.writes + 1 if old else 0,
            *place,
            update.revision,
            update.summary,
            update.digest,
        )
        key = path_bytes(entry.key)
        # Not REPLACE: that statement would take a savepoint, at which FTS writes out a segment.
        self.db.execute("DELETE FROM sessions WHERE key = ?", (key,))
        sql = "INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)"
        self.db.execute(sql, (key, old.number if old else None, *values))
        row = self._uncommitted[entry.key] = SessionRow(self.db.last_insert_rowid(), *values)
        self.db.execute("REPLACE INTO checkpoints VALUES (?, ?)", (row.number, update.checkpoint))
        return row

    def _note_read(self, path: str) -> None:
        sql = f"""INSERT INTO databases VALUES (?1, ?2, ?3) ON CONFLICT
            DO UPDATE SET revision = ?2 WHERE ?3 - compared_at < {_EXCUSED_MS}"""
        self.db.execute(sql, (path_bytes(path), database_revision(path), unix_ms()))

    def changed_databases(self) -> dict[str, str]:
        """By path, the revisions of those that have changed in a way that no read explains."""
        known = {
            path_text(path): old
            for path, old in self.select("SELECT path, revision FROM databases")
        }
        return {path: new for path in known if (new := database_revision(path)) != known[path]}

    def note_compared(self, path: str, revision: str) -> None:
        """A database that no session is left of is forgotten."""
        sql = """INSERT INTO databases SELECT ?1, ?2, ?3
            WHERE EXISTS (SELECT 1 FROM sessions WHERE path = ?1)"""
        self.db.execute("DELETE FROM databases WHERE path = ?", (path_bytes(path),))
        self.db.execute(sql, (path_bytes(path), revision, unix_ms()))

    def keep_verdict(self, key: str, row: SessionRow) -> None:
        if self._still_has(key, row):
            sql = "UPDATE sessions SET verdict = ?, refused = ? WHERE number = ?"
            self.db.execute(sql, (row.verdict, row.refused, row.number))
            self._uncommitted[key] = row

    def _still_has(self, key: str, row: SessionRow | None) -> bool:
        sql = "SELECT number, writes FROM sessions WHERE key = ?"
        stored = self.db.execute(sql, (path_bytes(key),)).get
        return bool(stored == (row and (row.number, row.writes)))

    def id_range(self, number: int) -> tuple[int, int]:
        """It holds all of the session's documents, and perhaps others between them."""
        sql = "SELECT ifnull(min(first), 0), ifnull(max(last), 0) FROM blocks WHERE session = ?"
        low, high = self.db.execute(sql, (number,)).get
        return low, high

    def documents(self, ids: list[int]) -> Iterator[tuple[DocumentRow, LazyText]]:
        """In the same order, with one text unpacked at a time. There must be at least one."""
        sql = """SELECT d.*, first, edges FROM json_each(?) j
            CROSS JOIN documents d ON d.id = j.value
            CROSS JOIN blocks ON first = (SELECT max(first) FROM blocks WHERE first <= d.id)"""
        rows = {row[0]: row for row in self.select(sql, (str(ids),))}
        try:
            blob = self.db.blob_open("main", "blocks", "text", rows[ids[0]][-2], False)
            # An interrupted blob closes itself, and its own `with` would then hide the interrupt.
            with closing(blob) as packed:
                for row in map(rows.__getitem__, ids):
                    packed.reopen(first := row[-2])
                    text = self.unpacking.text(row[-1], packed, row[0] - first)
                    yield DocumentRow(*row[2:-2]), text
        except (ValueError, LookupError, TypeError) as error:
            raise UnusableIndexError from error

    def retract(self, number: int, update: Update) -> Iterator[None]:
        """Take back what the update no longer holds true."""
        yield from self._remove_contents(number, provisional_only=not update.fresh)
        if update.fresh:
            self._note_scrub()
        if update.shadowed:
            sql = f"""UPDATE documents SET surface = {SHADOWED} WHERE id IN (
                SELECT id FROM blocks b CROSS JOIN documents ON id BETWEEN first AND last
                WHERE b.session = ? AND seq IN (SELECT value FROM json_each(?)))"""
            self.db.execute(sql, (number, str(update.shadowed)))

    def insert(self, number: int, update: Update) -> Iterator[None]:
        """Ids are dense and rising, which keeps FTS small and spares it early flushes."""
        db, done = self.db, 0
        base = db.execute("SELECT ifnull(max(id), 0) + 1 FROM documents").get
        self._add_rows("calls", number, update.calls)
        self._add_rows("requests", number, update.requests)
        for at, block in enumerate(update.blocks, 1):
            first, documents = base + done, update.documents[done : done + block.documents]
            done += block.documents
            values = first, base + done - 1, number, block.provisional, block.edges, block.frames
            db.execute("INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?)", values)
            self._add_rows("documents", number, documents)
            words = self._words(first, block.edges, block.frames)
            db.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", words)
            if at % _BLOCKS_PER_SLICE == 0 or at == len(update.blocks):
                yield

    def _add_rows(self, table: str, number: int, rows: list[tuple[Any, ...]]) -> None:
        """A request that is reported a second time replaces its first row."""
        names, slots = ", ".join(COLUMNS[table]), ", ?" * len(COLUMNS[table])
        sql = f"REPLACE INTO {table} (session, {names}) VALUES ({number:d}{slots})"
        self.db.executemany(sql, rows)

    def remove(self, key: str, row: SessionRow) -> Iterator[None]:
        """Unless another process has just written the session anew."""
        if self._still_has(key, row):
            yield from self._remove_contents(row.number, provisional_only=False)
            self.db.execute("DELETE FROM sessions WHERE number = ?", (row.number,))
            self.db.execute("DELETE FROM checkpoints WHERE session = ?", (row.number,))
            self._uncommitted[key] = None
            self._note_scrub()

    def _remove_contents(self, number: int, *, provisional_only: bool) -> Iterator[None]:
        sql = "DELETE FROM calls WHERE session = ? AND provisional >= ?"
        self.db.execute(sql, (number, provisional_only))
        if not provisional_only:
            self.db.execute("DELETE FROM requests WHERE session = ?", (number,))
        # FTS keeps no text, so it must be told again which words each document had.
        sql = "SELECT first, last FROM blocks WHERE session = ? AND provisional >= ? ORDER BY first"
        for first, last in self.select(sql, (number, provisional_only)):
            [packed] = self.select(
                "DELETE FROM blocks WHERE first = ? RETURNING edges, text", (first,)
            )
            forget = "INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)"
            self.db.executemany(forget, self._words(first, *packed))
            self.db.execute("DELETE FROM documents WHERE id BETWEEN ? AND ?", (first, last))
            yield

    def _words(self, first: int, edges: bytes, frames: bytes) -> list[tuple[int, bytes | str]]:
        """A block's documents as FTS takes them, each with its id."""
        return [
            (id, segment(text.decode()) if may_be_unspaced(text) else text)
            for id, text in enumerate(self.unpacking.texts(edges, frames), first)
        ]

    def _note_scrub(self) -> None:
        self.db.execute("UPDATE chores SET scrubs = scrubs + 1")

    def needs_scrub(self) -> bool:
        return not self.is_in_memory and bool(self.db.execute("SELECT scrubs FROM chores").get)

    def merge(self, *, everything: bool = False) -> bool:
        """Merge a few pages of FTS's segments, and say whether there were any to merge."""
        pages = -_MERGE_PAGES if everything else _MERGE_PAGES
        with self.transaction():
            before = self.db.total_changes()
            self.db.execute("INSERT INTO words (words, rank) VALUES ('merge', ?)", (pages,))
            return self.db.total_changes() - before >= 2

    def scrub(self) -> Iterator[None]:
        """Rewrite what still holds removed words. Raises apsw.BusyError; call it again later."""
        db = self.db
        owed = db.execute("SELECT scrubs FROM chores").get
        while self.merge(everything=True):
            yield
        truncate = apsw.SQLITE_CHECKPOINT_TRUNCATE
        self._waiting(_READERS_WAIT_MS, lambda: db.wal_checkpoint(mode=truncate))
        with self.transaction():
            db.execute("UPDATE chores SET scrubs = 0 WHERE scrubs = ?", (owed,))

    def close(self) -> None:
        self.db.close(force=True)


def _count_spans(api: apsw.FTS5ExtensionApi) -> int:
    """Occurrences that overlap are one span."""
    occurrences = sorted(
        (start, start + len(tokens))
        for phrase, tokens in enumerate(api.phrases)
        for start in api.phrase_column_offsets(phrase, 0)
    )
    spans = reached = 0
    for start, end in occurrences:
        spans += start >= reached
        reached = max(reached, end)
    return spans
