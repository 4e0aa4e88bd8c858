"""The payloads of v0 to v2. The harness converts such a log only if each has exactly its fields."""

from functools import cache
from typing import Any

from .output import is_count, is_name

# A field is `name`, then `?` if optional, then `:shape` or `:[shape]`, or `=a|b` for a choice.
# `text`, `name` (text that is not empty) and `count` are built in. A shape that ends in `*` is
# chosen by the value's `type` or `kind`, and any other value of that field passes.
_STEP = "turn:count step:count"
_SHADOWED = "shadowedRange shadowedSeqs:[count] shadowedTokenCount:count"
_NESTED = "rootCallId:name parentCallId:name subCallId:name name:name arguments"
_RELAY = "kind form=relay senderSessionId:name"
_SHAPES = {
    "agent-preset/selected": "agentPreset:text",
    "agent/inbox/spliced": """target=next-turn|next-step start:count inserted:[message]
        removedCount?:count outcome?=canceled""",
    "approval/asked": "id:name toolName:name callId?:name reason?:text",
    "approval/decided": "id:name outcome=allowed-once|rejected|cancelled|unavailable",
    "approval/policy": "policy=ask|never source?=delegation",
    "assistant/message": f"{_STEP} message:message usage?:usage interrupted? stream?",
    "command/done": "commandId:name kind=success|error text?:text sourceEventSeq?",
    "command/run": "commandId:name name:name source args?:text",
    "compaction/end": "compactionId? turn sourceCommandId? error?:text",
    "compaction/prune": _SHADOWED,
    "compaction/start": "compactionId? turn sourceCommandId?",
    "compaction/summary": f"""compactionId? summary:[block*] {_SHADOWED} provider:name model:name
        sourceCommandId? maxTokens? usage?:usage rawOutput?:[block*] llmStreamCall?""",
    "feedback/record": "text:name",
    "goal/change": """kind version operation goal? roundsStarted? createdAt? updatedAt? cleared?
        clearedAt?""",
    "hook/invoked": "turn:count point:name dialect handlerId:name matcher?",
    "hook/result": "turn:count point handlerId decision durationMs exitCode? stderrSummary?",
    "llm/retry": f"""retryId? {_STEP} provider:name mode=normal|always policyKey:name retry:count
        delayMs failure:failure maxRetries?""",
    "llm/retry-started": f"retryId? {_STEP} retry:count",
    "model/selection": "provider:name model:name reasoningEffort?:name",
    "permission/preset": "preset:name",
    "plan/mode": "active",
    "request/context": "provider:name model:name contextWindow?:count",
    "request/header": "header:request reason=initial|resume|change|series startsSeries?",
    "sandbox/mode": "mode=read-only|workspace-write|danger-full-access source?=delegation",
    "schedule/change": "version operation schedule? id? acceptedAt?",
    "session/end-seed": "inherited?",
    "session/title": "title:name messageSeqs:[count] source:title*",
    "session/title-llm-request": """titleProvider:name messageSeqs:[count] route system:text
        messages:[message] maxTokens""",
    "step/end": _STEP,
    "step/start": _STEP,
    "subagent/descriptor": """mode=one-shot|continuable version provider:name label?:text
        agentProvider? agentModel? agentReasoningEffort? persona? toolFilter?""",
    "todo/write": "todos:[todo]",
    "tool-workflow/agent-end": "runId:name seq outcome",
    "tool-workflow/agent-start": "runId:name seq label childId phase?",
    "tool-workflow/run-end": "runId:name stopReason",
    "tool-workflow/run-start": "runId:name name:name",
    "tool/call": f"{_STEP} callId:name name:name arguments:text",
    "tool/ptc-dispatch": f"{_NESTED} isError content:[block*]",
    "tool/ptc-dispatch-start": _NESTED,
    "tool/result": f"{_STEP} message:message error?:error meta?",
    "turn/end": "turn:count reason:ending*",
    "turn/start": "turn:count",
    "user/message": "id:name role content:[block*] source:source*",
    "message": "id:name role content:[block*] source:source*",
    "usage": """inputTokens:count outputTokens:count totalTokens?:count cacheReadTokens?:count
        cacheWriteTokens?:count reasoningTokens?:count""",
    "error": "name:name code:name",
    "failure": "message:name code:name status? providerRetryAfterMs? requestId?",
    "todo": "content:text status=pending|in_progress|completed",
    "request": "config:config adapterDefaults? system?:text tools?:[tool]",
    "config": "provider:name model:name reasoningEffort?:name temperature? maxTokens? stop?",
    "tool": "name:name description:text parameters",
    "section": "name:name text:text",
    "image": "attachmentId:name mediaType bytes width height name? originalDimensions?",
    "block*text": "type text:text",
    "block*reasoning": "type text:text",
    "block*image": "type attachment:image",
    "block*file": "type attachment",
    "block*tool-call": "type id:name name:name arguments:text",
    "block*tool-result": "type toolCallId:name content:[block*] isError?",
    "ending*completed": "kind",
    "ending*interrupted": "kind",
    "ending*aborted": "kind reason",
    "ending*error": "kind error:failure",
    "title*user": "kind",
    "title*fallback": "kind",
    "title*provider": "kind provider:name model?",
    "source*user": "kind rpcId?:name clientTimeZone?:name",
    "source*model": "kind provider:name model:name replayState?",
    "source*tool": "kind callId:name",
    "source*plugin": """kind plugin:name form?=instructions|catalog|snapshot|notice|relay|recall
        sections?:[section] summary?:text compactionId? sourceCommandId?""",
    "source*agent-instructions": "kind form changes baseline? baselineIdentity?",
    "source*agent-message": _RELAY,
    "source*coordinator": _RELAY,
    "source*subagent-report": _RELAY,
    "source*subagent-settled": "kind form=notice summary:text senderSessionId:name",
    "source*team-message": "kind teamId messageId senderId senderName",
    "source*goal": "kind goalId revision round change?",
    "source*skill-invocation": "kind name form",
    "source*skill-catalog": "kind form entries update?",
    "source*session-reference": "kind form version references",
    "source*webhook": "kind provider source deliveryId ruleId form summary",
}
_CLOSED_CHOICES = ("block*", "source*", "title*")
_NEEDS_FORM = {"summary": "notice", "sections": "snapshot"}
_BUILT_IN = {"text": lambda value: isinstance(value, str), "name": is_name, "count": is_count}


def odd_field(event_type: str, data: Any, *, closed: bool = True) -> str | None:
    """The first field that is missing or invalid, or else (if `closed`) not expected."""
    return _odd(data, event_type, "data", closed) if event_type in _SHAPES else None


@cache
def _fields(shape: str) -> dict[str, tuple[bool, str]]:
    """By name: whether it is required, and its own shape."""
    fields = {}
    for field in _SHAPES[shape].split():
        name, _, inner = field.replace("=", ":=").partition(":")
        fields[name.rstrip("?")] = not name.endswith("?"), inner
    return fields


def _odd(value: Any, shape: str, name: str, closed: bool) -> str | None:
    if shape in _BUILT_IN:
        return None if _BUILT_IN[shape](value) else name
    if shape.startswith("="):
        return None if value in shape[1:].split("|") else name
    if shape.startswith("["):
        if not isinstance(value, list):
            return name
        return next(filter(None, (_odd(one, shape[1:-1], name, closed) for one in value)), None)
    if not isinstance(value, dict):
        return name
    if shape.endswith("*"):
        chosen = f"{shape}{value.get('type' if shape == 'block*' else 'kind')}"
        if chosen not in _SHAPES:
            return name if closed and shape in _CLOSED_CHOICES else None
        shape = chosen
    return _odd_member(value, shape, closed)


def _odd_member(value: dict[str, Any], shape: str, closed: bool) -> str | None:
    fields = _fields(shape)
    if closed and not value.keys() <= fields.keys():
        return min(value.keys() - fields.keys()) or '""'
    for name, (required, inner) in fields.items():
        if name not in value:
            if required:
                return name
        elif inner and (odd := _odd(value[name], inner, name, closed)):
            return odd
    if shape == "source*plugin":
        for name, form in _NEEDS_FORM.items():
            if (name in value) != (value.get("form") == form):
                return name
    return None
