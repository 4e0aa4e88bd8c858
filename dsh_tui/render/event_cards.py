"""Cards for single events: as stored, and as the model saw them."""

from collections.abc import Sequence

from ..core.log import payloads as p
from ..core.log.model import CHUNK, Event, expand
from ..core.log.text import searchable_text, without_escapes
from ..core.log.versions import interpret
from ..core.transcript.calls import as_text, result_of, summarise_call
from ..core.transcript.session import Moment
from ..core.transcript.stream import streamed_blocks
from .call_cards import attachment_parts
from .cards import NOT_ON_DISK, Card, Part, Span, cell, gist, json_part
from .describe import block_parts, message_of
from .notes import fields_of
from .units import amount, clock, counted

_SURFACE_STYLES = {"current": "good", "shadowed": "warn", "log-only": "faint"}
_GIST_BYTES = 400
_ROOMY = 100


def surface_badge(event: Event, now: Moment) -> Span:
    surface = now.surface_of(event)
    return surface, _SURFACE_STYLES[surface]


def stored_json(rows: Sequence[Event]) -> Part:
    stored = [event.to_dict() for event in expand(rows)]
    return json_part(stored[0] if len(stored) == 1 else stored)


def _event_gist(rows: Sequence[Event]) -> str:
    if rows[0].type == CHUNK:
        words = " ".join(block.text or block.name for block in streamed_blocks(rows[:40]))
        return f"×{rows[-1].end - rows[0].seq}  {words}"
    payload = interpret(rows[0])
    if isinstance(payload, p.Instruction):
        return payload.message.text()
    stored = bytes(memoryview(rows[0].raw)[:_GIST_BYTES])
    return searchable_text(payload) or stored.decode(errors="ignore")


def event_row(rows: Sequence[Event], now: Moment, width: int) -> Card:
    """One event, or a run of chunks."""
    event = rows[0]
    surface, style = surface_badge(event, now)
    cells = [
        cell(str(event.seq), -len(str(now.events + len(now.closers))), "muted"),
        cell(clock(event.time, "%H:%M:%S"), 8, "faint"),
        cell(event.type, 26 if width >= _ROOMY else 19, "" if surface == "log-only" else "bold"),
        cell(surface, 8, style),
        (gist(_event_gist(rows)), "muted"),
    ]
    return Card("row", cells=cells, facts=[NOT_ON_DISK] * (event.seq >= now.events))


def message_card(event: Event, now: Moment) -> Card:
    """A surface event, or a request header."""
    card = _header_card(event) if event.type == "request/header" else _message_card(event, now)
    card.shadowed = now.replaced_by(event.seq) is not None
    card.facts += [NOT_ON_DISK] * (event.seq >= now.events)
    size = sum(len(part.text) for part in card.parts)
    card.facts.append((f"{amount(size)} chars", "faint"))
    return card


def _message_card(event: Event, now: Moment) -> Card:
    message, payload = message_of(event), interpret(event)
    text = message.text()
    card = Card("tool", style="muted")
    card.parts = [Part("text", text), *attachment_parts(message.content)]
    if now.replaced(event.seq):
        card.link = "what it replaced"
    if isinstance(payload, p.Reply):
        calls = (block for block in message.content if block.type == "tool-call")
        text = " · ".join(
            [text] * bool(text)
            + [f"{call.name} {summarise_call(call.name, call.arguments)}" for call in calls]
        )
        card.label, card.style, card.parts = "assistant", "tool", [*block_parts(message.content)]
    elif isinstance(payload, p.ToolResult):
        card.label, card.parts[0] = "result", Part("output", text)
        if failure := result_of(payload).failure:
            card.facts.append((f"✗ {failure}", "bad"))
    elif isinstance(payload, p.Instruction):
        card.label = event.type.partition("/")[0]
    elif message.is_prompt:
        card.label, card.style = "user", "user"
    elif card.link:
        card.label, card.style = "summary", "accent"
    else:
        card.label = "injected"
        card.facts.append((message.source.kind, "faint"))
    ink = "muted" if card.style == "muted" else ""
    card.cells = [cell(card.label, 9, card.style), (gist(without_escapes(text[:1000])), ink)]
    card.label = ""
    return card


def _header_card(event: Event) -> Card:
    header = fields_of(fields_of(event.data).get("header"))
    tools = [*map(fields_of, header["tools"])] if isinstance(header.get("tools"), list) else []
    system = as_text(header.get("system"))
    words = [as_text(fields_of(header.get("config")).get("model")), counted(len(tools), "tool")]
    words += ["system prompt"] * bool(system)
    listing = (f"{as_text(one.get('name'))}: {as_text(one.get('description'))}" for one in tools)
    parts = [Part("text", system), Part("text", "\n\n".join(listing), style="muted")]
    cells = [cell("request", 9, "muted"), (" · ".join(filter(None, words)), "")]
    return Card("tool", cells=cells, parts=parts)
