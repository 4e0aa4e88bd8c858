"""A reply that never settled, put together from the pieces that were streamed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import field

from ..log import payloads as p
from ..log.model import DELTA_TYPES, ChunkRun, Event
from ..log.versions import decode_as


class _Piece(p.Payload):
    """A chunk, a packed run of them, or something that holds either."""

    type: str = ""
    index: int = 0
    name: str = ""
    text: str = ""
    arguments_delta: str = ""
    texts: list[str] = field(default_factory=list)
    args: list[str] = field(default_factory=list)
    chunk: "_Piece | None" = None
    stream: "list[_Piece]" = field(default_factory=list)


def _deltas(event: Event) -> Iterator[tuple[str, _Piece]]:
    outer = decode_as(event.raw, _Piece)
    for entry in outer.stream or [outer]:
        piece = entry.chunk or entry
        kind = event.tag if isinstance(event, ChunkRun) else piece.type
        kind = DELTA_TYPES.get(kind, kind)
        if kind.endswith("-delta"):
            yield kind.removesuffix("-delta"), piece


def streamed_blocks(events: Iterable[Event]) -> list[p.Block]:
    """The blocks that stream chunks or an `assistant/attempt` spell out, without blank ones."""
    parts: dict[tuple[int, str], list[str]] = defaultdict(list)
    names: dict[int, str] = {}
    for event in events:
        for kind, piece in _deltas(event):
            parts[piece.index, kind] += [piece.text, piece.arguments_delta, *piece.texts]
            parts[piece.index, kind] += piece.args
            names[piece.index] = names.get(piece.index) or piece.name
    joined = [(kind, names[index], "".join(texts)) for (index, kind), texts in parts.items()]
    return [
        p.Block(kind, name=name, arguments=text) if kind == "tool-call" else p.Block(kind, text)
        for kind, name, text in joined
        if name or text.strip()
    ]
