"""Turns the lines of a JSONL log into a header and rows."""

from collections.abc import Callable
from sys import intern
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from ..log import jsontext
from ..log.model import ABSENT, Event, Header
from .findings import Scan
from .rows import SafeInt, check_sources, chunk_run, read_header

_BOM = b"\xef\xbb\xbf"


class _Line(Struct, rename="camel", forbid_unknown_fields=True, gc=False):
    type: str
    data: Raw
    seq: SafeInt | None = None
    time: SafeInt | None = None
    seq0: SafeInt | None = None
    time0: SafeInt | None = None
    surface_op: Any = None
    source_event_seqs: Raw = ABSENT
    ignorable: Literal[True] | None = None


_decoder = msgspec.json.Decoder(_Line)
_LINE_FIELDS = frozenset(_Line.__struct_encode_fields__)


def _row(line: _Line) -> Event:
    if line.seq is not None and line.time is not None:
        sources = line.source_event_seqs
        if sources:
            check_sources(sources, line.seq)
        kind, ignorable = intern(line.type), line.ignorable is True
        return Event(kind, line.seq, line.time, line.data, line.surface_op, sources, ignorable)
    if line.seq0 is None or line.time0 is None:
        raise ValueError("the row has no seq or no time")
    return chunk_run(intern(line.type), line.seq0, line.time0, line.data)


def _odd_row(line: bytes) -> Event:
    """A row with a lone surrogate or with envelope fields that the harness does not define."""
    fields, mended = jsontext.loads(line), jsontext.loads(jsontext.mend(line))
    if not isinstance(fields, dict):
        raise ValueError("the row is not a JSON object")
    known = {key: value for key, value in mended.items() if key in _LINE_FIELDS}
    if known.get("ignorable") is not True:
        known.pop("ignorable", None)
    if not isinstance(known.get("sourceEventSeqs"), list):
        known.pop("sourceEventSeqs", None)
    row = _row(_decoder.decode(jsontext.dumps({"data": None} | known)))
    extra = {key: value for key, value in fields.items() if key not in known}
    raw = Raw(jsontext.dumps(fields.get("data")))
    return msgspec.structs.replace(row, raw=raw, extra=extra or None)


class LineReader:
    """Feeds lines to a scan. `header_due` is false for a read that starts in mid-log."""

    def __init__(self, scan: Scan, *, header_due: bool) -> None:
        self.header: Header | None = None
        self.header_due = header_due
        self._scan = scan

    def rows(self, text: bytes, locate: Callable[[int], int]) -> list[Event]:
        """The readable rows of whole lines. `locate` maps an offset in `text` to the file."""
        start = 0
        rows: list[Event] = []
        while self.header_due and start < len(text):
            end = text.index(b"\n", start) + 1
            self._header(text[start:end])
            start = end
        if (clean := self._clean_rows(text, start)) is not None:
            return clean
        while start < len(text):
            end = text.index(b"\n", start) + 1
            if row := self._careful_row(text[start:end], start, locate):
                rows.append(row)
            start = end
        return rows

    def _clean_rows(self, text: bytes, start: int) -> list[Event] | None:
        """All the rows in one call, if nothing about them is unusual."""
        if self._scan.damage:
            return None
        try:
            rows = list(map(_row, _decoder.decode_lines(memoryview(text)[start:])))
        except (ValueError, RecursionError):
            return None
        seq = self._scan.next_seq
        for row in rows:
            if row.seq != seq:
                return None
            seq = seq + 1 if type(row) is Event else row.end
        if len(rows) != text.count(b"\n", start):
            return None
        self._scan.next_seq = seq
        return rows

    def _careful_row(self, line: bytes, at: int, locate: Callable[[int], int]) -> Event | None:
        scan = self._scan
        if line.isspace():
            scan.note("blank-line")
            return None
        try:
            try:
                row = _row(_decoder.decode(line))
            except msgspec.DecodeError:
                row = _odd_row(line)
        except ValueError as error:
            if not scan.damage:
                scan.fail("bad-row", f"a line is not a valid event ({error})", locate(at))
            return None
        except RecursionError:
            if not scan.damage:
                scan.fail("over-limit", "a line is nested too deeply", locate(at))
            return None
        if row.extra:
            scan.note("envelope-field", next(iter(row.extra)))
        at_gap = not scan.damage and row.seq != scan.next_seq
        return row if scan.accept(row, locate(at) if at_gap else None) else None

    def _header(self, line: bytes) -> None:
        if line.startswith(_BOM):
            self._scan.note("bom")
            line = line.removeprefix(_BOM)
        if line.isspace():
            self._scan.note("blank-line")
            return
        self.header_due = False
        try:
            fields = jsontext.loads(jsontext.mend(line))
        except (ValueError, RecursionError):
            fields = None
        if isinstance(fields, dict) and fields.get("type") == "session":
            self.header = read_header(fields, self._scan)
        else:
            self._scan.fail("bad-header", "the first line is not a session header in UTF-8 JSON", 0)
