"""Who wrote a `user/message`. The harness gives that type to much that no user wrote."""

from typing import Literal

from . import payloads as p
from .model import Event, Header
from .versions import decode_as

Speaker = Literal["user", "parent", "agent", "notice", "context"]
"""`parent` gives a subagent its task, and `agent` is any other agent. The harness or a plugin
writes a `notice` when something has happened, and `context` as background for the model."""

_USER_SOURCES = frozenset(("user", "im", "user-question-reply"))
_AGENT_SOURCES = frozenset(
    ("agent-message", "coordinator", "subagent-report", "subagent-settled", "team-message")
)
_NOTICE_SOURCES = frozenset(("retry", "goal", "schedule", "webhook", "tool-goal", "tool-jobs"))


class _Actor(p.Payload):
    display_name: str = ""
    subject_id: str = ""


class _Principal(p.Payload):
    kind: str = ""
    actor: _Actor | None = None


class _Client(p.Payload):
    rpc_id: str = ""
    principal: _Principal | None = None


class _Sent(p.Payload):
    source: _Client | None = None


def speaker_of(message: p.Message, header: Header | None) -> Speaker:
    """Who wrote it. Up to 0.2.2 a parent's task counts as the user's: see `may_be_a_task`."""
    source = message.source
    if source.kind in _USER_SOURCES:
        return "user"
    if source.kind in _AGENT_SOURCES:
        parent = header.parent_session if header and header.origin == "subagent" else None
        return "parent" if source.sender_session_id == parent else "agent"
    if source.kind in _NOTICE_SOURCES or source.form in ("notice", "relay"):
        return "notice"
    return "context"


def may_be_a_task(message: p.Message, event: Event, header: Header | None) -> bool:
    """True for a subagent's prompt, unless the app of a person sent it."""
    if not header or header.origin != "subagent" or message.source.kind != "user":
        return False
    client = decode_as(event.raw, _Sent).source
    return not (client and (client.rpc_id or client.principal))


def guest_of(event: Event) -> str | None:
    """The name of the guest who wrote this prompt in a shared session, if a guest did."""
    client = decode_as(event.raw, _Sent).source
    if not client or not client.principal or client.principal.kind != "share-viewer":
        return None
    actor = client.principal.actor or _Actor()
    return actor.display_name or actor.subject_id


def is_compaction(message: p.Message) -> bool:
    """Whether it is a compaction's summary. Plugins replace messages too, as in a rewind."""
    return message.source.kind == "compact-checkpoint"
