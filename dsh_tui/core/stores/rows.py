"""Decodes and checks the parts of a stored row that JSONL and SQLite share."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from ..language import tr_later
from ..limits import MAX_SAFE_INTEGER, MAX_SOURCE_SEQS
from ..log import jsontext
from ..log.model import ABSENT, CHUNK, ChunkRun, Header
from ..log.versions import NEWEST_VERSION
from .findings import OverLimitError, Scan

SafeInt = Annotated[int, Meta(ge=-MAX_SAFE_INTEGER, le=MAX_SAFE_INTEGER)]
TOO_MANY_SOURCES = tr_later(
    "its ranges hold more than the limit of {limit:,} seqs", limit=MAX_SOURCE_SEQS
)


class _TextRun(Struct, forbid_unknown_fields=True, gc=False):
    turn: int
    step: int
    index: int
    dt: list[SafeInt]
    texts: list[str]


class _CallRun(Struct, forbid_unknown_fields=True, gc=False):
    turn: int
    step: int
    index: int
    id: str
    dt: list[SafeInt]
    texts: list[str] = msgspec.field(name="args")
    name: str = ""


_decode_text_run = msgspec.json.Decoder(_TextRun).decode
_RUN_DECODERS: dict[str, Any] = {
    "text-chunks": _decode_text_run,
    "reasoning-chunks": _decode_text_run,
    "tool-call-chunks": msgspec.json.Decoder(_CallRun).decode,
}
_decode_sources = msgspec.json.Decoder(list[int | tuple[int, int]]).decode
_HEADER_FIELDS: dict[str, Any] = {
    "createdAt": SafeInt,
    "cwd": str,
    "parentSession": str,
    "seedLength": SafeInt,
    "origin": str,
    "delegationDepth": SafeInt,
    "agentPreset": str,
    "isSeeded": bool,
}


def chunk_run(tag: str, seq: int, time: int, data: Raw) -> ChunkRun:
    """A packed row. Raises ValueError if it is malformed."""
    decode = _RUN_DECODERS.get(tag)
    if decode is None:
        raise ValueError(tr_later("{tag!r} is not a kind of packed row", tag=tag[:40]))
    try:
        run = decode(data)
    except ValueError:
        run = decode(jsontext.mend(data))  # a chunk can end inside a surrogate pair
    count = len(run.texts)
    if count != len(run.dt) + 1:
        raise ValueError(
            tr_later(
                "a packed row has {count} chunks and {steps} time steps",
                count=count,
                steps=len(run.dt),
            )
        )
    if abs(last_time := time + sum(run.dt)) > MAX_SAFE_INTEGER:
        raise ValueError(tr_later("the times of a packed row are out of range"))
    return ChunkRun(CHUNK, seq, time, data, None, ABSENT, False, None, tag, count, last_time)


def check_sources(sources: Raw, seq: int) -> int:
    """How many seqs its ranges hold. Raises ValueError unless it is safe to expand."""
    if bytes(sources).translate(None, b"0123456789,") == b"[]":
        return 0
    items = _decode_sources(sources)
    if not any(isinstance(item, tuple) for item in items):
        return 0
    previous, total = -1, 0
    for item in items:
        first, last = item if isinstance(item, tuple) else (item, item)
        if not previous < first <= last < seq:
            raise ValueError(
                tr_later("a range of source seqs is out of order or not below its event")
            )
        previous, total = last, total + last - first + 1
    if total > MAX_SOURCE_SEQS:
        raise OverLimitError(TOO_MANY_SOURCES)
    return total


def read_header(fields: dict[str, Any], scan: Scan) -> Header | None:
    """The header, if its id and version are usable. An odd field costs only itself."""
    version, id = fields.get("version"), fields.get("id")
    if type(version) is not int or not 0 <= version <= MAX_SAFE_INTEGER:
        scan.fail("bad-header", tr_later("the header's version is missing or not a whole number"))
        return None
    if not id or not isinstance(id, str):
        scan.fail("bad-header", tr_later("the header has no session id"))
        return None
    if version > NEWEST_VERSION:
        scan.fail("newer-format", newer_format(version))
    kept: dict[str, Any] = {"version": version, "id": id, "createdAt": 0}
    odd = []
    for name in sorted({*fields, "createdAt"} - {"type", "version", "id"}):
        kind = _HEADER_FIELDS.get(name)
        value = jsontext.salvage(fields.get(name), kind) if kind else None
        if value is None:
            odd.append(name)
        else:
            kept[name] = value
    if odd:
        scan.note("header-field", ", ".join(odd))
    return msgspec.convert(kept, Header)


def newer_format(version: int) -> str:
    return tr_later(
        "format v{version} is newer than v{newest}; upgrade dsh-tui to read it",
        version=version,
        newest=NEWEST_VERSION,
    )
