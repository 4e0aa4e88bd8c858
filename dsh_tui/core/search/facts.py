"""Calls and requests, looked up in the index."""

from collections import Counter
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from ..catalog.summary import SessionInfo
from ..log.calls import CallFacts
from ..log.payloads import Usage
from .call_filter import EVER, period_values, select_calls
from .call_filter import CallFilter as CallFilter
from .selection import Selection, in_scope

_decode_call = msgspec.msgpack.Decoder(CallFacts).decode


class RequestSum(Struct, frozen=True, gc=False):
    """Requests that one session made to one model within a short time."""

    time: int
    """Of the first."""
    provider: str
    model: str
    requests: int
    usage: Usage


class Facts:
    """The facts of some sessions."""

    def __init__(self, selection: Selection) -> None:
        self._scopes = selection.scopes

    def calls(
        self, only: CallFilter, limit: int | None = None
    ) -> list[tuple[SessionInfo, CallFacts]]:
        """The newest first."""
        found = []
        rest = f"ORDER BY time DESC, seq DESC LIMIT {min(limit, EVER):d}" if limit else ""
        for scope in self._scopes:
            for number, provisional, facts in select_calls(
                scope, "session, provisional, facts", only, rest
            ):
                info, call = scope.sessions[number].info, _decode_call(facts)
                is_running = provisional and (info.state == "running" or info.idle)
                found.append((info, call.as_running() if is_running else call))
        found.sort(key=lambda one: (-one[1].time, -one[1].seq, -one[1].part, one[0].key))
        return found[: limit or None]

    def tools(self) -> list[str]:
        """Their names, the most used first."""
        uses = Counter[str]()
        for scope in self._scopes:
            uses.update(dict(select_calls(scope, "tool, count(*)", CallFilter(), "GROUP BY tool")))
        return [name for name, _ in uses.most_common() if name]

    def paths(self) -> Iterator[str]:
        """The `path_key` of a file, once for each call that touched it."""
        for scope in self._scopes:
            for (paths,) in select_calls(scope, "paths", CallFilter(), "AND paths NOT NULL"):
                yield from paths.split("\n")

    def request_sums(
        self, span_ms: int, since: int | None = None, until: int | None = None
    ) -> Iterator[tuple[SessionInfo, RequestSum]]:
        """Each session's own requests, added up between one multiple of `span_ms` and the next."""
        sql = f"""
            SELECT session, min(time), provider, model, count(*),
                sum(input), sum(output), sum(cache_read), sum(cache_write)
            FROM requests WHERE {in_scope("session")} AND time BETWEEN :since AND :until
            GROUP BY session, time / :span, provider, model"""
        for scope in self._scopes:
            rows = scope.select(sql, period_values(since, until) | {"span": span_ms})
            for number, time, provider, model, count, *tokens in rows:
                summed = RequestSum(time, provider, model, count, Usage(*tokens))
                yield scope.sessions[number].info, summed
