"""The rows of the `calls` and `requests` tables, from which reports answer without a log."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from ..log.paths import path_key

if TYPE_CHECKING:
    from ..log.calls import CallFacts
    from ..log.usage import RequestFacts, RequestKind

_encode = msgspec.msgpack.Encoder().encode


class CallRow(Struct, gc=False):
    """What calls can be filtered by. Each field is a column."""

    seq: int
    result_seq: int | None
    time: int
    inherited: bool
    provisional: bool
    """It has not ended, so each update of its session replaces it."""
    failed: bool
    tool: str
    paths: str | None
    """The `path_key` of each file that it touched, one on a line."""
    facts: bytes
    """The whole `CallFacts`."""

    @classmethod
    def of(cls, call: CallFacts, inherited_events: int, *, provisional: bool) -> CallRow:
        return cls(
            seq=call.seq,
            result_seq=call.result_seq,
            time=call.time,
            inherited=call.seq < inherited_events,
            provisional=provisional,
            failed=call.ending.outcome == "failed",
            tool=call.tool,
            paths="\n".join(map(path_key, _paths(call))) if call.files else None,
            facts=_encode(call),
        )


class RequestRow(Struct, gc=False):
    """A request that the session itself made. Each field is a column."""

    seq: int
    time: int
    turn: int
    step: int
    kind: RequestKind
    provider: str
    model: str
    input: int
    cache_read: int
    cache_write: int
    output: int

    @classmethod
    def of(cls, request: RequestFacts) -> RequestRow:
        usage = request.usage
        return cls(
            request.seq,
            request.time,
            request.turn,
            request.step,
            request.kind,
            request.provider,
            request.model,
            usage.input_tokens,
            usage.cache_read_tokens,
            usage.cache_write_tokens,
            usage.output_tokens,
        )


def _paths(call: CallFacts) -> Iterable[str]:
    return (path for file in call.files for path in (file.path, file.moved_from) if path)
