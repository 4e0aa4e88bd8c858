"""How the index numbers documents, and keeps their text in small compressed blocks.

A document's id is its session's number, its place in the session, and its layer. So a lookup can
pick sessions and layers from the id alone.
"""

import zstandard

LAYER_BITS = 3
LAYER_MASK = 2**LAYER_BITS - 1
SESSION_SHIFT = 30
BLOCK_BYTES = 12_000
"""Small enough to unpack one for each snippet, and large enough to compress and scan well."""
SEPARATOR = "\0"

Block = tuple[int, bytes, bytes]
"""The id of its first document without the layer, the layer of each, and their packed text."""


def packer() -> zstandard.ZstdCompressor:
    return zstandard.ZstdCompressor(level=1, write_checksum=True)


def ids_in(first: int, layers: bytes) -> list[int]:
    return [first + (place << LAYER_BITS) + layer for place, layer in enumerate(layers)]


def id_range(number: int, from_place: int = 0) -> tuple[int, int]:
    """The first and last id that a session's documents can have."""
    return (number << SESSION_SHIFT) + (from_place << LAYER_BITS), (number + 1 << SESSION_SHIFT) - 1
