"""Gives a message the shape that v4 requires, and content that a provider takes."""

import re
from typing import Any

from ...log import jsontext
from ...log.model import Json
from ...log.versions import RENAMED_PLUGINS
from ..flaws import Rule
from .output import AUTHOR, Draft, Output, as_object, is_count, is_name

ROLES = {
    "user/message": "user",
    "assistant/message": "assistant",
    "tool/result": "tool",
    "system/message": "system",
    "developer/message": "developer",
}
_TYPES_BY_ROLE = {role: event_type for event_type, role in ROLES.items()}
_BLOCKS = {
    "user": ("text", "image", "file", "reasoning", "tool-call"),
    "tool": ("text", "image", "file", "reasoning", "tool-call"),
    "assistant": ("text", "reasoning", "tool-call"),
    "system": ("text",),
    "developer": ("text", "tool-addition", "tool-removal"),
}
_SOURCE_KINDS = {"assistant": "model", "tool": "tool", "system": "system-prompt"}
_OWN_PLUGINS = """agent-instructions session-reference team-message goal skill-invocation
    skill-catalog coordinator subagent-report subagent-settled webhook agent-message schedule
    model-selection plan-mode time-context tmux-context user-approval repeat-tool-reminder
    tool-cordis cordis-host-runner tool-goal tool-jobs hooks-codex hooks-claude-code
    dsh-session-title-llm"""
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def mend_message_event(draft: Draft, out: Output, *, has_surrogates: bool) -> None:
    data, role = draft.data, ROLES[draft.type]
    if role != "user" and not isinstance(data.get("message"), dict):
        out.note("malformed", draft.type)
        data["message"] = {}
    if role == "tool":
        _flatten_result(data, out)
        if has_surrogates:
            draft.message["source"] = without_surrogates(draft.message["source"])
    draft.unsendable = mend_message(draft.message, role, out, has_surrogates=has_surrogates)
    if role == "assistant":
        _mend_reply(data, out)


def mend_message(message: Json, role: str, out: Output, *, has_surrogates: bool) -> Rule | None:
    """Returns what would have failed a request that holds the message."""
    content = message.get("content")
    if not (is_name(message.get("id")) and message.get("role") == role and type(content) is list):
        out.note("malformed", _TYPES_BY_ROLE[role])
        message["role"] = role
        if not is_name(message.get("id")):
            message["id"] = out.made_up_id()
        if not isinstance(content, list):
            message["content"] = [] if content is None else [_as_text_block(content)]
    mend_source(message, role, out)
    flaw = _mend_blocks(message["content"], role, out)
    if has_surrogates and (whole := without_surrogates(message["content"])) != message["content"]:
        message["content"], flaw = whole, "lone-surrogate"
    return flaw


def mend_source(message: Json, role: str, out: Output) -> None:
    source = message["source"] = as_object(message.get("source"))
    if source.get("kind") == "plugin":
        if out.version >= 4:
            out.note("old-shape", "source")
        source["kind"] = _kind_of_plugin(str(source.pop("plugin", "unknown")), role)
    required = _SOURCE_KINDS.get(role)
    if not is_name(source.get("kind")) or (required and source["kind"] != required):
        out.note("malformed", _TYPES_BY_ROLE[role])
        source["kind"] = required or "user"
    for name in ("provider", "model") if role == "assistant" else ():
        if not is_name(source.get(name)):
            out.note("malformed", "assistant/message")
            source[name] = "unknown"


def _kind_of_plugin(plugin: str, role: str) -> str:
    """Before v4, all injected messages had the kind `plugin`."""
    if role == "system":
        return _SOURCE_KINDS[role]
    is_own = plugin in _OWN_PLUGINS.split()
    return RENAMED_PLUGINS.get(plugin, plugin if is_own else f"plugin:{plugin}")


def _mend_blocks(blocks: list[Any], role: str, out: Output) -> Rule | None:
    flaw: Rule | None = None
    for index, block in enumerate(blocks):
        kind = as_object(block).get("type")
        if kind not in _BLOCKS[role] or not _is_whole(kind, block):
            if kind in ("tool-result", "tool-addition", "tool-removal"):
                out.note("malformed", _TYPES_BY_ROLE[role])
            blocks[index], flaw = _as_text_block(block), "unknown-block"
        elif kind == "tool-call" and role == "assistant":
            flaw = mend_call_block(block) or flaw
    return flaw


def _is_whole(kind: object, block: Json) -> bool:
    if kind in ("text", "reasoning"):
        return isinstance(block.get("text"), str)
    if kind in ("image", "file"):
        return is_name(as_object(block.get("attachment")).get("attachmentId"))
    return kind == "tool-call" or is_name(block.get("toolName"))


def mend_call_block(block: Json) -> Rule | None:
    flaw: Rule | None = None
    if not is_name(block.get("name")):
        block["name"], flaw = "unknown", "tool-name"
    arguments = block.get("arguments")
    if not isinstance(arguments, str):
        block["arguments"] = jsontext.dumps(arguments or {}).decode()
    elif _ESCAPED_SURROGATE.search(arguments):  # the harness parses them before it sends them
        whole = jsontext.mend(arguments.encode(errors="backslashreplace")).decode()
        if whole != arguments:
            block["arguments"], flaw = whole, "lone-surrogate"
    return flaw


def _as_text_block(value: Any) -> Json:
    text = as_object(value).get("text", value)
    if not isinstance(text, str):
        text = f"[{AUTHOR} repair: kept as text] {jsontext.dumps(value).decode()}"
    return {"type": "text", "text": text}


def without_surrogates(value: Any) -> Any:
    return jsontext.loads(jsontext.mend(jsontext.dumps(value)))


def _flatten_result(data: Json, out: Output) -> None:
    message = data["message"]
    match message.get("content"):
        case [{"type": "tool-result"} as wrapper]:
            if out.version >= 4:
                out.note("old-shape", "tool/result")
            message |= {key: value for key, value in wrapper.items() if key != "type"}
            message["role"] = "tool"
    source = message["source"] = as_object(message.get("source"))
    if source.get("callId") != message.get("toolCallId"):
        out.note("call-id")
    if not is_name(source.get("callId")):
        source["callId"] = message.get("toolCallId")
    flag = message.get("isError", False)
    if type(flag) is not bool or ("error" in data and not flag):
        out.note("malformed", "tool/result")
        message["isError"] = True


def _mend_reply(data: Json, out: Output) -> None:
    if not isinstance(data.get("stream"), list):
        if out.version >= 2:
            out.note("malformed", "assistant/message")
        data["stream"] = []
    usage = as_object(data.get("usage"))
    cached = (usage.get(name) or 0 for name in ("cacheReadTokens", "cacheWriteTokens"))
    counts = usage.get("inputTokens"), usage.get("outputTokens"), *cached
    if data.get("usage") is not None and not all(map(is_count, counts)):
        out.note("token-count")
        del data["usage"]
