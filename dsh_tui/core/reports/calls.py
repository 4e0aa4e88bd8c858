"""Tool calls across sessions, and their JSON."""

from collections.abc import Collection

from msgspec import Struct

from ..cancel import Cancel
from ..catalog.listing import fullest_copies
from ..catalog.lookup import LAST, last_active, whole_id
from ..catalog.scope import EVERYTHING, Scope, path_spellings
from ..catalog.summary import SessionInfo
from ..errors import DshError
from ..language import tr
from ..log.calls import CallFacts
from ..log.files import FileFacts
from ..log.model import Json
from ..query.service import SessionQuery
from ..search.facts import CallFilter


class FoundCall(Struct, frozen=True, gc=False):
    session: SessionInfo
    call: CallFacts


def find_calls(
    query: SessionQuery,
    scope: Scope = EVERYTHING,
    *,
    session: str | None = None,
    tools: Collection[str] = (),
    files: Collection[str] = (),
    failed: bool = False,
    limit: int | None = None,
    wait: bool = True,
    cancel: Cancel | None = None,
) -> list[FoundCall]:
    """The newest first. The calls that a fork inherited count as its source's.

    `session` is an id, a key or "last". Each of `files` is a whole path or its last parts. Without
    `wait`, the answer comes from the index as it stands.
    """
    if limit is not None and limit < 0:
        raise DshError(tr("limit must be None or a count, not {limit}", limit=limit))
    only = CallFilter(
        tools=_as_list(tools),
        files=[spelling for typed in _as_list(files) for spelling in path_spellings(typed)],
        failed=failed,
        since=scope.since,
        until=scope.until,
    )
    if wait:  # the scope needs every session's header
        query.wait_for_index(cancel)
    chosen = scope.in_projects(
        query.sessions() if session is None else sessions_named(query, session)
    )
    keys = [info.key for info in fullest_copies(chosen)]
    found = query.read_facts(
        lambda facts: facts.calls(only, limit), keys, wait=False, cancel=cancel
    )
    return [FoundCall(info, call) for info, call in found]


def call_record(found: FoundCall) -> Json:
    call = found.call
    return {
        "sessionId": found.session.id,
        "path": found.session.entry.path,
        "seq": call.seq,
        "time": call.time,
        "turn": call.turn,
        "tool": call.tool,
        "summary": call.summary,
        "outcome": call.outcome,
        "exitCode": call.exit_code,
        "failure": call.ending.failure or None,
        "detail": call.ending.detail or None,
        "callId": call.call_id,
        "resultSeq": call.result_seq,
        "nested": call.nested,
        "background": call.background,
        "files": [_file_record(file) for file in call.files],
    }


def _file_record(file: FileFacts) -> Json:
    record: Json = {
        "path": file.path,
        "change": file.change,
        "added": file.added,
        "removed": file.removed,
    }
    if file.moved_from:
        record["movedFrom"] = file.moved_from
    if part := file.partial:
        record["partial"] = {"first": part.first, "last": part.last, "total": part.total}
    return record


def _as_list(values: Collection[str]) -> list[str]:
    """A string is a collection of strings too, but nobody means its letters."""
    return [values] if isinstance(values, str) else list(values)


def sessions_named(query: SessionQuery, name: str) -> list[SessionInfo]:
    """The one with this key, the `last` one, or all with this id, which may be short."""
    listed = query.listing().everything
    if name in listed:
        return [listed[name]]
    if name == LAST and all(info.id != LAST for info in listed.values()):
        places = [(query.store_of(key), info.entry) for key, info in listed.items()]
        for _, _, entry in last_active(places):
            return [listed[entry.key]]
    id = whole_id((info.id for info in listed.values()), name)
    return [info for info in listed.values() if info.id == id]
