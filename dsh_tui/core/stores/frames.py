"""Zstandard frames: decompresses a run of them, and says where one is torn or broken."""

from collections.abc import Iterator
from typing import Literal

import zstandard
from msgspec import Struct

from ..limits import MAX_LINE_BYTES, MAX_LOG_BYTES

MAGIC = b"\x28\xb5\x2f\xfd"
PIECE_BYTES = 2**19
_WINDOW_BYTES = 2**17
# The decoder is silent when its input stops short. It reaches this frame's text only if every
# frame before it is whole.
_SENTINEL_TEXT = b"\0" * 63 + b"\xff"
_SENTINEL = zstandard.ZstdCompressor(write_checksum=True).compress(_SENTINEL_TEXT)

FrameFault = Literal["torn-frame", "bad-frame", "over-limit"]


class Span(Struct):
    """The text of the file's bytes from `start` to `end`."""

    start: int
    end: int
    pieces: list[bytes]
    fault: FrameFault | None = None
    detail: str = ""


class OverLimitError(Exception):
    pass


def is_zstd(start: bytes) -> bool:
    return start.startswith(MAGIC) or _is_skippable(start[:4])


def _is_skippable(magic: bytes) -> bool:
    return magic[1:] == b"\x2a\x4d\x18" and magic[0] & 0xF0 == 0x50


def frame_end(data: bytes, start: int) -> int:
    """Where the frame at `start` ends, by RFC 8878. Past `len(data)` if it is torn."""
    magic = data[start : start + 4]
    if _is_skippable(magic):
        return start + 8 + int.from_bytes(data[start + 4 : start + 8], "little")
    if len(magic) == 4 and magic != MAGIC:
        raise ValueError("zero bytes stand where a frame should" if not any(magic) else _NO_FRAME)
    if start + 5 > len(data):
        return len(data) + 1
    descriptor = data[start + 4]
    if descriptor & 0x18:
        raise ValueError("a frame header has a reserved bit set")
    single_segment = descriptor >> 5 & 1
    at = start + 6 - single_segment
    at += (0, 1, 2, 4)[descriptor & 3] + (single_segment, 2, 4, 8)[descriptor >> 6]
    while at + 3 <= len(data):
        block = int.from_bytes(data[at : at + 3], "little")
        kind = block >> 1 & 3
        if kind == 3:
            raise ValueError("a frame has a block of a reserved kind")
        at += 3 + (1 if kind == 1 else block >> 3)
        if block & 1:
            return at + (descriptor & 4)
    return len(data) + 1


_NO_FRAME = "the bytes here do not start a Zstandard frame"


class Frames:
    """The frames in `data`, which starts at a frame boundary."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._decompressor = zstandard.ZstdDecompressor()
        self._text_bytes = 0

    def spans(self) -> Iterator[Span]:
        """The first frame alone, then many at a time. It goes on beyond a broken frame."""
        data, at, single_until = self._data, 0, 1
        while at < len(data):
            try:
                span = self._one(at) if at < single_until else None
                if span is None:
                    single_until = self._next_magic(at + _WINDOW_BYTES)
                    span = self._many(at, single_until) or self._one(at)
            except OverLimitError as error:
                yield Span(at, len(data), [], "over-limit", str(error))
                return
            self._text_bytes += sum(map(len, span.pieces))
            yield span
            at = span.end

    def locate(self, span: Span, text_offset: int) -> int:
        """The start of the frame that holds this byte of the span's text."""
        at = span.start
        while (end := frame_end(self._data, at)) < span.end:
            text_offset -= sum(map(len, self._pieces(self._data[at:end], MAX_LOG_BYTES)))
            if text_offset < 0:
                break
            at = end
        return at

    def _next_magic(self, start: int) -> int:
        found = self._data.find(MAGIC, start)
        return len(self._data) if found < 0 else found

    def _many(self, start: int, end: int) -> Span | None:
        """One call for hundreds of frames. None unless all of them are whole and sound."""
        try:
            pieces = list(self._pieces(self._data[start:end] + _SENTINEL))
        except (zstandard.ZstdError, OverLimitError):
            return None
        if not pieces or not pieces[-1].endswith(_SENTINEL_TEXT):
            return None
        pieces[-1] = pieces[-1].removesuffix(_SENTINEL_TEXT)
        return Span(start, end, pieces)

    def _one(self, start: int) -> Span:
        try:
            end = frame_end(self._data, start)
            if end <= len(self._data):
                return Span(start, end, list(self._pieces(self._data[start:end])))
        except ValueError as error:
            return Span(start, self._next_magic(start + 1), [], "bad-frame", str(error))
        except zstandard.ZstdError as error:
            detail = f"a frame does not decompress ({str(error).rpartition(': ')[2]})"
            return Span(start, self._next_magic(start + 1), [], "bad-frame", detail)
        # A torn frame seems to run to the end of the file, yet a writer may have gone on after it.
        end = self._next_magic(start + 1)
        try:
            pieces = list(self._pieces(self._data[start:end]))
        except zstandard.ZstdError:
            pieces = []
        return Span(start, end, pieces, "torn-frame", "a frame was cut short")

    def _pieces(self, frames: bytes, allowed: int | None = None) -> Iterator[bytes]:
        allowed = MAX_LOG_BYTES - self._text_bytes if allowed is None else allowed
        line_bytes = 0
        reader = self._decompressor.stream_reader(frames, read_across_frames=True)
        while piece := reader.read(PIECE_BYTES):
            allowed -= len(piece)
            line_bytes = 0 if b"\n" in piece else line_bytes + len(piece)
            if allowed < 0:
                raise OverLimitError(LOG_TOO_LARGE)
            if line_bytes > MAX_LINE_BYTES:
                raise OverLimitError(LINE_TOO_LONG)
            yield piece


LOG_TOO_LARGE = f"the log is larger than the limit of {MAX_LOG_BYTES // 2**20:,} MiB"
LINE_TOO_LONG = f"a line is longer than the limit of {MAX_LINE_BYTES // 2**20} MiB"
