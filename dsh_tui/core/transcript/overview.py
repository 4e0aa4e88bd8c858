"""Totals for a session: where its tokens and time went, and what it changed."""

from collections import defaultdict
from collections.abc import Generator

from msgspec import Struct, field

from .calls import arguments_of
from .changes import EDITING_TOOLS, change_of
from .items import Call, Turn
from .session import Moment

_ITEMS_PER_SLICE = 500


class ToolUse(Struct):
    calls: int = 0
    failures: int = 0
    elapsed_ms: int = 0
    seq: int = 0
    """Its first failure or, if it never failed, its first call."""


class FileChanges(Struct):
    added: int = 0
    removed: int = 0
    edits: int = 0
    seq: int = 0
    """Its last edit."""


class Overview(Struct):
    turns: list[Turn] = field(default_factory=list)
    tools: dict[str, ToolUse] = field(default_factory=lambda: defaultdict(ToolUse))
    files: dict[str, FileChanges] = field(default_factory=lambda: defaultdict(FileChanges))
    tool_ms: int = 0
    """While at least one tool ran: calls that overlap count once."""
    context_sizes: list[int] = field(default_factory=list)
    """Prompt tokens, for each request that reported them."""
    compactions: list[int] = field(default_factory=list)
    """For each, the index in `context_sizes` of the request after it."""


def overview_of(now: Moment) -> Generator[None, None, Overview]:
    """Works in short slices."""
    overview = Overview()
    sizes = {request.seq: request.prompt_tokens for request in now.requests}
    busy_until = 0
    for count, item in enumerate(now.timeline, 1):
        if size := sizes.pop(item.seq, 0):
            overview.context_sizes.append(size)
        if isinstance(item, Turn):
            overview.turns.append(item)
            busy_until = 0
        elif isinstance(item, Call):
            _count(overview, item)
            if item.started and item.result and not item.nested:
                overview.tool_ms += max(0, item.result.time - max(item.started.time, busy_until))
                busy_until = max(busy_until, item.result.time)
        elif item.kind == "replacement" and item.of_type("user/message"):
            overview.compactions.append(len(overview.context_sizes))
        if not count % _ITEMS_PER_SLICE:
            yield
    return overview


def _count(overview: Overview, call: Call) -> None:
    use = overview.tools[call.name]
    if not use.calls or (call.failed and not use.failures):
        use.seq = call.events[-1].seq
    use.calls += 1
    use.failures += call.failed
    use.elapsed_ms += call.elapsed_ms or 0
    if call.name not in EDITING_TOOLS or not call.result or call.failed:
        return
    if change := change_of(call.name, arguments_of(call), call.result):
        file = overview.files[change.path]
        file.added += change.count("+")
        file.removed += change.count("-")
        file.edits += 1
        file.seq = call.result.seq
