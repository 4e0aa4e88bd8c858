"""The sessions that a session leads to."""

from collections.abc import Iterable

from ..catalog.family import Families
from ..catalog.summary import SessionInfo
from ..log import payloads as p
from ..log.tools import summarise_call, tool_kind
from ..log.versions import decode_as, interpret
from .calls import arguments_of
from .items import Call, Item
from .session import Moment


class _MemberId(p.Payload):
    id: str = ""


class _Mention(p.Payload):
    """An event of the catalog, of a workflow or of a team."""

    child_id: str = ""
    member: _MemberId | None = None


def names_a_session(item: Item) -> bool:
    """Whether it starts another agent or comes from one."""
    is_subagent_call = isinstance(item, Call) and tool_kind(item.name) == "subagent"
    return is_subagent_call or bool(_named_id(item))


def _named_id(item: Item) -> str:
    if item.kind == "report":
        message = interpret(item.events[0])
        return message.source.sender_session_id if isinstance(message, p.Message) else ""
    for event in item.events if item.kind in ("call", "note") else ():
        if event.type in ("subagent/catalog", "tool-workflow/agent-start", "team/member"):
            mention = decode_as(event.raw, _Mention)
            return mention.member.id if mention.member else mention.child_id
    return ""


def session_of(
    item: Item, info: SessionInfo, sessions: Iterable[SessionInfo]
) -> SessionInfo | None:
    """The agent that this item started, or that sent it."""
    by_key = {one.key: one for one in (info, *sessions)}
    families = Families.of(by_key.values())
    if named := _named_id(item):
        return by_key.get(families.find(named, near=info.key) or "")
    if not isinstance(item, Call) or not item.started:
        return None
    # Old logs do not name the child. It has the call's description, and began just after it.
    label, started = summarise_call(item.name, arguments_of(item)), item.started.time
    children = [
        (child.label != label, abs(child.header.created_at - started), key)
        for key in families.children(info.key)
        if (child := by_key[key]).header and child.header.origin == "subagent"
    ]
    if item.failed:  # perhaps before it started any child
        children = [child for child in children if not child[0]]
    return by_key[min(children)[2]] if children else None


def branch_point(child: Moment, parent: Moment) -> int | None:
    """Where a fork left its parent, or where a subagent was started."""
    header = child.header
    if not header or header.origin != "subagent":
        return child.inherited - 1 if child.inherited else None
    mentions = (
        (_named_id(item) != header.id, abs(event.time - header.created_at), event.seq)
        for item in parent.timeline.stored
        if item.kind != "report" and names_a_session(item)
        for event in [(item.started if isinstance(item, Call) else None) or item.events[0]]
    )
    return min(mentions, default=(None,))[-1]
