"""Gets every row that can still be read out of a damaged JSONL log, wherever the damage is."""

import re
from collections.abc import Generator, Iterator

from ..limits import MAX_LINE_BYTES, MAX_LOG_BYTES
from ..log.jsontext import TOO_DEEP
from ..log.model import Event
from ..stores.findings import DamageKind, OverLimitError, Scan
from ..stores.jsonl.frames import MAGIC, PIECE_BYTES, Frames
from ..stores.jsonl.lines import LineReader

_ROW_START = re.compile(rb'(?=\{"type": ?"[^"]{1,200}", ?"seq0?": ?\d)')
_FRACTIONAL_TIME = re.compile(rb'("time": ?\d+)\.\d+')


class _AnyOrder(Scan):
    def accept(self, event: Event, byte: int | None = None, row: int | None = None) -> bool:
        self.next_seq = event.end
        return True

    def fail(
        self, kind: DamageKind, detail: str, byte: int | None = None, row: int | None = None
    ) -> None:
        if kind == "over-limit" and detail != TOO_DEEP:  # garbage often seems deeply nested
            raise OverLimitError(detail)


def salvage_rows(data: bytes) -> Generator[None, None, list[Event]]:
    """Every readable row, in stored order. Works in short slices, and raises OverLimitError."""
    reader, rows = LineReader(_AnyOrder(), header_due=False), []
    for text in _whole_lines(data):
        found = reader.rows(text, int)
        if len(found) < text.count(b"\n"):
            lines = text.split(b"\n")
            found = [row for line in lines for row in _rows_in_line(line, reader)]
        if reader.exhausted:
            raise OverLimitError("too many lines cannot be read")
        rows += found
        yield
    return rows


def _rows_in_line(line: bytes, reader: LineReader) -> list[Event]:
    """The whole rows in a line. It has several, or debris too, if a newline was damaged."""
    if rows := reader.rows(line + b"\n", int):
        return rows
    for stretch in filter(None, line.split(b"\0")):
        for part in _ROW_START.split(stretch):
            if text := _FRACTIONAL_TIME.sub(rb"\1", part[: part.rfind(b"}") + 1], count=1):
                rows += reader.rows(text + b"\n", int)
    return rows


def _whole_lines(data: bytes) -> Iterator[bytes]:
    partial: list[bytes] = []
    total = line_bytes = 0
    for piece in _text(data):
        total, line_bytes = total + len(piece), line_bytes + len(piece)
        if total > MAX_LOG_BYTES or line_bytes > MAX_LINE_BYTES + PIECE_BYTES:
            raise OverLimitError("the log is too large")
        if end := piece.rfind(b"\n") + 1:
            yield b"".join([*partial, piece[:end]])
            partial, line_bytes = [], len(piece) - end
        partial.append(piece[end:])
    yield b"".join(partial) + b"\n"


def _text(data: bytes) -> Iterator[bytes]:
    if MAGIC not in data:
        yield from (data[at : at + PIECE_BYTES] for at in range(0, len(data), PIECE_BYTES))
        return
    for span in Frames(data).spans():
        if not span.fault:
            yield from span.pieces
        elif data.startswith(MAGIC, span.start):
            yield from (*span.pieces, b"\n")
        else:
            # Either a frame whose first bytes are hurt, or plain lines among the frames.
            stretch = data[span.start : span.end]
            yield from next(Frames(MAGIC + stretch[len(MAGIC) :]).spans()).pieces
            yield b"\n" + stretch + b"\n" if b'"seq":' in stretch else b"\n"
