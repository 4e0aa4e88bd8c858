"""The tables of a SQLite store, schemas 15 and 17. The writer reads with this too."""

from collections.abc import Callable, Iterable
from sys import intern
from typing import Any

import apsw
import zstandard
from msgspec import Raw

from ...language import tr_later
from ...limits import MAX_LINE_BYTES, MAX_SAFE_INTEGER
from ...log import jsontext
from ...log.model import ABSENT, Event, read_only
from ..findings import Scan
from ..jsonl.frames import LINE_TOO_LONG, MAGIC, decompressor
from ..rows import check_sources, chunk_run

HEADER_COLUMNS = {
    "id": "id",
    "version": "version",
    "created_at": "createdAt",
    "cwd": "cwd",
    "parent_session": "parentSession",
    "seed_length": "seedLength",
    "origin": "origin",
    "delegation_depth": "delegationDepth",
    "agent_preset": "agentPreset",
}
# As bytes, so that JSON is neither decoded twice nor refused over a byte that is not UTF-8.
EVENT_COLUMNS = (
    *("seq", "type", "time", "CAST(data AS BLOB)", "CAST(source_event_seqs AS BLOB)"),
    *("CAST(surface_op AS BLOB)", "ignorable"),
)
SELECT_EVENTS = f"SELECT {', '.join(EVENT_COLUMNS)} FROM events WHERE session_id = ?1 AND seq >= ?2"
EventRow = tuple[Any, ...]


def header_fields(columns: Iterable[Any]) -> dict[str, Any]:
    """The values of HEADER_COLUMNS, in the harness's header shape."""
    pairs = zip(HEADER_COLUMNS.values(), columns, strict=True)
    return {name: value for name, value in pairs if value is not None}


def select_rows(connection: apsw.Connection, session_id: str, from_seq: int) -> list[EventRow]:
    return connection.execute(f"{SELECT_EVENTS} ORDER BY seq", (session_id, from_seq)).fetchall()


def scan_rows(
    rows: Iterable[EventRow],
    schema: int,
    scan: Scan,
    *,
    skimmed: bool = False,
    decode: Callable[[EventRow, int], Event] | None = None,
) -> list[Event]:
    """The readable rows. The first hole, and what lies beyond it, go to `scan`.

    If they are `skimmed`, the rows between them are known to be there and sound.
    """
    events, decode = [], decode or decode_row
    for row in rows:
        if skimmed and not scan.damage:
            scan.next_seq = row[0]
        try:
            event = decode(row, schema)
        except (ValueError, TypeError, zstandard.ZstdError) as error:
            detail = tr_later("a row is not a valid event ({cause})", cause=error)
            scan.fail("bad-row", detail, row=row[0])
        except RecursionError:
            scan.fail("over-limit", tr_later("a row is nested too deeply"), row=row[0])
        else:
            if scan.accept(event, None, row[0]):
                events.append(event)
    return events


def decode_row(row: EventRow, schema: int) -> Event:
    seq, kind, time, data, sources, surface_op, ignorable = row
    if not -MAX_SAFE_INTEGER <= time <= MAX_SAFE_INTEGER:
        raise ValueError(tr_later("its time is out of range"))
    if schema == 17:
        if data[:4] == MAGIC:
            data = decompress(data)
        if ignorable == 0:
            return chunk_run(intern(kind), seq, time, jsontext.checked(data))
        if sources is not None:
            sources = jsontext.dumps(_source_varints(sources))
    if sources is None:
        sources = ABSENT
    else:
        sources = jsontext.checked(sources)
        check_sources(sources, seq)
    if surface_op == b'"append"':
        surface_op = "append"
    elif surface_op is not None:
        surface_op = read_only(jsontext.loads(jsontext.checked(surface_op)))
    raw: Raw = jsontext.checked(data)
    return Event(intern(kind), seq, time, raw, surface_op, sources, ignorable == 1)


def decompress(frame: bytes) -> bytes:
    reader = decompressor().stream_reader(frame)
    pieces: list[bytes] = []
    while piece := reader.read(2**20):
        pieces.append(piece)
        if len(pieces) * 2**20 > MAX_LINE_BYTES:
            raise ValueError(LINE_TOO_LONG)
    return b"".join(pieces)


def _source_varints(blob: bytes) -> list[int]:
    """LEB128 numbers: the first seq, then zigzag steps."""
    seqs: list[int] = []
    value = shift = 0
    for byte in blob:
        value |= (byte & 0x7F) << shift
        shift += 7
        if shift > 63 or (byte == 0 and shift > 7):
            raise ValueError(tr_later("a source seq is not in its shortest form"))
        if byte < 0x80:
            seqs.append(seqs[-1] + (value >> 1 ^ -(value & 1)) if seqs else value)
            value = shift = 0
    if shift:
        raise ValueError(tr_later("the source seqs were cut short"))
    return seqs
