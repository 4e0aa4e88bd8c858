"""The segment database. A session is a chain of segments, and a fork shares its source's."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import apsw
import zstandard
from msgspec import Struct

from ...errors import StoreError
from ...language import tr, tr_later
from ...limits import MAX_SAFE_INTEGER
from ...log import jsontext
from ...log.model import Event
from ..findings import Scan
from ..jsonl import locks
from ..jsonl.lines import LineReader
from ..jsonl.naming import (
    SEGMENTS_DATABASE,
    SEGMENTS_FOLDER,
    id_hash,
    project_folder_name,
    session_folder_name,
)
from ..protocol import Batch, Entry, Position
from ..sqlite.access import SEGMENTS_APPLICATION_ID
from ..sqlite.paging import (
    READ_ERRORS,
    DatabaseStore,
    RowPage,
    StoredSession,
    Stretch,
    id_bytes,
    id_text,
)
from ..sqlite.rescue import Tables, copy_tables, lost_ends
from ..sqlite.rows import decode_row, decompress, scan_rows
from ..stamps import stamp
from .archives import read_archive

_PLAIN, _ZSTD, _UNREADABLE = 0, 1, 255


class _Schema(Struct, frozen=True):
    """The names of its tables and columns."""

    sessions: str
    id: str
    head: str
    segment: str
    parent: str
    rows: str
    columns: tuple[str, ...]
    rescued: Tables


# Schema 1 keeps many events in a row, and counts them from their segment's start.
_FRAMES = _Schema(
    *("traces", "trace_uuid", "tail_segment_uuid", "segment_uuid", "parent_segment_uuid", "frames"),
    ("start_seq", "codec", "CAST(payload AS BLOB)"),
    {
        "traces": ("trace_uuid:text header:bytes tail_segment_uuid", "trace_uuid"),
        "segments": ("segment_uuid parent_segment_uuid base_seq:integer", "segment_uuid"),
        "frames": ("segment_uuid start_seq:integer codec payload:bytes", "segment_uuid, start_seq"),
    },
)
_EVENTS = _Schema(
    *("sessions", "session_id", "head_segment_id", "segment_id", "parent_id", "events"),
    (
        *("seq", "type", "time", "CAST(data AS BLOB)", "CAST(source_seqs AS BLOB)"),
        *("CAST(surface_op AS BLOB)", "ignorable", "codec"),
    ),
    {
        "sessions": ("session_id:text header:bytes head_segment_id", "session_id"),
        "segments": ("segment_id parent_id base_seq:integer", "segment_id"),
        "events": (
            "segment_id seq:integer type:text time:integer data:bytes source_seqs:bytes "
            "surface_op:bytes ignorable codec",
            "segment_id, seq",
        ),
    },
)
_SCHEMAS = {1: _FRAMES, 2: _EVENTS, 3: _EVENTS}
_ARCHIVES = {"cold_segments": ("segment_id archive:text sha256", "segment_id")}


def _rescue(old: apsw.Connection, new: apsw.Connection) -> None:
    """Copy what is readable. A segment that may have lost its end gets a last, unreadable row."""
    old.execute("PRAGMA writable_schema = ON")
    names = _SCHEMAS.get(version := old.pragma("user_version"), _EVENTS)
    copy_tables(old, new, names.rescued | (_ARCHIVES if version == 3 else {}))
    segment, seq = names.segment, names.columns[0]
    last_row = f"SELECT max({seq}) FROM {names.rows} WHERE {segment} = ?"
    first = "0" if names is _FRAMES else "base_seq"
    mark = f"""INSERT OR IGNORE INTO {names.rows} ({segment}, {seq}, codec)
        SELECT ?1, ifnull(?2 + 1, {first}), {_UNREADABLE} FROM segments WHERE {segment} = ?1"""
    with new:
        new.executemany(mark, lost_ends(old, new, f"SELECT {segment} FROM segments", last_row))


class SegmentStore(DatabaseStore):
    _RESCUE = _rescue

    def __init__(self, location: str, home: str | None = None) -> None:
        super().__init__(location, home)
        self._by_row: dict[object, Entry] = {}
        """The last listing, so that only the headers of changed sessions are decoded again."""
        self._lists_last_events = True
        """False for schema 1, whose entries have only their creation time."""

    def read(
        self, entry: Entry, after: Position | None = None, *, skim: bool = False
    ) -> Iterator[Batch]:
        archive = self._archive(entry)
        if archive and not os.path.exists(archive[0]):
            archive = self._archive(entry)  # the harness may just have moved it back
        if archive:
            batches = read_archive(*archive, self.header(entry))
        else:
            batches = super().read(entry, after)
        for batch in batches:
            if batch.findings and batch.findings.damage and not archive and self._archive(entry):
                yield from self.read(entry)  # the harness archived it in mid-read
                return
            if batch.findings and batch.findings.verdict == "torn":
                batch.findings.verdict = "corrupt"  # every write is whole, so there is no torn tail
            yield batch

    def is_held(self, entry: Entry, version: int) -> bool | None:
        folder = os.path.join(f"{self.location}.session-locks", id_hash(entry.name))
        return locks.is_held(folder, version)

    def last_write(self, entries: Sequence[Entry]) -> list[int]:
        if self._lists_last_events:
            return super().last_write(entries)
        written_ns = max((one[2] for one in self._database.stamps() if one), default=0)
        return [written_ns // 1_000_000] * len(entries)

    def _schema(self, db: apsw.Connection) -> _Schema:
        version = db.pragma("user_version")
        if db.pragma("application_id") != SEGMENTS_APPLICATION_ID:
            message = tr("{path} is not the harness's segment store.", path=self.location)
        elif version not in _SCHEMAS:
            message = tr(
                "{path} is a segment store of schema {schema}, and only 1 to 3 can be read. "
                "Upgrade dsh-tui.",
                path=self.location,
                schema=version,
            )
        else:
            return _SCHEMAS[version]
        raise StoreError(message)

    def _list(self, db: apsw.Connection) -> list[Entry]:
        if not db.execute("SELECT count(*) FROM sqlite_schema").get:
            return []  # the harness is just creating it
        names, file = self._schema(db), self._file_id()
        last = f"""FROM {names.rows} WHERE {names.segment} = {names.head}
            ORDER BY {names.columns[0]} DESC LIMIT 1"""
        self._lists_last_events = names is not _FRAMES
        last_time = f"(SELECT time {last})" if self._lists_last_events else "NULL"
        sql = f"""SELECT CAST({names.id} AS BLOB), CAST(header AS BLOB), {last_time},
            '{file}:' || quote({names.head}) || ':' || quote((SELECT {names.columns[0]} {last}))
            FROM {names.sessions} WHERE {names.id} NOT NULL"""
        self._by_row = {row: self._by_row.get(row) or self._entry(*row) for row in db.execute(sql)}
        return list(self._by_row.values())

    def _entry(self, stored_id: bytes, header: bytes, last_time: object, revision: str) -> Entry:
        id, fields = id_text(stored_id), _header_fields(header)
        times = (last_time, fields.get("createdAt"), 0)
        modified = next(one for one in times if type(one) is int and abs(one) <= MAX_SAFE_INTEGER)
        root, name = os.path.split(os.path.dirname(self.location))
        folder = None
        if name == SEGMENTS_FOLDER and os.path.basename(self.location) == SEGMENTS_DATABASE:
            project = project_folder_name(
                cwd if isinstance(cwd := fields.get("cwd"), str) else None
            )
            folder = os.path.join(root, project, session_folder_name(id))
        # A log has its folder as its key too, so a session keeps it when the harness imports it.
        key = folder or f"{self.location}#{id}"
        return Entry(
            key, self.location, id, revision, modified, False, "segments", folder, self.home
        )

    def _file_id(self) -> int:
        file = stamp(self.location)
        return file[0] if file else 0

    def _find(self, db: apsw.Connection, id: str) -> StoredSession | None:
        schema = db.pragma("user_version")
        names = _SCHEMAS.get(schema, _EVENTS)
        sql = f"""SELECT CAST(header AS BLOB), {names.head} FROM {names.sessions}
            WHERE {names.id} = CAST(? AS TEXT)"""
        if (row := db.execute(sql, (id_bytes(id),)).fetchone()) is None:
            return None
        stretches = _chain(db, names, row[1])
        last = stretches[-1].select(db, f"max({names.columns[0]})", 0, stretches[-1].end).get
        identity = f"{self._file_id()}:{schema}:{row[1]}"
        return StoredSession(_header_fields(row[0]), identity, str(last), schema, stretches)

    def _events(self, page: RowPage, scan: Scan) -> list[Event]:
        if page.session.schema == 1:
            events = [
                event for row in page.rows for event in _frame_events(row, page.stretch, scan)
            ]
        else:
            events = scan_rows(page.rows, page.session.schema, scan, decode=_decode_event)
        if page.next_start is not None and scan.next_seq < page.next_start:
            detail = tr_later(
                "expected seq {expected}, got {found}",
                expected=scan.next_seq,
                found=page.next_start,
            )
            scan.fail("seq-gap", detail)
        return events

    def _archive(self, entry: Entry) -> tuple[str, str] | None:
        """The path and SHA-256 of the file to which an idle session's events were moved."""

        def find(db: apsw.Connection) -> Any:
            sql = """SELECT archive, sha256 FROM cold_segments
                JOIN sessions ON head_segment_id = segment_id WHERE session_id = CAST(? AS TEXT)"""
            return db.pragma("user_version") == 3 and db.execute(sql, (id_bytes(entry.name),)).get

        with suppress(*READ_ERRORS):  # reading its rows will tell
            if found := self._database.read(find):
                name = os.path.basename(f"{found[0]}.jsonl.zst")
                return os.path.join(f"{self.location}.cold", name), found[1]
        return None


def _header_fields(stored: bytes | None) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(
            fields := jsontext.loads(jsontext.mend(jsontext.checked(stored or b""))), dict
        ):
            return fields
    return {}


def _chain(db: apsw.Connection, names: _Schema, segment: object) -> list[Stretch]:
    """A session's segments, the root first. A missing one or a loop shows as a gap in seqs."""
    sql = f"SELECT {names.parent}, base_seq FROM segments WHERE {names.segment} = ?"
    chain: dict[object, Stretch] = {}
    end = float("inf")
    while end > 0:
        parent, base = db.execute(sql, (segment,)).fetchone() or (None, 0)
        owner, offset = f"{names.segment} = ?1", base if names is _FRAMES else 0
        chain[segment] = Stretch(names.rows, owner, segment, names.columns, offset, end)
        segment, end = None if parent in chain else parent, min(end, base)
    return list(reversed(chain.values()))


def _payload(codec: object, stored: bytes) -> bytes:
    if codec not in (_PLAIN, _ZSTD):
        raise ValueError(
            tr_later("its data is lost")
            if codec == _UNREADABLE
            else tr_later("it has codec {codec}", codec=codec)
        )
    return decompress(stored) if codec == _ZSTD else stored


def _decode_event(row: Any, schema: int) -> Event:
    seq, kind, time, data, sources, op, ignorable, codec = row
    op = b'"append"' if op == b"append" else op
    return decode_row((seq, kind, time, _payload(codec, data), sources, op, ignorable), schema)


def _frame_events(row: Any, stretch: Stretch, scan: Scan) -> list[Event]:
    seq = stretch.base + row[0]
    try:
        lines = _payload(*row[1:]).split(b"\n")
    except (ValueError, zstandard.ZstdError) as error:
        detail = tr_later("a row holds no valid events ({cause})", cause=error)
        scan.fail("bad-row", detail, row=seq)
        return []
    shared = lines[: int(min(stretch.end - seq, len(lines)))]  # a fork can be cut inside a frame
    return LineReader(scan, header_due=False).rows(b"\n".join([*shared, b""]), lambda _: 0)
