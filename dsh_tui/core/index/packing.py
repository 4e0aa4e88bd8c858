"""Documents as the index stores them: a row each, and their text in blocks of compressed frames.

Text is flattened, since no answer depends on the length of whitespace. Short documents share a
frame. A long one is cut at spaces into ever longer frames, so a snippet seldom needs all of it.
"""

import os
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from zlib import crc32

import apsw
import msgspec
import zstandard
from msgspec import Struct
from msgspec.structs import replace

from ..errors import UnusableIndexError
from ..log.text import WHITESPACE
from .documents import Document, with_identifiers
from .tokens import flatten, without_reserved

SEPARATOR = b"\0"
DICTIONARY_PATH = os.path.join(os.path.dirname(__file__), "dictionary.zstd")
"""With its ready-made tables, a small frame compresses well and unpacks in half the time."""
_LEVEL = 2
_FRAME_BYTES = 4_000
_FRAMES_PER_BLOCK = 32
"""A row for each frame would leave a tenth of the pages empty."""
_FIRST_PART_CHARS = 8_000
_LONGEST_PART_CHARS = 2**18
"""Flattening takes ten times a text's memory."""

LazyText = tuple[str, Iterator[str]]
"""A document's beginning, and its further parts, each unpacked when its turn comes."""

Edges = tuple[list[int], list[int]]
"""Cumulative document counts and byte offsets, per frame.

A frame that adds no document continues the long document of the frame before it.
"""

_decode_edges = msgspec.msgpack.Decoder(Edges).decode


class TextBlock(Struct, gc=False):
    """The packed text of consecutive documents of one session: a row of the `blocks` table."""

    documents: int
    provisional: bool
    edges: bytes
    frames: bytes


def _sealed(edges: bytes) -> bytes:
    """With a checksum, as the frames have: a wrong edge would show another document's text."""
    return edges + crc32(edges).to_bytes(4)


def _read_edges(stored: object) -> Edges:
    if not isinstance(stored, bytes) or _sealed(edges := stored[:-4]) != stored:
        raise UnusableIndexError
    return _decode_edges(edges)


def _dictionary() -> zstandard.ZstdCompressionDict:
    with open(DICTIONARY_PATH, "rb") as file:
        return zstandard.ZstdCompressionDict(file.read())


def text_compressor() -> Callable[[bytes], bytes]:
    """For one thread."""
    return zstandard.ZstdCompressor(
        _LEVEL, dict_data=_dictionary(), write_checksum=True, write_dict_id=False
    ).compress


def _flat_bytes(text: str) -> bytes:
    """ASCII has the same whitespace in JavaScript as in Python's bytes, which split faster."""
    return b" ".join(text.encode().split()) if text.isascii() else flatten(text).encode()


def _parts(text: str) -> list[bytes]:
    """Flattened. A space belongs between each two."""
    if len(text) <= _FIRST_PART_CHARS:
        return [_flat_bytes(text)]
    find_gap = re.compile(f"[{WHITESPACE}]").search
    parts, start, size = [], 0, _FIRST_PART_CHARS
    while (gap := find_gap(text, start + size)) and len(text) - gap.end() > size // 3:
        parts.append(_flat_bytes(text[start : gap.end()]))
        start, size = gap.end(), min(2 * gap.end(), _LONGEST_PART_CHARS)
    return list(filter(None, (*parts, _flat_bytes(text[start:])))) or [b""]


class Packing:
    def __init__(self, compress: Callable[[bytes], bytes], digest: int = 0) -> None:
        self.digest = digest
        """A running checksum of the text, which tells identical copies of a log."""
        self.documents: list[Document] = []
        """Without their text, which is in `blocks`."""
        self.blocks: list[TextBlock] = []
        self._frames: list[bytes] = []
        self._counts: list[int] = []
        self._texts: list[bytes] = []
        self._size = 0
        self._provisional = False
        self._compress = compress

    def add(self, documents: list[Document]) -> None:
        for one in with_identifiers(documents):
            text, *rest = _parts(without_reserved(one.text))
            for part in (text, *rest):
                self.digest = crc32(part, self.digest)
            if rest or self._size + len(text) > _FRAME_BYTES:
                self._end_frame()
                if len(self._frames) >= _FRAMES_PER_BLOCK:
                    self._end_block()
            one.text = ""
            self.documents.append(one)
            self._texts.append(text)
            self._size += len(text)
            if rest:
                self._end_frame()
                self._frames += map(self._compress, rest)
                self._counts += [0] * len(rest)

    def end(self, provisional: list[Document]) -> None:
        self._end_block()
        self._provisional = True
        self.add([replace(one) for one in provisional])  # the extractor keeps some, with their text
        self._end_block()

    def _end_frame(self) -> None:
        if self._texts:
            self._frames.append(self._compress(SEPARATOR.join(self._texts) or b" "))
            self._counts.append(len(self._texts))
            self._texts, self._size = [], 0

    def _end_block(self) -> None:
        self._end_frame()
        if self._frames:
            sizes = self._counts, map(len, self._frames)
            edges = msgspec.msgpack.encode([list(accumulate(some, initial=0)) for some in sizes])
            self.blocks.append(
                TextBlock(
                    sum(self._counts), self._provisional, _sealed(edges), b"".join(self._frames)
                )
            )
            self._frames, self._counts = [], []


class Unpacking:
    """Reads the packed text of a block."""

    def __init__(self) -> None:
        self._decompressor = zstandard.ZstdDecompressor(_dictionary())

    def _decompress(self, frame: bytes) -> bytes:
        """A damaged size, huge or zero, gets past the checksum. No frame is stored empty."""
        try:
            if text := self._decompressor.decompress(frame):
                return text
        except (MemoryError, OverflowError):
            pass
        raise UnusableIndexError

    def frames(self, edges: bytes, packed: bytes) -> Iterator[tuple[range, bytes]]:
        """Positions of documents, and their whole texts with SEPARATOR between them."""
        positions, offsets = map(pairwise, _read_edges(edges))
        if not isinstance(packed, bytes):
            raise UnusableIndexError
        held, parts = range(0), list[bytes]()
        for (low, high), (start, end) in zip(positions, offsets, strict=True):
            if low < high:
                if held:
                    yield held, b" ".join(parts)
                held, parts = range(low, high), []
            parts.append(self._decompress(packed[start:end]))
        yield held, b" ".join(parts)

    def texts(self, edges: bytes, packed: bytes) -> list[bytes]:
        """Told how many there are, `split` does not walk through the last, which may be long."""
        frames = self.frames(edges, packed)
        return [text for ids, frame in frames for text in frame.split(SEPARATOR, len(ids) - 1)]

    def text(self, edges: bytes, packed: apsw.Blob, position: int) -> LazyText:
        """Reads no frames but the document's own."""
        positions, offsets = _read_edges(edges)
        at = bisect_right(positions, position) - 1
        packed.seek(offsets[at])
        frame, before = packed.read(offsets[at + 1] - offsets[at]), position - positions[at]
        text = self._decompress(frame).split(SEPARATOR, before)[before]
        head = text.partition(SEPARATOR)[0].decode()  # ten times as fast as one more split
        next_document = bisect_right(positions, positions[at + 1]) - 1
        if next_document == at + 1:
            return head, iter(())
        further = pairwise(offsets[at + 1 : next_document + 1])
        rest = [packed.read(end - start) for start, end in further]
        return head, (f" {self._decompress(part).decode()}" for part in rest)
