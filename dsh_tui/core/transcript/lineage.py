"""The sessions that a session leads to, and the command that resumes it."""

import os
import shlex
from collections.abc import Iterable

from ..catalog.lookup import nearest
from ..catalog.summary import SessionInfo
from ..errors import DshError
from ..log import payloads as p
from ..log.versions import decode_as, interpret
from ..stores.jsonl.naming import named_version
from .calls import arguments_of
from .items import Call, Item
from .session import Moment


class _Catalog(p.Payload):
    child_id: str = ""


def parent_of(info: SessionInfo, sessions: Iterable[SessionInfo]) -> SessionInfo | None:
    parent_id = info.header.parent_session if info.header else None
    return nearest(info.key, (one for one in sessions if one.id == parent_id))


def names_a_session(item: Item) -> bool:
    """Whether it starts a subagent or comes from one."""
    return (isinstance(item, Call) and "subagent" in item.name) or bool(_named_id(item))


def _named_id(item: Item) -> str:
    if catalog := item.of_type("subagent/catalog"):
        return decode_as(catalog.raw, _Catalog).child_id
    message = interpret(item.events[0]) if item.kind == "context" else None
    return message.source.sender_session_id if isinstance(message, p.Message) else ""


def session_of(
    item: Item, info: SessionInfo, sessions: Iterable[SessionInfo]
) -> SessionInfo | None:
    """The subagent that this item started, or the agent that sent it."""
    if named := _named_id(item):
        return nearest(info.key, (one for one in sessions if one.id == named))
    if not isinstance(item, Call) or not item.started:
        return None
    # Old logs do not name the child. It has the call's description, and began just after it.
    arguments, started = arguments_of(item), item.started.time
    label = arguments.get("description") if isinstance(arguments, dict) else None
    children = [
        (one.label != label, abs(one.header.created_at - started), one)
        for one in sessions
        if one.header and one.header.origin and one.header.parent_session == info.id
    ]
    if item.failed:  # perhaps before it started any child
        children = [child for child in children if not child[0]]
    best = min((child[:2] for child in children), default=None)
    return nearest(info.key, (child[2] for child in children if child[:2] == best))


def branch_point(child: Moment, parent: Moment) -> int | None:
    """Where a fork left its parent, or the call that started a subagent."""
    header, inherited = child.header, child.inherited
    if not header or not header.origin:
        return inherited - 1 if inherited else None
    calls = (
        one.started for one in parent.timeline if isinstance(one, Call) and names_a_session(one)
    )
    started = [(abs(call.time - header.created_at), call.seq) for call in calls if call]
    return min(started)[1] if started else None


def resume_command(now: Moment) -> str:
    """For a POSIX shell. It ends where the next task is typed."""
    header = now.header
    if header is None or not header.cwd:
        reason = "has no working directory"
    elif header.parent_session or header.origin:
        reason = "is a fork or a subagent"
    elif header.agent_preset or any(one.of_type("agent-preset/selected") for one in now.timeline):
        reason = "uses an agent preset"
    elif now.info.state in ("corrupt", "unsupported"):
        reason = f"is {now.info.state}"
    elif not (header.cwd + header.id).isprintable() or header.id.startswith("-"):
        reason = "has an id or a folder that is not safe to paste"
    elif named_version(os.path.basename(now.info.entry.path)) is None:
        reason = "is not stored as a log that the harness finds"
    else:
        place, name = shlex.quote(header.cwd), shlex.quote(header.id)
        return f"cd -- {place} && dsh --profile headless --session-id {name} "
    raise DshError(f"No command resumes this session: it {reason}. Try `dsh web`.")
