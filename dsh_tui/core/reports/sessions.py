"""The sessions that `list` shows, and their JSON."""

from collections.abc import Collection, Iterable

from ..catalog.condition import conditions_of
from ..catalog.family import Families
from ..catalog.scope import Scope
from ..catalog.summary import SessionInfo, Summary
from ..log.model import Json
from ..log.payloads import Usage
from .listing import ListOptions, ListRow, arrange


def session_rows(
    sessions: Iterable[SessionInfo],
    families: Families,
    scope: Scope,
    *,
    states: Collection[str] = (),
    attention: bool = False,
    limit: int | None = None,
) -> list[ListRow]:
    """The most recently active first, each with its children below it, and empty ones last."""
    chosen = [
        info
        for info in scope.sessions(sessions)
        if (not states or not conditions_of(info).isdisjoint(states))
        and (not attention or info.needs_attention)
    ]
    return arrange(chosen, families, ListOptions(hidden=True, unfolded=None))[:limit]


def usage_record(usage: Usage) -> Json:
    return {
        "input": usage.input_tokens,
        "cacheRead": usage.cache_read_tokens,
        "cacheWrite": usage.cache_write_tokens,
        "output": usage.output_tokens,
    }


def session_record(info: SessionInfo, families: Families) -> Json:
    summary, header = info.summary or Summary(), info.header
    return {
        "id": info.id,
        "path": info.entry.path,
        "title": info.label,
        "cwd": info.cwd,
        "createdAt": header.created_at if header else None,
        "updatedAt": info.updated_at,
        "version": header.version if header else None,
        "state": info.state,
        "activity": info.activity,
        "lastTurn": summary.last_turn,
        "error": summary.failure or None,
        "refused": info.refused,
        "attention": info.needs_attention,
        "superseded": info.entry.superseded,
        "empty": info.is_empty,
        "events": summary.events,
        "turns": summary.turns,
        "tokens": summary.usage.total_tokens,
        "usage": usage_record(summary.usage),
        "model": summary.model or None,
        "parentSession": header.parent_session if header else None,
        "source": families.source_id(info.key),
        "origin": header.origin if header else None,
        "archived": info.archived,
        "pinned": info.pinned,
    }
