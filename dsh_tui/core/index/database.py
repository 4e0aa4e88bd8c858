"""One index database, in a file or in memory: its tables, and every write to them."""

from collections.abc import Container, Iterator
from contextlib import closing, contextmanager, suppress
from operator import attrgetter
from typing import Any

import apsw
import msgspec
import zstandard
from msgspec import Struct

from ..catalog.summary import Summary
from ..errors import UnusableIndexError
from ..private import create_privately
from ..search.substring import Scanner
from ..stores.sqlite.access import MEMORY, database_uri
from .documents import HARNESS_LAYERS, SHADOWED
from .location import APPLICATION_ID, TABLES, file_id, refuse_foreign
from .packing import DocumentRow, Text, Unpacking
from .tokens import MARKS, may_be_unspaced, segment
from .updates import Update

VERSION = 3
"""Raise it with any change to the tables, tokens, documents or dictionary."""

_SCHEMA = f"""
CREATE TABLE sessions (
    number INTEGER PRIMARY KEY AUTOINCREMENT, store BLOB, key BLOB, writes INTEGER,
    revision TEXT, summary BLOB, UNIQUE (store, key));
CREATE INDEX sessions_by_key ON sessions (key);
CREATE TABLE checkpoints (number INTEGER PRIMARY KEY, checkpoint BLOB);
CREATE TABLE documents (
    id INTEGER PRIMARY KEY, session INTEGER, seq INTEGER, surface INTEGER, layer INTEGER,
    length INTEGER, time INTEGER, type INTEGER, role INTEGER, turn INTEGER, tool TEXT);
CREATE TABLE blocks (
    first INTEGER PRIMARY KEY, last INTEGER, session INTEGER, provisional INTEGER, edges BLOB,
    text BLOB);
CREATE INDEX blocks_by_session ON blocks (session, provisional, last);
CREATE TABLE chores (scrubs INTEGER, all_layers INTEGER);
INSERT INTO chores VALUES (0, false);
CREATE VIRTUAL TABLE words USING fts5(
    text, content='', columnsize=0, tokenize="unicode61 tokenchars '{MARKS}'");
INSERT INTO words (words, rank)
    VALUES ('pgsz', 4040), ('hashsize', {2**25}),
        ('usermerge', 16), ('automerge', 64), ('crisismerge', 96);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
"""
_PAGE_BYTES = 4096
"""A page holds one of FTS's leaves, whose size is `pgsz`."""
_ADD_WORDS = "INSERT INTO words (rowid, text) VALUES (?, ?)"
_OPENING_WAIT_MS = 10_000
_WRITING_WAIT_MS = 5
_READERS_WAIT_MS = 100
_MERGE_PAGES = 32
_BLOCKS_PER_SLICE = 4
_ALL_LAYERS = frozenset(range(8))

Words = list[tuple[int, bytes | str]]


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


class Row(Struct, frozen=True, gc=False):
    """A session as the index has it."""

    number: int
    writes: int
    """Counts updates, so that two processes never both go on from one state."""
    revision: str
    summary: Summary


_decode_summary = msgspec.json.Decoder(Summary).decode


def _blob(name: str) -> bytes:
    """A path need not be valid Unicode."""
    return name.encode(errors="surrogatepass")


class Index:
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
        self._unpacking = Unpacking()
        self.scanner = Scanner(self.db, self._unpacking)

    def _set_up(self, journal_mode: str) -> None:
        db = self.db
        if db.readonly("main"):
            raise PermissionError("it is read-only")
        db.set_busy_timeout(_OPENING_WAIT_MS)
        db.execute("PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY")
        db.execute(f"PRAGMA wal_autocheckpoint = {2**22 // _PAGE_BYTES}").fetchall()
        db.execute("PRAGMA secure_delete = ON; PRAGMA cache_size = -32000").fetchall()
        if db.pragma("user_version") != VERSION or not db.pragma("application_id"):
            db.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
            with self.transaction():
                if db.pragma("user_version") != VERSION or not db.pragma("application_id"):
                    for table in TABLES:
                        db.execute(f"DROP TABLE IF EXISTS {table}")
                    db.execute(_SCHEMA)
        with suppress(apsw.BusyError):  # another process is using it in another mode
            db.execute(f"PRAGMA journal_mode = {journal_mode}").fetchall()
        # A persistent journal would keep the words of deleted sessions.
        db.execute(
            f"PRAGMA journal_size_limit = {2**22 if journal_mode == 'wal' else 0}"
        ).fetchall()
        counters: dict[str, Any] = {"occurrences": attrgetter("inst_count"), "spans": _count_spans}
        for name, counter in counters.items():
            db.register_fts5_function(name, counter)

    def select(self, sql: str, values: Any = ()) -> list[Any]:
        return self.db.execute(sql, values).fetchall()

    def was_replaced(self) -> bool:
        """Whether another process has cleared or rebuilt the file."""
        return self._file != file_id(self.path)

    def outside_writes(self) -> int:
        """Moves when another connection commits."""
        return int(self.db.execute("PRAGMA data_version").get)

    def rows(self, store: str, known: dict[str, Row]) -> dict[str, Row]:
        """By key. Those of `known` that still hold are not decoded again."""
        sql = "SELECT key, number, writes, revision, summary FROM sessions WHERE store = ?"
        found = {}
        for raw_key, number, writes, revision, summary in self.db.execute(sql, (_blob(store),)):
            key = raw_key.decode(errors="surrogatepass")
            row = known.get(key)
            if row is None or (row.number, row.writes) != (number, writes):
                row = Row(number, writes, revision, _decode_summary(summary))
            found[key] = row
        return found

    def checkpoint(self, row: Row) -> bytes | None:
        sql = "SELECT checkpoint FROM checkpoints WHERE number = ?"
        saved: bytes | None = self.db.execute(sql, (row.number,)).get
        return saved

    @contextmanager
    def transaction(self, *, patient: bool = True) -> Iterator[None]:
        """Unless `patient`, it raises apsw.BusyError at once if another process is writing."""
        with self._waiting(_OPENING_WAIT_MS if patient else _WRITING_WAIT_MS):
            self.db.execute("BEGIN IMMEDIATE")
        try:
            yield
            self.db.execute("COMMIT")
        finally:
            if self.db.in_transaction:
                self.db.execute("ROLLBACK")

    @contextmanager
    def _waiting(self, ms: int) -> Iterator[None]:
        self.db.set_busy_timeout(ms)
        try:
            yield
        finally:
            self.db.set_busy_timeout(_OPENING_WAIT_MS)

    def claim(self, store: str, key: str, row: Row | None, update: Update) -> Row | None:
        """Record the session's new state. None if another process got there first."""
        db, names = self.db, (_blob(store), _blob(key))
        sql = "SELECT number, writes FROM sessions WHERE store = ? AND key = ?"
        if db.execute(sql, names).get != (row and (row.number, row.writes)):
            return None
        writes = row.writes + 1 if row else 0
        facts = (writes, update.revision, msgspec.json.encode(update.summary))
        if row:
            sql = "UPDATE sessions SET writes = ?, revision = ?, summary = ? WHERE number = ?"
            db.execute(sql, (*facts, row.number))
        else:
            db.execute("INSERT INTO sessions VALUES (NULL, ?, ?, ?, ?, ?)", (*names, *facts))
        number = row.number if row else db.last_insert_rowid()
        db.execute("REPLACE INTO checkpoints VALUES (?, ?)", (number, update.checkpoint))
        return Row(number, writes, update.revision, update.summary)

    def id_range(self, number: int) -> tuple[int, int]:
        """It holds all of the session's documents, and perhaps others between them."""
        sql = "SELECT ifnull(min(first), 0), ifnull(max(last), 0) FROM blocks WHERE session = ?"
        low, high = self.db.execute(sql, (number,)).get
        return low, high

    def documents(self, ids: list[int]) -> Iterator[tuple[DocumentRow, Text]]:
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
                    yield row[2:-2], self._unpacking.text(row[-1], packed, row[0] - first)
        except (ValueError, LookupError, TypeError) as error:
            raise UnusableIndexError from error

    def retract(self, number: int, update: Update) -> Iterator[None]:
        """Take back what the update no longer holds true."""
        yield from self._remove_documents(number, provisional_only=not update.fresh)
        if update.fresh:
            self._note_scrub()
        if update.shadowed:
            sql = f"""UPDATE documents SET surface = {SHADOWED} WHERE id IN (
                SELECT id FROM blocks b CROSS JOIN documents ON id BETWEEN first AND last
                WHERE b.session = ? AND seq IN (SELECT value FROM json_each(?)))"""
            self.db.execute(sql, (number, str(update.shadowed)))

    def insert(self, number: int, update: Update) -> Iterator[None]:
        """Ids are dense and rising, which keeps FTS small and spares it early flushes."""
        db, done, wanted = self.db, 0, self._layers_in_fts()
        base = db.execute("SELECT ifnull(max(id), 0) + 1 FROM documents").get
        add_row = f"INSERT INTO documents VALUES (NULL, {number}, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        for at in range(0, len(update.blocks), _BLOCKS_PER_SLICE):
            start, words, blocks = done, [], []
            for count, provisional, *packed in update.blocks[at : at + _BLOCKS_PER_SLICE]:
                blocks.append((base + done, base + done + count - 1, number, provisional, *packed))
                layers = [row[2] for row in update.rows[done : done + count]]
                words += self._words(base + done, packed, layers, wanted)
                done += count
            db.executemany("INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?)", blocks)
            db.executemany(add_row, update.rows[start:done])
            db.executemany(_ADD_WORDS, words)
            yield

    def remove(self, key: str) -> Iterator[None]:
        """From every store: a folder and the folder above it both list its sessions."""
        sql = "SELECT number FROM sessions WHERE key = ?"
        for (number,) in self.select(sql, (_blob(key),)):
            yield from self._remove_documents(number, provisional_only=False)
            self.db.execute("DELETE FROM sessions WHERE number = ?", (number,))
            self.db.execute("DELETE FROM checkpoints WHERE number = ?", (number,))
            self._note_scrub()

    def _remove_documents(self, number: int, *, provisional_only: bool) -> Iterator[None]:
        """The text itself tells FTS what to take out, so it needs no table of its own for that."""
        sql = "SELECT first, last FROM blocks WHERE session = ? AND provisional >= ? ORDER BY first"
        wanted = self._layers_in_fts()
        for first, last in self.select(sql, (number, provisional_only)):
            forget = "INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)"
            self.db.executemany(forget, self._stored_words(first, last, wanted))
            self.db.execute("DELETE FROM blocks WHERE first = ?", (first,))
            self.db.execute("DELETE FROM documents WHERE id BETWEEN ? AND ?", (first, last))
            yield

    def _layers_in_fts(self) -> frozenset[int]:
        has_all = self.db.execute("SELECT all_layers FROM chores").get
        return _ALL_LAYERS if has_all else HARNESS_LAYERS

    def add_all_layers(self) -> None:
        """Until a search needs more, FTS holds only what the harness searches: a fifth less."""
        if self._layers_in_fts() == _ALL_LAYERS:
            return
        with self.transaction():
            missing = _ALL_LAYERS - self._layers_in_fts()
            for first, last in self.select("SELECT first, last FROM blocks ORDER BY first"):
                self.db.executemany(_ADD_WORDS, self._stored_words(first, last, missing))
            self.db.execute("UPDATE chores SET all_layers = true")

    def _stored_words(self, first: int, last: int, wanted: Container[int]) -> Words:
        packed = self.db.execute("SELECT edges, text FROM blocks WHERE first = ?", (first,)).get
        rows = self.select("SELECT layer FROM documents WHERE id BETWEEN ? AND ?", (first, last))
        return self._words(first, packed, [layer for (layer,) in rows], wanted)

    def _words(
        self, first: int, packed: list[bytes], layers: list[int], wanted: Container[int]
    ) -> Words:
        texts = zip(self._unpacking.texts(*packed), layers, strict=False)
        return [
            (id, segment(text.decode()) if may_be_unspaced(text) else text)
            for id, (text, layer) in enumerate(texts, first)
            if layer in wanted
        ]

    def _note_scrub(self) -> None:
        self.db.execute("UPDATE chores SET scrubs = scrubs + 1")

    def needs_scrub(self) -> bool:
        return self.path != MEMORY and bool(self.db.execute("SELECT scrubs FROM chores").get)

    def merge(self, *, everything: bool = False) -> bool:
        """Merge a few pages of FTS's segments, and say whether there were any to merge."""
        pages = -_MERGE_PAGES if everything else _MERGE_PAGES
        with self.transaction(patient=False):
            before = self.db.total_changes()
            self.db.execute("INSERT INTO words (words, rank) VALUES ('merge', ?)", (pages,))
            return self.db.total_changes() - before >= 2

    def scrub(self) -> Iterator[None]:
        """Rewrite what still holds removed words. Raises apsw.BusyError; call it again later."""
        db = self.db
        owed = db.execute("SELECT scrubs FROM chores").get
        while self.merge(everything=True):
            yield
        with self._waiting(_READERS_WAIT_MS):
            db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
        with self.transaction(patient=False):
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
