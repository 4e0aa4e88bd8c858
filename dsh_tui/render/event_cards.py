"""Cards for single events: as stored, and as the model saw them."""

from collections.abc import Sequence

from ..core.language import tr, tr_count
from ..core.log import payloads as p
from ..core.log.model import CHUNK, Event, expand
from ..core.log.outcomes import ending_of
from ..core.log.speakers import is_compaction
from ..core.log.surface import Surface
from ..core.log.text import searchable_text, without_escapes
from ..core.log.tools import as_text, summarise_call
from ..core.log.versions import interpret
from ..core.transcript.session import Moment
from ..core.transcript.stream import streamed_blocks
from .attachment_parts import attachment_parts
from .call_cards import ending_fact
from .cards import Card, Part, StyledText, cell, gist, json_part, not_on_disk
from .message_cards import block_parts, message_of
from .units import amount, clock
from .values import fields_of, members_of

_SURFACE_STYLES = {"current": "good", "shadowed": "warn", "log-only": "faint"}
_GIST_BYTES = 400
_ROOMY = 100


def surface_badge(event: Event, now: Moment) -> StyledText:
    surface = now.surface_of(event)
    return surface_name(surface), _SURFACE_STYLES[surface]


def surface_name(surface: Surface) -> str:
    return {"current": tr("current"), "shadowed": tr("shadowed"), "log-only": tr("log-only")}[
        surface
    ]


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
    surface = now.surface_of(event)
    cells = [
        cell(str(event.seq), -len(str(now.events + len(now.closers))), "muted"),
        cell(clock(event.time, "%H:%M:%S"), 8, "faint"),
        cell(event.type, 26 if width >= _ROOMY else 19, "" if surface == "log-only" else "bold"),
        cell(surface_name(surface), 8, _SURFACE_STYLES[surface]),
        (gist(_event_gist(rows)), "muted"),
    ]
    return Card("row", cells=cells, facts=[not_on_disk()] if event.seq >= now.events else [])


def message_card(event: Event, now: Moment) -> Card:
    """A surface event, or a request header."""
    card = _header_card(event) if event.type == "request/header" else _message_card(event, now)
    card.shadowed = now.replaced_by(event.seq) is not None
    if event.seq >= now.events:
        card.facts.append(not_on_disk())
    size = sum(len(part.text) for part in card.parts)
    card.facts.append((tr("{amount} chars", amount=amount(size)), "faint"))
    return card


def _message_card(event: Event, now: Moment) -> Card:
    message, payload = message_of(event), interpret(event)
    text = message.text()
    card = Card("tool", style="muted")
    card.parts = [Part("text", text), *attachment_parts(message.content)]
    if now.replaced(event.seq):
        card.link = tr("what it replaced")
    if isinstance(payload, p.Reply):
        calls = (block for block in message.content if block.type == "tool-call")
        asked = (f"{call.name} {summarise_call(call.name, call.arguments)}" for call in calls)
        text = " · ".join(filter(None, (text, *asked)))
        card.label, card.style = tr("assistant"), "tool"
        card.parts = list(block_parts(message.content))
    elif isinstance(payload, p.ToolResult):
        card.label, card.parts[0] = tr("result"), Part("output", text)
        ending = ending_of(_tool_of(event, now), payload.output)
        if ending.outcome not in ("ok", "running"):
            card.facts.append(ending_fact(ending))
    elif isinstance(payload, p.Instruction):
        role = event.type.partition("/")[0]
        card.label = {"system": tr("system"), "developer": tr("developer")}.get(role, role)
    elif message.is_prompt:
        card.label, card.style = tr("user"), "user"
    elif is_compaction(message):
        card.label, card.style = tr("summary"), "accent"
    else:
        card.label = tr("injected")
        card.facts.append((message.source.kind, "faint"))
    ink = "muted" if card.style == "muted" else ""
    card.cells = [cell(card.label, 9, card.style), (gist(without_escapes(text[:1000])), ink)]
    card.label = ""
    return card


def _tool_of(result: Event, now: Moment) -> str:
    """A result cites the event that started its call."""
    for seq in (result.source_event_seqs or ())[:1]:
        if (cited := now.event(seq)) and isinstance(call := interpret(cited), p.ToolCall):
            return call.name
    return ""


def _header_card(event: Event) -> Card:
    header = fields_of(fields_of(event.data).get("header"))
    tools = [fields_of(tool) for tool in members_of(header.get("tools"))]
    system = as_text(header.get("system"))
    words = [as_text(fields_of(header.get("config")).get("model"))]
    words.append(tr_count("{count:,} tool", "{count:,} tools", len(tools)))
    words.append(tr("system prompt") if system else "")
    listing = (f"{as_text(one.get('name'))}: {as_text(one.get('description'))}" for one in tools)
    parts = [Part("text", system), Part("text", "\n\n".join(listing), style="muted")]
    cells = [cell(tr("request"), 9, "muted"), (" · ".join(filter(None, words)), "")]
    return Card("tool", cells=cells, parts=parts)
