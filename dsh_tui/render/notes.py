"""Cards for the events that are neither messages nor tool calls."""

from typing import Any

from ..core.language import listed, tr, tr_count
from ..core.log import payloads as p
from ..core.log.model import Event, Json
from ..core.log.outcomes import RUNNING, UNKNOWN, Ending, stop_ending
from ..core.log.tools import summarise_call
from ..core.log.versions import current_type, interpret
from ..core.transcript.items import Item
from .call_cards import approval, ending_fact, todos_part
from .cards import Card, Part, gist
from .units import duration
from .values import fields_of, members_of, outline, words_of


def ending_card(event: Event) -> Card:
    end = interpret(event)
    reason = end.reason if isinstance(end, p.TurnEnd) else p.EndReason()
    endings = {
        "aborted": (tr("cancelled"), "warn"),
        "blocked": (tr("the input was refused"), "warn"),
        "error": (tr("error"), "bad"),
        "forked": (tr("forked in mid-turn"), "muted"),
        "interrupted": (tr("interrupted by a crash"), "bad"),
        "max-tokens": (tr("stopped at the output limit"), "warn"),
    }
    words, style = endings.get(reason.kind, (tr("ended"), "warn"))
    card = Card("aside", f"■ {words}", style=style)
    if reason.error:
        card.summary = gist(reason.error.message)
        card.parts.append(Part("text", reason.error.message))
        card.facts.append((reason.error.code, "muted"))
    else:
        cause = words_of(reason.reason, "kind", "reason")
        causes = {"user": tr("by you"), "parent": tr("by the parent agent"), "legacy": "", "": ""}
        causes["disposed"] = tr("as the harness closed")
        card.summary = causes.get(cause, tr("by {cause}", cause=cause))
        if reason.kind not in words:  # the harness's own term, which a search finds
            card.facts.append((reason.kind, "faint"))
    return card


def note_card(item: Item, running: bool) -> Card:
    """A line of words, which unfolds to all the fields. `running` is the session's state."""
    event, outcome = item.events[0], item.events[-1] if len(item.events) > 1 else None
    data = event.data
    details = "\n".join(outline(one.data) for one in item.events)
    card = Card("aside", event.type, parts=[Part("text", details, style="muted")])
    match current_type(event.type), data:
        case "session/end-seed", _:
            return Card("aside", tr("resumed"))
        case "todo/write", {"todos": list(todos)}:
            summary = summarise_call("todo_write", data)
            return Card("tool", tr("to-do list"), summary, [todos_part(todos)])
        case "llm/retry", {"retry": int()}:
            _retry(card, data)
        case "command/run", {"name": str(name)}:
            done = fields_of(outcome.data) if outcome else {}
            card.label, card.style = f"/{name}", "user"
            texts = [text for text in (words_of(data, "args"), words_of(done, "text")) if text]
            card.summary, card.parts = gist(" → ".join(texts)), [Part("text", "\n".join(texts))]
            if done.get("kind") == "error":
                card.facts.append(ending_fact(Ending("failed")))
        case "approval/asked", _:
            card.label, (card.summary, fact) = tr("approval"), approval(event, outcome)
            card.facts.append(fact)
        case "compaction/end", _:
            card.label, card.style = f"✗ {tr('compaction failed')}", "bad"
            card.summary = words_of(data, "error")
        case "tool-workflow/agent-start" | "tool-workflow/run-start" as event_type, _:
            card.nested = is_agent = event_type.endswith("agent-start")
            card.label = tr("agent") if is_agent else tr("workflow")
            names = (words_of(data, "phase"), words_of(data, "label", "name"))
            card.summary = ": ".join(filter(None, names))
            reason = words_of(outcome.data, "outcome", "stopReason") if outcome else None
            ending = (RUNNING if running else UNKNOWN) if reason is None else stop_ending(reason)
            card.facts.append(ending_fact(ending))
        case event_type, _:
            label, summary, state = _words(event_type, fields_of(item.events[-1].data))
            card.label, card.summary = label or event.type, gist(summary or details)
            card.facts.append((state, "bad" if state == "failed" else "muted"))
    return card


def _retry(card: Card, data: Json) -> None:
    number, limit, failure = data["retry"], words_of(data, "maxRetries"), data.get("failure")
    words = tr("retry {number}", number=number)
    if limit:
        words = tr("retry {number} of {limit}", number=number, limit=limit)
    card.label, card.style, card.summary = f"↻ {words}", "warn", words_of(failure, "message")
    card.facts.append((words_of(failure, "status", "code"), "muted"))
    if isinstance(delay := data.get("delayMs"), int | float) and delay < 2**53:
        card.facts.append((tr("after {time}", time=duration(max(delay, 0))), "muted"))


def _words(event_type: str, data: Json) -> tuple[str, str, str]:
    """A label, a summary, and the state of the thing that the event is about."""
    match event_type:
        case "hook/result":
            return tr("hook"), words_of(data, "point", "stderrSummary"), words_of(data, "decision")
        case "goal/change":
            return tr("goal"), words_of(data.get("goal"), "objective"), words_of(data, "operation")
        case "schedule/change":
            return tr("schedule"), _first_text(data), words_of(data, "operation")
        case "subagent/catalog":
            return tr("subagent"), words_of(data, "label") or words_of(data, "name", "childId"), ""
        case "team/member":
            member = data.get("member")
            summary = " · ".join(filter(None, (words_of(member, "name"), _first_text(member))))
            return tr("teammate"), summary, words_of(member, "phase")
        case "team/task":
            task = data.get("task")
            return tr("team task"), words_of(task, "subject"), words_of(task, "ownerName", "status")
        case "team/message/queued":
            return (
                tr("team message"),
                _first_text(data),
                words_of(data.get("message"), "senderName"),
            )
        case "deliverables/presented":
            paths = (words_of(file, "path") for file in members_of(data.get("files")))
            return tr("presented"), listed(paths), ""
        case "feedback/record" | "feedback/message-put":
            return (
                tr("your feedback"),
                _first_text(data),
                words_of(data.get("item", data), "rating"),
            )
        case "feedback/message-delete":
            return tr("your feedback"), tr("withdrawn"), ""
        case "action-cards/decision":
            return tr("action card"), words_of(data, "action", "cardId"), words_of(data, "phase")
        case "image/offload":
            targets = map(fields_of, members_of(data.get("targets")))
            count = sum(len(members_of(target.get("imageIndexes"))) for target in targets)

            words = tr_count(
                "{count:,} image is no longer sent to the model",
                "{count:,} images are no longer sent to the model",
                count,
            )
            return tr("images"), words, ""
        case "approval/decided":
            return tr("approval"), words_of(data, "outcome"), ""
        case "command/done":
            return tr("command"), words_of(data, "text"), words_of(data, "kind")
        case "tool-workflow/agent-end" | "tool-workflow/run-end":
            return tr("workflow"), words_of(data, "outcome", "stopReason"), ""
    return "", "", ""


def _first_text(value: Any, depth_left: int = 4) -> str:
    """The first text for people in a payload whose shape differs between releases."""
    if text := words_of(value, "title", "text", "note", "prompt", "description"):
        return text
    inner = value.values() if isinstance(value, dict) else members_of(value)
    return next(filter(None, (_first_text(one, depth_left - 1) for one in inner if depth_left)), "")
