"""A header and rows as the lines of a JSONL log."""

from . import jsontext
from .model import ChunkRun, Event, Header, Json


def header_line(header: Header) -> bytes:
    """A log's first line. It must have `delegationDepth`, which a database may leave out."""
    fields = {"type": "session", **header.to_dict()}
    fields.setdefault("delegationDepth", 0)
    return jsontext.dumps(fields) + b"\n"


def row_line(row: Event) -> bytes:
    """The stored JSON of its data stays as it is, and a packed row stays packed."""
    envelope: Json = {"type": row.type, "seq": row.seq, "time": row.time}
    if isinstance(row, ChunkRun):
        envelope = {"type": row.tag, "seq0": row.seq, "time0": row.time}
    parts = [jsontext.dumps(envelope)[:-1], b',"data":', bytes(row.raw)]
    if row.raw_sources:
        parts += (b',"sourceEventSeqs":', bytes(row.raw_sources))
    rest: Json = {} if row.surface_op is None else {"surfaceOp": row.surface_op}
    rest |= ({"ignorable": True} if row.ignorable else {}) | (row.extra or {})
    parts.append(b"," + jsontext.dumps(rest)[1:] if rest else b"}")
    # JSON from a database may be laid out over several lines.
    return b"".join(parts).replace(b"\n", b" ") + b"\n"
