"""Cards for the events that are neither speech nor tool calls."""

from typing import Any

from ..core.log import payloads as p
from ..core.log.model import Event, Json
from ..core.log.versions import current_type, interpret
from ..core.transcript.calls import as_text
from ..core.transcript.items import Item
from .cards import Card, Part, Span, gist, json_part
from .units import duration

_ENDINGS = {
    "aborted": ("cancelled", "warn"),
    "blocked": ("the input was refused", "warn"),
    "error": ("error", "bad"),
    "forked": ("forked in mid-turn", "muted"),
    "interrupted": ("interrupted by a crash", "bad"),
    "max-tokens": ("stopped at the output limit", "warn"),
}
_SETTING_NAMES = {
    "agent-preset/selected": "agent",
    "approval/policy": "approval",
    "model/selection": "model",
    "permission/preset": "permissions",
    "plan/mode": "plan mode",
    "sandbox/mode": "sandbox",
    "working-directory/change": "directory",
}


def fields_of(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _words(data: Any, *keys: str) -> str:
    return " ".join(filter(None, (as_text(fields_of(data).get(key)).strip() for key in keys)))


def approval(asked: Event, decided: Event | None) -> tuple[str, Span]:
    """What was asked, and the answer."""
    outcome = _words(decided.data, "outcome") if decided else "unanswered"
    fact = ("approved", "good") if outcome == "allowed-once" else (f"approval {outcome}", "warn")
    return _words(asked.data, "reason") or _words(asked.data, "toolName"), fact


def ending_card(event: Event) -> Card:
    end = interpret(event)
    reason = end.reason if isinstance(end, p.TurnEnd) else p.EndReason()
    words, style = _ENDINGS.get(reason.kind, ("ended", "warn"))
    card = Card("aside", f"■ {words}", style=style)
    if reason.error:
        card.summary = gist(reason.error.message)
        card.parts.append(Part("text", reason.error.message))
        card.facts.append((reason.error.code, "muted"))
    else:
        cause = _words(reason.reason, "kind", "reason")
        card.summary = f"by {cause}" if cause else ""
        card.facts += [(reason.kind, "muted")] * (reason.kind not in words)
    return card


def settings_card(item: Item) -> Card:
    settings = {}
    for event in item.events:
        values = list(fields_of(event.data).values())[: 2 if event.type == "model/selection" else 1]
        words = ("on" if one is True else "off" if one is False else as_text(one) for one in values)
        settings[_SETTING_NAMES[event.type]] = " ".join(words)
    summary = " · ".join(f"{name} {value}" for name, value in settings.items())
    return Card("aside", "settings", summary, [Part("text", summary.replace(" · ", "\n"))])


def note_card(item: Item) -> Card:
    event, outcome = item.events[0], item.events[1] if len(item.events) > 1 else None
    data = event.data
    card = Card("aside", event.type, gist(as_text(data)), [json_part(data)])
    match current_type(event.type), data:
        case "llm/retry", {"retry": int(retry), "failure": failure}:
            limit = _words(data, "maxRetries")
            card.label, card.style = f"↻ retry {retry}" + (limit and f" of {limit}"), "warn"
            card.summary = _words(failure, "message")
            card.facts.append((_words(failure, "status", "code"), "muted"))
            if isinstance(delay := data.get("delayMs"), (int, float)) and delay < 2**53:
                card.facts.append((f"after {duration(max(delay, 0))}", "muted"))
        case "command/run", {"name": str(name)}:
            done = fields_of(outcome.data) if outcome else {}
            card.label, card.style = f"/{name}", "user"
            texts = [text for text in (_words(data, "args"), _words(done, "text")) if text]
            card.summary, card.parts = gist(" → ".join(texts)), [Part("text", "\n".join(texts))]
            card.facts += [("✗ error", "bad")] * (done.get("kind") == "error")
        case "approval/asked", _:
            card.label, (card.summary, fact) = "approval", approval(event, outcome)
            card.facts.append(fact)
        case "hook/result", _:
            card.label, card.summary = "hook", _words(data, "point", "decision", "stderrSummary")
        case "compaction/end", _:
            card.label, card.style = "✗ compaction failed", "bad"
            card.summary = _words(data, "error")
        case "session/end-seed", _:
            return Card("aside", "resumed")
        case "goal/change", dict():
            card.label = f"goal {_words(data, 'operation')}"
            card.summary = _words(data.get("goal"), "objective")
        case "subagent/catalog", _:
            card.label, card.summary = "subagent", _words(data, "label") or _words(data, "childId")
        case "deliverables/presented", {"files": list(files)}:
            card.label = "presented"
            card.summary = ", ".join(_words(file, "path") for file in files)
    return card
