"""The event types that the harness defines, by format version."""

from functools import cache

_ALWAYS = """
    agent-preset/selected agent/inbox/spliced approval/asked approval/decided approval/policy
    assistant/message command/run command/done compaction/start compaction/summary compaction/end
    compaction/prune feedback/record goal/change hook/invoked hook/result llm/retry
    llm/retry-started permission/preset plan/mode request/header request/context sandbox/mode
    schedule/change session/end-seed session/title session/title-llm-request step/start step/end
    subagent/descriptor todo/write tool-workflow/run-start tool-workflow/run-end
    tool-workflow/agent-start tool-workflow/agent-end tool/call tool/result turn/start turn/end
    user/message web/deepseek-search-llm-request
"""
_CODE_DISPATCH = "tool/code-dispatch tool/code-dispatch-start"
_ADDED = {
    0: """team/member team/task team/message/queued team/message/delivered model/selection
        session-log-deepseek/delivery-accepted subagent/model-selection-policy""",
    2: "assistant/attempt feedback/message-put feedback/message-delete",
    3: """system/message subagent/catalog deliverables/presented tool/ptc-dispatch
        tool/ptc-dispatch-start image/offload workspace/changes""",
    4: "developer/message job/registered job/settled working-directory/change",
}
_REMOVED = {2: "assistant/chunk", 3: _CODE_DISPATCH}

SCHEMA_15_TYPES = frozenset(f"{_ALWAYS} assistant/chunk {_CODE_DISPATCH}".split())
"""What 0.1.0-rc.7, the release that writes SQLite schema 15, knows."""


@cache
def known_types(version: int) -> frozenset[str]:
    """What the last release to write `version` knows."""

    def up_to(changes: dict[int, str]) -> set[str]:
        return {name for since in changes if since <= version for name in changes[since].split()}

    return (SCHEMA_15_TYPES | up_to(_ADDED)) - up_to(_REMOVED)
