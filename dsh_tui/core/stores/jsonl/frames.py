"""Zstandard frames: decompresses a run of them, and says where one is torn or broken."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Literal

import zstandard
from msgspec import Struct

from ...language import tr_later
from ...limits import MAX_BAD_FRAMES, MAX_LINE_BYTES, MAX_LOG_BYTES

MAGIC = b"\x28\xb5\x2f\xfd"
PIECE_BYTES = 2**19
LOG_TOO_LARGE = tr_later(
    "the log is larger than the limit of {limit:,} MiB", limit=MAX_LOG_BYTES // 2**20
)
LINE_TOO_LONG = tr_later(
    "a line is longer than the limit of {limit} MiB", limit=MAX_LINE_BYTES // 2**20
)

_WINDOW_BYTES = 2**17
_HELD_BYTES = 2**24
"""More text than this is not kept while its checksum is awaited, but decompressed again."""
_NO_FRAME = tr_later("the bytes here do not start a Zstandard frame")
# The decoder is silent when its input stops short. It reaches this frame's text only if every
# frame before it is whole.
_SENTINEL_TEXT = b"\0" * 63 + b"\xff"
_SENTINEL = zstandard.ZstdCompressor(write_checksum=True).compress(_SENTINEL_TEXT)


class FrameSpan(Struct):
    """The text of the file's bytes from `start` to `end`."""

    start: int
    end: int
    pieces: Iterable[bytes]
    """With a fault, whatever decodes before it, which no checksum vouches for."""
    fault: Literal["torn-frame", "bad-frame"] | None = None
    detail: str = ""


def decompressor() -> zstandard.ZstdDecompressor:
    """One that also reads `zstd --long`. Its window takes only as much memory as the text."""
    return zstandard.ZstdDecompressor(max_window_size=2**zstandard.WINDOWLOG_MAX)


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
        raise ValueError(
            tr_later("zero bytes stand where a frame should") if not any(magic) else _NO_FRAME
        )
    if start + 5 > len(data):
        return len(data) + 1
    descriptor = data[start + 4]
    if descriptor & 0x18:
        raise ValueError(tr_later("a frame header has a reserved bit set"))
    single_segment = descriptor >> 5 & 1
    at = start + 6 - single_segment
    at += (0, 1, 2, 4)[descriptor & 3] + (single_segment, 2, 4, 8)[descriptor >> 6]
    while at + 3 <= len(data):
        block = int.from_bytes(data[at : at + 3], "little")
        kind = block >> 1 & 3
        if kind == 3:
            raise ValueError(tr_later("a frame has a block of a reserved kind"))
        at += 3 + (1 if kind == 1 else block >> 3)
        if block & 1:
            return at + (descriptor & 4)
    return len(data) + 1


class Frames:
    """The frames in `data`, which starts at a frame boundary."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._view = memoryview(data)
        self._decompressor = decompressor()

    def spans(self) -> Iterator[FrameSpan]:
        """The first frame alone, then many at a time. It goes on beyond a broken frame.

        Take a span's pieces before the next span.
        """
        at, single_until, faults = 0, 1, 0
        while at < len(self._data) and faults <= MAX_BAD_FRAMES:
            span = None
            if at >= single_until:
                single_until = self._next_magic(at + _WINDOW_BYTES)
                span = self._many(at, single_until)
            span = span or self._one(at)
            yield span
            at, faults = span.end, faults + bool(span.fault)

    def locate(self, span: FrameSpan, text_offset: int) -> int:
        """The start of the frame that holds this byte of the span's text."""
        at = span.start
        while not span.fault and (end := frame_end(self._data, at)) < span.end:
            text_offset -= sum(map(len, self._pieces(self._view[at:end])))
            if text_offset < 0:
                break
            at = end
        return at

    def _next_magic(self, start: int) -> int:
        found = self._data.find(MAGIC, start)
        return len(self._data) if found < 0 else found

    def _many(self, start: int, end: int) -> FrameSpan | None:
        """One call for hundreds of frames. None unless all of them are whole and sound."""
        if end - start > _HELD_BYTES:
            return None
        try:
            pieces = _held(self._pieces(self._data[start:end] + _SENTINEL))
        except zstandard.ZstdError:
            return None
        if not pieces or not pieces[-1].endswith(_SENTINEL_TEXT):
            return None
        pieces[-1] = pieces[-1].removesuffix(_SENTINEL_TEXT)
        return FrameSpan(start, end, pieces)

    def _one(self, start: int) -> FrameSpan:
        try:
            end = frame_end(self._data, start)
            if end <= len(self._data):
                return FrameSpan(start, end, self._verified(self._view[start:end]))
        except ValueError as error:
            end = self._next_magic(start + 1)
            return FrameSpan(start, end, self._unverified(start, end), "bad-frame", str(error))
        except zstandard.ZstdError as error:
            detail = tr_later(
                "a frame does not decompress ({cause})", cause=str(error).rpartition(": ")[2]
            )
            resume = self._next_magic(start + 1)
            # Without its checksum, which the decoder would fail before it hands over the text.
            text = self._unverified(start, min(resume, end - (self._data[start + 4] & 4)))
            return FrameSpan(start, resume, text, "bad-frame", detail)
        # A torn frame seems to run to the end of the file, yet a writer may have gone on after it.
        end = self._next_magic(start + 1)
        detail = tr_later("a frame was cut short")
        return FrameSpan(start, end, self._unverified(start, end), "torn-frame", detail)

    def _verified(self, frame: memoryview) -> Iterable[bytes]:
        pieces = self._pieces(frame)
        if (held := _held(pieces)) is not None:
            return held
        for _ in islice(pieces, MAX_LOG_BYTES // PIECE_BYTES):  # no reader goes further
            pass
        return self._pieces(frame)

    def _unverified(self, start: int, end: int) -> Iterator[bytes]:
        with suppress(zstandard.ZstdError):
            # A block at a time, since an error loses all that the same call has decoded.
            yield from self._pieces(self._view[start:end], zstandard.BLOCKSIZE_MAX)

    def _pieces(self, frames: bytes | memoryview, size: int = PIECE_BYTES) -> Iterator[bytes]:
        reader = self._decompressor.stream_reader(frames, read_across_frames=True)
        while piece := reader.read(size):
            yield piece


def _held(pieces: Iterator[bytes]) -> list[bytes] | None:
    """All of them, unless they are too many to keep."""
    most = _HELD_BYTES // PIECE_BYTES
    held = list(islice(pieces, most))
    return held if len(held) < most else None
