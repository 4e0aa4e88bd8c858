"""Documents as the index stores them: a row each, and their text in small compressed blocks."""

import zstandard

from .documents import ROLES, TYPES, Document
from .tokens import without_reserved

SEPARATOR = b"\0"
_BLOCK_BYTES = 22_000
"""Small enough to unpack one for each snippet, and large enough to compress and scan well."""
_TYPE_CODES = {name: code for code, name in enumerate(TYPES)}
_ROLE_CODES = {name: code for code, name in enumerate(ROLES)}

DocumentRow = tuple[int, int, int, int, int, int, int, int, str]
"""Seq, surface, layer, length, time, type, role, turn and tool."""
Block = tuple[int, bool, bytes]
"""How many documents it holds, whether they are provisional, and their packed text."""


class Packing:
    def __init__(self) -> None:
        self.rows: list[DocumentRow] = []
        self.blocks: list[Block] = []
        self._texts: list[bytes] = []
        self._size = 0
        self._provisional = False
        self._compress = zstandard.ZstdCompressor(write_checksum=True).compress

    def add(self, documents: list[Document]) -> None:
        for one in documents:
            text = without_reserved(one.text).encode()
            if b"\n " in text:
                # No answer depends on the length of whitespace, and indentation is a sixth of code.
                text = b" ".join(filter(None, map(bytes.lstrip, text.split(b"\n"))))
            if self._size + len(text) > _BLOCK_BYTES:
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

    def _end_block(self) -> None:
        if self._texts:
            text = self._compress(SEPARATOR.join(self._texts))
            self.blocks.append((len(self._texts), self._provisional, text))
            self._texts, self._size = [], 0
