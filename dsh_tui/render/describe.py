"""The card of each item of a conversation."""

from collections.abc import Iterator

from ..core.log import payloads as p
from ..core.log.model import Event
from ..core.log.versions import interpret
from ..core.transcript.calls import parse_arguments, result_of, summarise_call
from ..core.transcript.items import Call, Closer, Item, QueuedPrompt, Turn
from ..core.transcript.lineage import names_a_session
from ..core.transcript.session import Moment
from ..core.transcript.stream import streamed_blocks
from .call_cards import argument_parts, attachment_parts, call_card, todos_part
from .cards import NOT_ON_DISK, Card, Part, Span, gist, json_part
from .notes import ending_card, fields_of, note_card, settings_card
from .units import amount, clock, counted, duration

_PROMPT_ROWS = 16
_SUMMARY_ROWS = 6


def describe(item: Item, now: Moment) -> Card:
    card = _card(item, now)
    card.shadowed = now.replacement_of(item) is not None
    if names_a_session(item):
        card.link = "subagent"
    return card


def _card(item: Item, now: Moment) -> Card:
    if isinstance(item, Call):
        return call_card(item, now.running and item in now.open_calls.values())
    if isinstance(item, Turn):
        return _turn(item, now)
    if isinstance(item, Closer):
        return _closer(item)
    if isinstance(item, QueuedPrompt):
        fact = ("queued", "accent") if now.running else ("queued, never delivered", "warn")
        return _prompt(item.message, item.seq, now, [fact])
    match item.kind:
        case "prompt":
            return _prompt(message_of(item.events[0]), item.seq, now, [])
        case "reply":
            return _reply(item.events[0])
        case "reasoning":
            text = message_of(item.events[0]).text("reasoning")
            return Card("aside", "thinking", gist(text), [Part("text", text, style="thought")])
        case "context":
            return _context(item.events[0])
        case "replacement":
            return _replacement(item.events[0], now)
        case "attempt" | "stream":
            return _unsettled(item, now)
        case "ending":
            return ending_card(item.events[0])
        case "settings":
            return settings_card(item)
        case "damage":
            return _damage(now)
    match item.events[0].type, fields_of(item.events[0].data):
        case "todo/write", {"todos": list(todos)} as data:
            return Card("tool", "todos", summarise_call("", data), [todos_part(todos)])
        case "session/end-seed", _ if 0 < item.seq == now.inherited:
            return Card("rule", "Everything above was inherited", link="parent")
    return note_card(item)


def message_of(event: Event) -> p.Message:
    payload = interpret(event)
    return payload if isinstance(payload, p.Message) else getattr(payload, "message", p.Message())


def _turn(turn: Turn, now: Moment) -> Card:
    elapsed = duration(turn.elapsed_ms) if turn.elapsed_ms else ""
    in_progress = now.running and turn is now.turns[-1]
    facts = [clock(turn.events[0].time), "running" if in_progress else elapsed]
    if tokens := turn.usage.total.total_tokens:
        facts.append(f"{amount(tokens)} tok")
    facts += ["inherited"] * (turn.seq < now.inherited)
    return Card(
        "rule", f"Turn {turn.number}", facts=[(one, "muted") for one in facts], style="bold"
    )


def _prompt(message: p.Message, seq: int, now: Moment, facts: list[Span]) -> Card:
    parts = [Part("text", message.text(), _PROMPT_ROWS), *attachment_parts(message.content)]
    # A subagent's prompts come from the agent that started it.
    is_task = now.header and now.header.origin and seq >= now.inherited
    return Card("user", "Task" if is_task else "You", parts=parts, facts=facts)


def _reply(event: Event) -> Card:
    reply = interpret(event)
    assert isinstance(reply, p.Reply)
    parts = [Part("markdown", reply.message.text()), *attachment_parts(reply.message.content)]
    return Card("assistant", parts=parts, facts=[("cut short", "warn")] * reply.interrupted)


def _context(event: Event) -> Card:
    message = message_of(event)
    source, text = message.source, message.text()
    parts = [
        *([Part("text", text, style="muted")] if text else ()),
        *attachment_parts(message.content),
    ]
    if event.type == "system/message":
        return Card("aside", "system prompt", gist(text), parts)
    summary = source.summary or gist(text) or ", ".join(one.tool_name for one in message.content)
    return Card("aside", "context", summary, parts, [(source.kind, "faint")])


def _replacement(event: Event, now: Moment) -> Card:
    text, hidden = message_of(event).text(), now.replaced(event.seq)
    if event.type == "tool/result":
        summary = f"the model now sees a shorter copy of result {hidden[0]}"
        return Card("aside", "pruned", summary, [Part("output", text)], link="original")
    if event.type == "system/message":
        parts = [Part("text", text, style="muted")]
        return Card("aside", "new system prompt", gist(text), parts, link="previous")
    label = f"Compacted: {counted(len(hidden), 'message')} replaced by this summary"
    # The harness wraps the summary in a notice to the model.
    notice, tag, summary = text.rpartition("<compacted-summary>")
    summary = summary.removesuffix("</compacted-summary>") if tag else summary
    parts = [Part("text", notice, style="faint"), Part("markdown", summary, _SUMMARY_ROWS)]
    return Card("rule", label, parts=parts, style="accent", link="what it hid")


def block_parts(blocks: list[p.Block]) -> Iterator[Part]:
    """Everything in a message, in its order."""
    for block in blocks:
        if block.type == "text":
            yield Part("markdown", block.text)
        elif block.type == "reasoning":
            yield Part("text", block.text, style="thought")
        elif block.type == "tool-call":
            yield Part("text", block.name, style="tool")
            yield from argument_parts(block.name, parse_arguments(block.arguments))
        else:
            yield from attachment_parts([block])


def _unsettled(item: Item, now: Moment) -> Card:
    parts = list(block_parts(streamed_blocks(item.events)))
    if item.kind == "attempt":
        return Card("aside", "unfinished reply", gist(parts[-1].text), parts)
    fact = ("● streaming", "good") if now.running else ("cut off while it streamed", "warn")
    return Card("assistant", parts=parts, facts=[fact])


def _closer(closer: Closer) -> Card:
    event = closer.events[0]
    card = Card("aside", f"+ {event.type}", "a resume would close the step", style="warn")
    card.parts, card.facts = [json_part(event.to_dict())], [NOT_ON_DISK]
    if event.type == "turn/end":
        card.summary = "a resume would close the turn as interrupted"
    elif event.type == "tool/result":
        name = closer.call.name if closer.call else "tool"
        card.summary = f"a resume would answer {name}: {result_of(interpret(event)).failure}"
    return card


def _damage(now: Moment) -> Card:
    findings = now.findings
    text = findings.damage.detail if findings.damage else ""
    if stranded := sum(row.end - row.seq for row in findings.stranded):
        text += f"\nStranded beyond it: {counted(stranded, 'event')}."
    text += "\nThe recovery inspector says what can be saved."
    label = f"▲ The log is {findings.verdict}: reading stops at seq {now.events}"
    return Card("rule", label, parts=[Part("text", text, _SUMMARY_ROWS)], style="bad")
