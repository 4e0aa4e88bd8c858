"""Documents as the index stores them: a row each, and their text in blocks of compressed frames."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise

import apsw
import msgspec
import zstandard

from .documents import ROLES, TYPES, Document
from .tokens import without_reserved

SEPARATOR = b"\0"
_FRAME_BYTES = 8_000
"""Small enough to unpack one for each snippet, and large enough to compress well."""
_FRAMES_PER_BLOCK = 16
"""A row for each frame would leave a tenth of the pages empty."""
_SHORT_CHARS = 300
_TYPE_CODES = {name: code for code, name in enumerate(TYPES)}
_ROLE_CODES = {name: code for code, name in enumerate(ROLES)}

DocumentRow = tuple[int, int, int, int, int, int, int, int, str]
"""Seq, surface, layer, length, time, type, role, turn and tool."""
Block = tuple[int, bool, bytes, bytes]
"""How many documents it holds, whether they are provisional, its edges and its frames."""

_decode_edges = msgspec.msgpack.Decoder(tuple[list[int], list[int]]).decode
"""The document and the byte at which each frame begins, and at which the last one ends."""


class Packing:
    def __init__(self, compress: Callable[[bytes], bytes]) -> None:
        self.rows: list[DocumentRow] = []
        self.blocks: list[Block] = []
        self._frames: list[bytes] = []
        self._counts: list[int] = []
        self._texts: list[bytes] = []
        self._size = 0
        self._provisional = False
        self._compress = compress

    def add(self, documents: list[Document]) -> None:
        for one in documents:
            text = without_reserved(one.text).encode()
            if one.length > _SHORT_CHARS and b"\n " in text:
                # No answer depends on the length of whitespace, and indentation is a sixth of code.
                text = b" ".join(filter(None, map(bytes.lstrip, text.split(b"\n"))))
            if self._size + len(text) > _FRAME_BYTES:
                self._end_frame()
                if len(self._frames) == _FRAMES_PER_BLOCK:
                    self._end_block()
            kind, role, length = _TYPE_CODES[one.type], _ROLE_CODES[one.role], one.length
            self.rows.append(
                (one.seq, one.surface, one.layer, length, one.time, kind, role, one.turn, one.tool)
            )
            self._texts.append(text)
            self._size += len(text)

    def end(self, provisional: list[Document]) -> None:
        self._end_block()
        self._provisional = True
        self.add(provisional)
        self._end_block()

    def _end_frame(self) -> None:
        if self._texts:
            self._frames.append(self._compress(SEPARATOR.join(self._texts)))
            self._counts.append(len(self._texts))
            self._texts, self._size = [], 0

    def _end_block(self) -> None:
        self._end_frame()
        if self._frames:
            sizes = self._counts, map(len, self._frames)
            edges = msgspec.msgpack.encode([list(accumulate(some, initial=0)) for some in sizes])
            self.blocks.append(
                (sum(self._counts), self._provisional, edges, b"".join(self._frames))
            )
            self._frames, self._counts = [], []


class Unpacking:
    """Reads the packed text of a block."""

    def __init__(self) -> None:
        self._decompress = zstandard.ZstdDecompressor().decompress

    def frames(self, edges: bytes, packed: bytes) -> Iterator[tuple[range, bytes]]:
        """The positions of each one's documents, and their texts with SEPARATOR between them."""
        positions, offsets = map(pairwise, _decode_edges(edges))
        for held, (start, end) in zip(positions, offsets, strict=False):
            yield range(*held), self._decompress(packed[start:end])

    def texts(self, edges: bytes, packed: bytes) -> list[bytes]:
        """Told how many there are, `split` does not walk through the last, which may be long."""
        frames = self.frames(edges, packed)
        return [text for ids, frame in frames for text in frame.split(SEPARATOR, len(ids) - 1)]

    def text(self, edges: bytes, packed: apsw.Blob, position: int) -> bytes:
        """Reads no frame but the document's own."""
        positions, offsets = _decode_edges(edges)
        at = bisect_right(positions, position) - 1
        packed.seek(offsets[at])
        frame, before = packed.read(offsets[at + 1] - offsets[at]), position - positions[at]
        rest = self._decompress(frame).split(SEPARATOR, before)[before]
        return rest.partition(SEPARATOR)[0]  # ten times as fast as `split` over a long text
