"""Reads one JSONL log, compressed or plain, from its start or from where a read stopped."""

import os
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import IO, NamedTuple
from zlib import crc32

from ...language import tr_later
from ...limits import MAX_LINE_BYTES, MAX_LOG_BYTES
from ...log import jsontext
from ...log.model import Event, Header
from ...log.versions import NEWEST_VERSION
from ..findings import Damage, Findings, Quirk, Scan
from ..opener import first_bytes
from ..protocol import Batch, Position, unreadable
from ..rechecks import ON_TRUST
from ..rows import newer_format
from ..stamps import file_revision
from .files import open_log
from .frames import LINE_TOO_LONG, LOG_TOO_LARGE, PIECE_BYTES, Frames, FrameSpan, frame_end, is_zstd
from .lines import LineReader, Locator
from .naming import named_version

_END_BYTES = 64
_OPENING_BYTES = 2**14


def read_file(
    path: str, after: Position | None = None, *, trusting: bool = False
) -> Iterator[Batch]:
    """If `trusting`, a log that grew is checked only near `after`: see `rechecks`."""
    try:
        with open_log(path) as (file, stat):
            identity, revision = f"{stat.st_ino}:{os.path.basename(path)!a}", file_revision(stat)
            compressed = is_zstd(file.read(4))
            if after is None or after.identity != identity:
                after = None
            elif trusting and _ends_the_same(file, after) and stat.st_size > after.offset:
                revision += ON_TRUST
            elif revision != after.revision and not _starts_the_same(file, after):
                after = None
            file.seek(after.offset if after else 0)
            log = LogReader(path, after)
            yield from log.batches(file, compressed)
            last = log.last_batch()
            if log.resume_at is not None:
                offset, checksum = log.resume_at
                checksums, damaged = (checksum, _end_checksum(file, offset)), offset < stat.st_size
                last.position = Position(
                    log.next_seq, identity, revision, offset, checksums, damaged
                )
            yield last
    except OSError as error:
        yield unreadable(tr_later("cannot read the log: {cause}", cause=error.strerror))


def starts_with_header(path: str) -> bool:
    """False too if the file cannot be read."""
    try:
        with open_log(path) as (file, _):
            compressed = is_zstd(file.read(4))
            file.seek(0)
            return LogReader(path).read_header(file, compressed) is not None
    except OSError:
        return False


def _end_checksum(file: IO[bytes], offset: int) -> int:
    file.seek(max(0, offset - _END_BYTES))
    return crc32(file.read(min(offset, _END_BYTES)))


def _ends_the_same(file: IO[bytes], after: Position) -> bool:
    return after.checksums[1:] == (_end_checksum(file, after.offset),)


def _starts_the_same(file: IO[bytes], after: Position) -> bool:
    checksum, left = file.seek(0), after.offset
    while piece := file.read(min(left, PIECE_BYTES)):
        checksum, left = crc32(piece, checksum), left - len(piece)
    return not left and after.checksums[:1] == (checksum,)


class LogReader:
    """One pass over a log's bytes."""

    def __init__(self, name: str, after: Position | None = None) -> None:
        self._name = name
        self._base = after.offset if after else 0
        self._fresh = after is None
        self._scan = Scan(after.seq if after else 0)
        self._lines = LineReader(self._scan, header_due=after is None)
        self._partial: list[bytes] = []
        self._partial_bytes = self._text_bytes = 0
        self._partial_at: Callable[[], int] = int  # asked only for damage: it is costly
        self._checksum = after.checksums[0] if after and after.offset else 0
        """Of the bytes taken so far, as they were when they were read."""
        self._boundary = (self._base, self._checksum, self._scan.next_seq)

    @property
    def next_seq(self) -> int:
        return self._scan.next_seq

    @property
    def resume_at(self) -> tuple[int, int] | None:
        """The offset to go on from, and the checksum so far. None if later rows were given out."""
        offset, checksum, seq = self._boundary
        damage = self._scan.damage
        usable = offset and not (damage and damage.kind in ("bad-header", "newer-format"))
        return (offset, checksum) if usable and seq == self._scan.next_seq else None

    def batches(self, file: IO[bytes], compressed: bool) -> Iterator[Batch]:
        """Every batch but the last."""
        for rows in self._frames(file) if compressed else self._plain(file):
            if rows:
                yield Batch(self._lines.header, rows, self._fresh)
                self._fresh = False
            if self._lines.exhausted:
                self._drop_partial()
                return

    def read_header(self, file: IO[bytes], compressed: bool) -> Header | None:
        """Stops after the first line, where `batches` would go on looking for stranded rows."""
        for _ in self._frames(file) if compressed else self._plain(file):
            if not self._lines.header_due or self._lines.exhausted:
                return self._lines.header
        return self.last_batch().header

    def fail(self, detail: str) -> None:
        """Record that the rest of the log cannot be read."""
        self._scan.fail("unreadable", detail)
        self._drop_partial()

    def last_batch(self) -> Batch:
        rows = self._unended_line()
        if self._lines.header_due:
            self._scan.fail("bad-header", tr_later("the log is empty"), 0)
        findings = self._scan.findings()
        if self._fresh and not self._lines.header and findings.damage:
            version = named_version(os.path.basename(self._name)) or 0
            if version > NEWEST_VERSION:
                findings = Findings("unsupported", Damage("newer-format", newer_format(version), 0))
            else:
                findings.verdict = "corrupt"
        if findings.verdict == "unsupported":
            findings.stranded = []
        return Batch(self._lines.header, rows, self._fresh, findings)

    def _plain(self, file: IO[bytes]) -> Iterator[list[Event]]:
        at = self._base
        while piece := file.read(PIECE_BYTES):
            rows = self._feed(piece, at.__add__)
            end = piece.rfind(b"\n") + 1
            checksum = crc32(memoryview(piece)[:end], self._checksum)
            if end and not (self._scan.damage or self._lines.header_due):
                self._boundary = (at + end, checksum, self._scan.next_seq)
            at, self._checksum = at + len(piece), crc32(piece[end:], checksum)
            yield rows

    def _frames(self, file: IO[bytes]) -> Iterator[list[Event]]:
        data = _read_to_limit(file)
        frames, scan = Frames(data), self._scan
        for span in frames.spans():
            at = self._base + span.start
            if span.fault == "bad-frame":
                scan.fail(span.fault, span.detail, at)  # first, so that its rows are stranded
            elif span.fault:
                scan.note("in-torn-frame")
            if not at and not _is_header_frame(span):
                scan.note("header-frame")
            offset = 0
            for piece in span.pieces:
                yield self._feed(piece, self._locator(frames, span, offset))
                offset += len(piece)
            self._checksum = crc32(memoryview(data)[span.start : span.end], self._checksum)
            if span.end == MAX_LOG_BYTES and file.read(1):
                scan.fail("over-limit", LOG_TOO_LARGE, at)
            if span.fault:
                scan.fail(span.fault, span.detail, at)
                self._drop_partial()
            elif not (scan.damage or self._partial or self._lines.header_due):
                self._boundary = (self._base + span.end, self._checksum, scan.next_seq)

    def _locator(self, frames: Frames, span: FrameSpan, offset: int) -> Locator:
        return lambda at: self._base + frames.locate(span, offset + at)

    def _feed(self, piece: bytes, locate: Locator) -> list[Event]:
        """Take in a piece of text, which may start and end inside a line."""
        self._text_bytes += len(piece)
        end = piece.rfind(b"\n") + 1
        line_bytes = self._partial_bytes + (piece.index(b"\n") if end else len(piece))
        if line_bytes > MAX_LINE_BYTES or self._base + self._text_bytes > MAX_LOG_BYTES:
            detail = LINE_TOO_LONG if line_bytes > MAX_LINE_BYTES else LOG_TOO_LARGE
            self._scan.fail(
                "over-limit", detail, self._partial_at() if self._partial else locate(0)
            )
            self._lines.exhausted = True
            return []
        rows: list[Event] = []
        if end:
            carried, carried_at = self._partial_bytes, self._partial_at
            text = b"".join([*self._partial, memoryview(piece)[:end]])
            self._drop_partial()
            rows = self._lines.rows(
                text, lambda at: carried_at() if at < carried else locate(at - carried)
            )
        if end < len(piece):
            if not self._partial:
                self._partial_at = lambda: locate(end)
            self._partial.append(piece[end:])
            self._partial_bytes += len(piece) - end
        return rows

    def _drop_partial(self) -> None:
        self._partial, self._partial_bytes = [], 0

    def _unended_line(self) -> list[Event]:
        line = b"".join(self._partial)
        if not line.strip():
            return []
        if not self._lines.header_due and not _is_whole(line):
            zeros = line.startswith(b"\0")
            detail = (
                tr_later("zero bytes stand where a line should")
                if zeros
                else tr_later("the last line is cut short")
            )
            self._scan.fail("torn-line", detail, self._partial_at())
            return []
        self._scan.note("unended-header" if self._lines.header_due else "no-final-newline")
        return self._lines.rows(line + b"\n", lambda _: self._partial_at())


def _read_to_limit(file: IO[bytes]) -> bytes:
    """The file, up to MAX_LOG_BYTES. In steps, since a read reserves all that it asks for."""
    data, wanted = b"", PIECE_BYTES
    while len(data := data + file.read(wanted - len(data))) == wanted < MAX_LOG_BYTES:
        wanted = min(wanted * 16, MAX_LOG_BYTES)
    return data


def _is_whole(line: bytes) -> bool:
    try:
        jsontext.checked(line)
    except ValueError:
        return False
    except RecursionError:
        pass  # reading it names the limit
    return True


def _is_header_frame(span: FrameSpan) -> bool:
    match span.pieces:
        case [bytes(text)]:
            return text.find(b"\n") == len(text) - 1
    return False


class Opening(NamedTuple):
    header: Header | None
    quirks: list[Quirk]


def opening(path: str) -> Opening:
    """A log's header and what is odd about it, without reading on."""
    try:
        start = first_bytes(path, _OPENING_BYTES)
        compressed = is_zstd(start)
        end = frame_end(start, 0) if compressed else start.find(b"\n") + 1
    except (OSError, ValueError):
        return Opening(None, [])
    log = LogReader(path)
    for _ in log.batches(BytesIO(start[: end or None]), compressed):
        pass
    last = log.last_batch()
    return Opening(last.header, last.findings.quirks if last.findings else [])
