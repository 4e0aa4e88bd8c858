"""How formats v0 to v4 differ. Everything above this module sees one shape."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

from . import jsontext
from . import payloads as p
from .model import CHUNK, Event, Json

P = TypeVar("P", bound=p.Payload)

NEWEST_VERSION = 4

_SURFACE_SINCE = {
    "user/message": 0,
    "steering/message": 0,
    "assistant/message": 0,
    "tool/result": 0,
    "system/message": 3,
    "developer/message": 4,
}
_RENAMED_TYPES = {
    "steering/message": "user/message",
    "tool/code-dispatch": "tool/ptc-dispatch",
    "tool/code-dispatch-start": "tool/ptc-dispatch-start",
    **{f"compact/{part}": f"compaction/{part}" for part in ("start", "summary", "end", "prune")},
}
RENAMED_PLUGINS = {
    "compact": "compact-checkpoint",
    "@deepseek-ai/dsh-system-prompt": "runtime-context",
    "tools-code-mode": "ptc-mode",
    "tools-ptc": "ptc-mode",
}
_PAYLOADS: dict[str, type[p.Payload]] = {
    "agent/inbox/spliced": p.InboxSplice,
    "approval/asked": p.ApprovalAsked,
    "approval/decided": p.ApprovalDecided,
    "assistant/attempt": p.Attempt,
    "assistant/message": p.Reply,
    "compaction/end": p.CompactionEnd,
    "compaction/start": p.CompactionStart,
    "compaction/summary": p.CompactionSummary,
    "developer/message": p.Instruction,
    "job/settled": p.JobSettled,
    "llm/retry": p.RetryPlanned,
    "llm/retry-started": p.RetryStarted,
    "request/context": p.RequestContext,
    "request/header": p.RequestHeader,
    "session-log-deepseek/delivery-accepted": p.Delivery,
    "session/end-seed": p.EndSeed,
    "session/title": p.Title,
    "step/end": p.StepEnd,
    "step/start": p.StepStart,
    "subagent/catalog": p.ChildListed,
    "subagent/descriptor": p.Descriptor,
    "system/message": p.Instruction,
    "todo/write": p.Todos,
    "tool-workflow/agent-end": p.WorkflowProgress,
    "tool-workflow/agent-start": p.WorkflowProgress,
    "tool-workflow/run-end": p.WorkflowProgress,
    "tool-workflow/run-start": p.WorkflowProgress,
    "tool/call": p.ToolCall,
    "tool/ptc-dispatch": p.NestedCall,
    "tool/ptc-dispatch-start": p.NestedCall,
    "tool/result": p.ToolResult,
    "turn/end": p.TurnEnd,
    "turn/start": p.TurnStart,
    "user/message": p.Message,
    "working-directory/change": p.DirectoryChange,
    "workspace-root/change": p.DirectoryChange,
}
_PAYLOADS |= {old: _PAYLOADS[new] for old, new in _RENAMED_TYPES.items() if new in _PAYLOADS}


class _Chunk(p.Payload):
    usage: p.Usage | None = None


class _ChunkEntry(p.InStep):
    chunk: _Chunk | None = None


class _Streamed(p.Payload):
    stream: list[_ChunkEntry] = msgspec.field(default_factory=list)


def current_type(event_type: str) -> str:
    """The name that v4 gives this type."""
    return _RENAMED_TYPES.get(event_type, event_type)


@cache
def surface_types(version: int) -> frozenset[str]:
    return frozenset(name for name, since in _SURFACE_SINCE.items() if since <= version)


def replaced_range(surface_op: Any) -> tuple[Any, Any] | None:
    """The first and last seq that a replacement names; None for any other op."""
    if not isinstance(surface_op, dict) or surface_op.get("op") != "replace":
        return None
    if "startSeq" in surface_op:
        return surface_op["startSeq"], surface_op.get("endSeq")
    return surface_op.get("start"), surface_op.get("end")


def replacement_keys(version: int) -> set[str]:
    """The fields that a replacing `surfaceOp` must have, and no others."""
    return {"op", "startSeq", "endSeq"} if version >= 3 else {"op", "start", "end"}


def results_match_their_step(version: int) -> bool:
    """Whether a result answers a call only if it was appended in that call's turn and step."""
    return version >= 4


def writer_holds_a_lock(version: int) -> bool:
    return version >= 3


def usage_is_logged_twice(version: int) -> bool:
    """Whether a stream chunk reports a request's usage before its reply does."""
    return version < 2


def result_message(version: int, id: str, call_id: str, content: Any, is_error: Any) -> Json:
    """The message of a `tool/result`, as `version` stores it."""
    source = {"kind": "tool", "callId": call_id}
    result = {"toolCallId": call_id, "isError": is_error, "content": content}
    if version >= 4:
        return {"id": id, "role": "tool", "source": source, **result}
    wrapper = {"type": "tool-result", **result}
    return {"id": id, "role": "user", "source": source, "content": [wrapper]}


@cache
def _decoder(kind: type[P]) -> Callable[[Raw], P]:
    return msgspec.json.Decoder(kind).decode


def decode_as(raw: Raw, kind: type[P]) -> P:
    """`raw` as `kind`, with defaults for whatever does not fit."""
    try:
        return _decoder(kind)(raw)  # type: ignore[no-any-return]
    except (ValueError, RecursionError):
        try:
            return jsontext.salvage(jsontext.loads(jsontext.mend(raw)), kind) or kind()
        except RecursionError:
            return kind()


def interpret(event: Event) -> p.Payload | None:
    """What `event` means, or None if its type has no class in `payloads`."""
    kind = _PAYLOADS.get(event.type)
    if kind is None:
        return _usage_chunk(event) if event.type == CHUNK else None
    payload = decode_as(event.raw, kind)
    finish = _FINISHERS.get(kind)
    return finish(event, payload) if finish else payload


def _usage_chunk(event: Event) -> p.Attempt | None:
    if type(event) is not Event or b'"usage"' not in bytes(event.raw):
        return None
    entry = decode_as(event.raw, _ChunkEntry)
    usage = entry.chunk.usage if entry.chunk else None
    return p.Attempt(entry.turn, entry.step, usage) if usage else None


def _upgraded(event: Event, payload: P) -> P:
    upgraded = upgrade_legacy(event, "")
    return payload if upgraded is event else decode_as(upgraded.raw, type(payload))


def _finish_message(event: Event, message: p.Message) -> p.Message:
    if event.type == "steering/message":
        message = _upgraded(event, message)
    source = message.source
    if source.kind == "plugin" and source.plugin != "user":
        source.kind = RENAMED_PLUGINS.get(source.plugin, source.plugin)
    return message


def _finish_attempt(event: Event, attempt: p.Attempt | p.Reply) -> p.Payload:
    if attempt.usage is None:
        for entry in decode_as(event.raw, _Streamed).stream:
            if entry.chunk and entry.chunk.usage:
                attempt.usage = entry.chunk.usage
    return attempt


def _finish_reply(event: Event, reply: p.Reply) -> p.Payload:
    return _finish_attempt(event, reply if reply.message.role else _upgraded(event, reply))


def _finish_result(event: Event, result: p.ToolResult) -> p.ToolResult:
    if not result.message.role:
        result = _upgraded(event, result)
    message, blocks = result.message, []
    for block in message.content:
        if block.type == "tool-result":
            blocks += block.content or []
            message.is_error |= block.is_error
        else:
            blocks.append(block)
    message.content = blocks
    return result


def _finish_turn(event: Event, end: p.TurnEnd) -> p.TurnEnd:
    return end if end.reason.kind == "completed" else _upgraded(event, end)


_FINISHERS: dict[type, Callable[[Event, Any], p.Payload]] = {
    p.Message: _finish_message,
    p.Attempt: _finish_attempt,
    p.Reply: _finish_reply,
    p.ToolResult: _finish_result,
    p.TurnEnd: _finish_turn,
}


def upgrade_legacy(
    event: Event, session_id: str, message_ids: Mapping[int, str] | None = None
) -> Event:
    """A pre-release v0 event in the released v0 shape. Any other event is returned itself.

    `message_ids` has the ids of earlier results by seq, for a result that replaces one of them.
    """
    upgrade = _UPGRADES.get(event.type)
    if upgrade is None or not isinstance(data := event.data, dict):
        return event
    message_id = f"legacy-message:{session_id}:{event.seq}"
    replaced = replaced_range(event.surface_op)
    if event.type == "tool/result" and replaced and message_ids and type(replaced[0]) is int:
        message_id = message_ids.get(replaced[0], message_id)
    upgraded = upgrade(data, message_id)
    if upgraded is None:
        return event
    raw = Raw(jsontext.dumps(upgraded))
    return msgspec.structs.replace(event, type=current_type(event.type), raw=raw)


def _without(data: Json, *keys: str) -> Json:
    return {key: value for key, value in data.items() if key not in keys}


def _upgrade_user(data: Json, id: str) -> Json | None:
    if data.keys() & {"id", "role", "message"} or not data.keys() >= {"content", "source"}:
        return None
    return {**data, "id": id, "role": "user"}


def _upgrade_steering(data: Json, id: str) -> Json | None:
    message = data.get("message")
    return message if isinstance(message, dict) else _upgrade_user(_without(data, "turn"), id)


def _upgrade_reply(data: Json, id: str) -> Json | None:
    if "message" in data or "content" not in data or not isinstance(data.get("provenance"), dict):
        return None
    source = {**data["provenance"], "kind": "model"}
    message = {"id": id, "role": "assistant", "content": data["content"], "source": source}
    return {**_without(data, "content", "provenance"), "message": message}


def _upgrade_result(data: Json, id: str) -> Json | None:
    if "message" in data or not data.keys() >= {"callId", "content", "isError"}:
        return None
    message = result_message(0, id, data["callId"], data["content"], data["isError"])
    return {**_without(data, "callId", "content", "isError"), "message": message}


def _upgrade_turn_start(data: Json, _: str) -> Json | None:
    return _without(data, "trigger") if "trigger" in data else None


def _upgrade_request(data: Json, _: str) -> Json | None:
    header = data.get("header")
    if not isinstance(header, dict) or "messagePrefix" not in header:
        return None
    return {**data, "header": _without(header, "messagePrefix")}


def _upgrade_turn_end(data: Json, _: str) -> Json | None:
    reason: Json
    match data.get("reason"):
        case {"kind": "aborted", **rest} if not rest:
            reason = {"kind": "aborted", "reason": {"kind": "legacy"}}
        case {"kind": "disposed"}:
            reason = {"kind": "aborted", "reason": {"kind": "disposed"}}
        case {"kind": "error", "step": _, "failure": failure}:
            reason = {"kind": "error", "error": failure}
        case {"kind": "error", "step": _, "message": message, **rest}:
            error = {"message": message, "code": rest.get("code", "UNKNOWN")}
            reason = {"kind": "error", "error": error}
        case _:
            return None
    return {**data, "reason": reason}


_UPGRADES: dict[str, Callable[[Json, str], Json | None]] = {
    "user/message": _upgrade_user,
    "steering/message": _upgrade_steering,
    "assistant/message": _upgrade_reply,
    "tool/result": _upgrade_result,
    "turn/start": _upgrade_turn_start,
    "request/header": _upgrade_request,
    "turn/end": _upgrade_turn_end,
}
