"""The one thing most worth knowing about a session, from its state, activity and last turn."""

from functools import cache
from typing import Literal, get_args

from ..language import current_language, tr
from .summary import SessionInfo

Condition = Literal[
    "needs-approval",
    "needs-answer",
    "corrupt",
    "unsupported",
    "refused",
    "torn",
    "interrupted",
    "garbled",
    "failed",
    "running",
    "idle",
    "empty",
    "ok",
]
"""Every `SessionState` is one of them."""
CONDITIONS: tuple[Condition, ...] = get_args(Condition)
"""The most urgent first."""


def condition_of(info: SessionInfo) -> Condition:
    activity = info.activity
    if activity == "needs-approval" or activity == "needs-answer":
        return activity
    if info.refused and info.state in ("ok", "interrupted"):
        return "refused"
    if info.state != "ok":
        return info.state
    if info.summary and info.summary.garbled:
        return "garbled"
    if info.has_failed:
        return "failed"
    if info.is_empty:
        return "empty"
    return "idle" if info.idle else "ok"


def conditions_of(info: SessionInfo) -> set[str]:
    """All that is true of it, for filters: a session that needs approval is also `running`."""
    holds = {
        "refused": info.refused,
        "garbled": info.summary and info.summary.garbled,
        "failed": info.has_failed,
        "empty": info.is_empty,
    }
    return {info.state, info.activity or info.state, *(name for name in holds if holds[name])}


def condition_words() -> dict[str, str]:
    """What people call each condition."""
    return _words_in(current_language())


@cache  # a list asks once for each session
def _words_in(language: str) -> dict[str, str]:
    return {
        "needs-approval": tr("needs approval"),
        "needs-answer": tr("needs an answer"),
        "corrupt": tr("corrupt"),
        "unsupported": tr("unsupported"),
        "refused": tr("refused"),
        "torn": tr("torn"),
        "interrupted": tr("interrupted"),
        "garbled": tr("garbled"),
        "failed": tr("failed"),
        "running": tr("running"),
        "idle": tr("idle"),
        "empty": tr("empty"),
        "ok": tr("ok"),
    }
