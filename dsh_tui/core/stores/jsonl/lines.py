"""Turns the lines of a JSONL log into a header and rows."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable
from sys import intern
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from ...language import tr_later
from ...limits import MAX_BAD_LINES, MAX_EVENTS, MAX_NESTING, MAX_SOURCE_SEQS
from ...log import jsontext
from ...log.model import ABSENT, Event, Header, read_only
from ..findings import DamageKind, OverLimitError, Scan
from ..rows import TOO_MANY_SOURCES, SafeInt, check_sources, chunk_run, read_header

Locator = Callable[[int], int]
"""From an offset in some text to the offset in the file of its line or frame."""

_BOM = b"\xef\xbb\xbf"
_NOT_OPENERS = bytes(set(range(256)) - set(b"[{\n"))
_AS_BRACES = bytes.maketrans(b"[", b"{")
_MANY_OPENERS = b"{" * (MAX_NESTING + 1)
_NOT_JSON_LINES = tr_later("the JSON is indented or in an array; save it with one event on a line")
_UTF_16 = tr_later("the text is UTF-16; save it as UTF-8")
_CR_ALONE = tr_later("the lines end with CR alone; save it with LF or CRLF line ends")
SAVED_ANOTHER_WAY = (_NOT_JSON_LINES, _UTF_16, _CR_ALONE)
"""Damage of which nothing is lost once the file is saved again."""
_QUOTED_BYTES = 20
_blank_lines = re.compile(rb"[ \t\r\n]*\n").match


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


class LineReader:
    """Feeds lines to a scan. `header_due` is false for a read that starts in mid-log."""

    def __init__(self, scan: Scan, *, header_due: bool) -> None:
        self.header: Header | None = None
        self.header_due = header_due
        self.exhausted = False
        """Nothing further is worth reading."""
        self._scan = scan
        self._events = scan.next_seq
        self._cited = self._bad_lines = 0

    def rows(self, text: bytes, locate: Locator) -> list[Event]:
        """The readable rows of whole lines."""
        start = self._header(text) if self.header_due else 0
        if (clean := self._clean_rows(text[start:])) is not None:
            return clean
        rows: list[Event] = []
        while (start := self._skip_blank_lines(text, start)) < len(text) and not self.exhausted:
            end = text.index(b"\n", start) + 1
            if row := self._careful_row(text[start:end], start, locate):
                rows.append(row)
            start = end
        return rows

    def _clean_rows(self, text: bytes) -> list[Event] | None:
        """All the rows in one call, if nothing about them is unusual."""
        if self._scan.damage or not _is_utf8(text):
            return None
        # One pass tells how many lines there are, and whether any could be blank or too deep.
        openers = text.translate(_AS_BRACES, _NOT_OPENERS)
        seq, cited = self._scan.next_seq, self._cited
        try:
            if _MANY_OPENERS in openers:
                _check_nesting(text, openers)
            rows = list(map(self._row, _decoder.decode_lines(text)))
        except (ValueError, RecursionError):
            rows = []
        is_clean = len(rows) == openers.count(b"\n") and b"\n\n" not in openers
        for row in rows:
            if row.seq != seq:
                is_clean = False
            seq = seq + 1 if type(row) is Event else row.end
        if not is_clean or seq > MAX_EVENTS:
            self._cited = cited
            return None
        self._scan.next_seq = self._events = seq
        return rows

    def _row(self, line: _Line) -> Event:
        if line.seq is None or line.time is None:
            if line.seq0 is None or line.time0 is None:
                raise ValueError(tr_later("the row has no seq or no time"))
            return chunk_run(intern(line.type), line.seq0, line.time0, line.data)
        kind, op, sources = intern(line.type), line.surface_op, line.source_event_seqs
        if op is None and sources is ABSENT and not line.ignorable:
            return Event(kind, line.seq, line.time, line.data)
        if sources and (cited := check_sources(sources, line.seq)):
            self._cited += cited
            if self._cited > MAX_SOURCE_SEQS:
                raise OverLimitError(TOO_MANY_SOURCES)
        op = "append" if op == "append" else read_only(op)
        return Event(kind, line.seq, line.time, line.data, op, sources, line.ignorable is True)

    def _odd_row(self, line: bytes) -> Event:
        """A row with a lone surrogate, or with an envelope that the harness does not define."""
        fields, mended = jsontext.loads(line), jsontext.loads(jsontext.mend(line))
        if not isinstance(fields, dict):
            raise ValueError(tr_later("the row is not a JSON object"))
        known = {key: value for key, value in mended.items() if key in _LINE_FIELDS}
        if known.get("ignorable") is not True:
            known.pop("ignorable", None)
        if not isinstance(known.get("sourceEventSeqs"), list):
            known.pop("sourceEventSeqs", None)
        row = self._row(_decoder.decode(jsontext.dumps({"data": None} | known)))
        extra = {key: value for key, value in fields.items() if key not in known}
        if extra or "data" not in fields:
            self._scan.note("envelope-field", next(iter(extra), "no data"))
        raw = Raw(jsontext.dumps(fields.get("data")))
        return msgspec.structs.replace(row, raw=raw, extra=extra or None)

    def _skip_blank_lines(self, text: bytes, start: int) -> int:
        """The start of the next line that holds anything."""
        blank = _blank_lines(text, start)
        if blank:
            self._scan.note("late-header" if self.header_due else "blank-line")
        return blank.end() if blank else start

    def _careful_row(self, line: bytes, at: int, locate: Locator) -> Event | None:
        scan = self._scan
        kind: DamageKind = "over-limit"
        try:
            jsontext.check_nesting(line)
            try:
                row = self._row(_decoder.decode(line))
            except (msgspec.DecodeError, UnicodeDecodeError):
                row = self._odd_row(line)
            self._events += row.end - row.seq
            if self._events > MAX_EVENTS:
                self.exhausted = True
                raise OverLimitError(
                    tr_later(
                        "the log has more than the limit of {limit:,} events", limit=MAX_EVENTS
                    )
                )
        except (OverLimitError, RecursionError) as error:
            detail = str(error)
        except ValueError as error:
            kind, detail = "bad-row", tr_later("a line is not a valid event ({cause})", cause=error)
        else:
            at_gap = not scan.damage and row.seq != scan.next_seq
            if not (at_gap or _is_utf8(line)):
                scan.note("not-utf8")
            return row if scan.accept(row, locate(at) if at_gap else None) else None
        if not scan.damage:
            scan.fail(kind, detail, locate(at))
        self._bad_lines += 1
        self.exhausted = self.exhausted or self._bad_lines > MAX_BAD_LINES
        return None

    def _header(self, text: bytes) -> int:
        """Take the header from the start of `text`, and return where the rows begin."""
        scan, start = self._scan, 0
        if text.startswith(_BOM):
            scan.note("bom")
            start = len(_BOM)
        if (start := self._skip_blank_lines(text, start)) == len(text):
            return start
        self.header_due = False
        line = text[start : text.index(b"\n", start) + 1]
        # After damage, this line is either unverified or not the first.
        if scan.damage:
            return start
        try:
            fields = _header_fields(line)
        except ValueError as error:
            scan.fail("bad-header", str(error), 0)
            return start
        if line.endswith(b"\r\n"):
            scan.note("crlf")
        if not _is_utf8(line):
            scan.note("not-utf8")
        self.header = read_header(fields, scan)
        self.exhausted = self.header is not None and scan.damage is not None  # a newer format
        return start + len(line)


def _header_fields(line: bytes) -> dict[str, Any]:
    """Raises ValueError, with what stands in the header's place."""
    try:
        fields = jsontext.loads(jsontext.mend(jsontext.checked(line)))
    except (ValueError, RecursionError) as error:
        raise ValueError(_why_not_json(line.strip(), error)) from None
    if isinstance(fields, list):
        raise ValueError(_NOT_JSON_LINES)
    if not isinstance(fields, dict) or fields.get("type") != "session":
        raise ValueError(tr_later("the first line is JSON, but not a session header"))
    return fields


def _why_not_json(line: bytes, error: Exception) -> str:
    if line.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return _UTF_16
    if line.startswith(b"{") and b"}\r" in line:
        return _CR_ALONE
    if line in (b"[", b"{", b"[{"):
        return _NOT_JSON_LINES
    if line.startswith(b"{"):
        return tr_later("the first line is not valid JSON ({cause})", cause=error)
    if (start := line[:_QUOTED_BYTES].decode(errors="ignore")).isprintable() and start:
        return tr_later(
            "the first line starts with “{text}”, not with a session header", text=start
        )
    return tr_later("the first line is not a session header in UTF-8 JSON")


def _is_utf8(text: bytes) -> bool:
    try:
        return text.isascii() or bool(text.decode())
    except UnicodeDecodeError:
        return False


def _check_nesting(text: bytes, openers: bytes) -> None:
    for line, its_openers in zip(text.split(b"\n"), openers.split(b"\n"), strict=True):
        if len(its_openers) > MAX_NESTING:
            jsontext.check_nesting(line)
