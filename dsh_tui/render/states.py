"""How a session's condition is marked and worded, wherever it is shown."""

from typing import Literal

from msgspec import Struct

from ..core.catalog.condition import Condition, condition_words
from ..core.catalog.condition import condition_of as condition_of
from ..core.catalog.summary import SessionInfo
from ..core.language import tr, tr_as
from ..core.log.progress import Doing

Ink = Literal["good", "warn", "bad", "accent", "muted"]

_MARKS: dict[Condition, tuple[str, Ink]] = {
    "needs-approval": ("◆", "accent"),
    "needs-answer": ("◆", "accent"),
    "corrupt": ("✗", "bad"),
    "unsupported": ("✗", "bad"),
    "refused": ("✗", "bad"),
    "torn": ("▲", "warn"),
    "interrupted": ("▲", "warn"),
    "garbled": ("▲", "warn"),
    "failed": ("!", "bad"),
    "running": ("●", "good"),
    "idle": ("○", "muted"),
    "empty": (" ", "muted"),
    "ok": ("✓", "good"),
}
THEME_COLOURS: dict[Ink, str] = {
    "good": "$text-success",
    "warn": "$text-warning",
    "bad": "$text-error",
    "accent": "$text-accent",
    "muted": "$foreground-muted",
}
"""Each ink as a variable of the app's themes."""


class StateMark(Struct, frozen=True):
    symbol: str
    ink: Ink
    words: str

    def __str__(self) -> str:
        return f"{self.symbol} {self.words}".lstrip()


def mark_of(condition: Condition) -> StateMark:
    return StateMark(*_MARKS[condition], condition_words()[condition])


def detail_of(info: SessionInfo) -> str:
    """What it is doing or waiting for, or why it failed. Log text: make it safe to show it."""
    summary, condition = info.summary, condition_of(info)
    if summary is None:
        return ""
    if condition == "failed":
        return summary.failure or _ending_words(summary.last_turn)
    doing = summary.doing
    if doing and condition in ("running", "needs-approval", "needs-answer"):
        return _doing_words(doing)
    if doing and condition == "interrupted" and not info.certain:
        # Without a lock to look at, a long wait cannot be told from a crash.
        if doing.kind == "approval":
            return tr("or waiting for approval")
        if doing.kind == "question":
            return tr("or waiting for an answer")
    return ""


def _ending_words(kind: str | None) -> str:
    if kind == "max-tokens":
        return tr("the reply reached the output limit")
    return tr("the prompt was blocked") if kind == "blocked" else ""


def _doing_words(doing: Doing) -> str:
    match doing.kind:
        case "thinking":
            return tr_as("what the model is doing now", "thinking")
        case "compaction":
            return tr("compacting the context")
        case "retry":
            return tr("retrying: {why}", why=doing.summary) if doing.summary else tr("retrying")
        case "question":
            return doing.summary
    return f"{doing.tool} {doing.summary}".strip()
