"""The card of each item of a conversation."""

from ..core.language import tr, tr_count, translated
from ..core.log.speakers import may_be_a_task
from ..core.transcript.items import AgentReport, Call, Closer, Item, Prompt, QueuedPrompt, Turn
from ..core.transcript.lineage import names_a_session
from ..core.transcript.session import Moment
from ..core.transcript.stream import streamed_blocks
from .attachment_parts import with_locations
from .call_cards import call_card
from .cards import Card, Part, gist, json_part, not_on_disk
from .context_card import context_card
from .message_cards import (
    block_parts,
    message_of,
    notice_card,
    prompt_card,
    reasoning_card,
    replacement_card,
    reply_card,
    report_card,
)
from .notes import ending_card, note_card
from .units import amount, clock, duration

_EXPLANATION_ROWS = 6


def describe(item: Item, now: Moment) -> Card:
    card = _card(item, now)
    card.shadowed = now.replacement_of(item) is not None
    card.parts = list(with_locations(card.parts, now.info.entry))
    if names_a_session(item):
        card.link, card.leads_to = tr("subagent"), "agent"
    if item.stranded and item.events:
        card.stranded = True
        card.facts.append((tr("stranded"), "warn"))
    return card


def _card(item: Item, now: Moment) -> Card:
    match item:
        case Call():
            return call_card(item, project=now.info.cwd)
        case Item(kind="reply"):
            return reply_card(item.events[0])
        case Item(kind="reasoning"):
            return reasoning_card(item.events[0])
        case Turn():
            return _turn(item, now)
        case Prompt(events=[event]):
            return prompt_card(message_of(event), event, item.is_task and item.seq >= now.inherited)
        case AgentReport():
            return report_card(item)
        case QueuedPrompt():
            return _queued(item, now)
        case Closer():
            return _closer(item)
    match item.kind:
        case "context":
            return context_card(item)
        case "notice":
            return notice_card(item.events[0])
        case "replacement":
            return replacement_card(item.events[0], len(now.replaced(item.seq)))
        case "attempt" | "stream":
            return _unfinished_reply(item, now)
        case "ending":
            return ending_card(item.events[0])
        case "fork":
            return _fork(item, now)
        case "damage":
            return _damage(now)
        case "stranded":
            return _stranded_heading(now)
    return note_card(item, _is_in_running_turn(item, now))


def _is_in_running_turn(item: Item, now: Moment) -> bool:
    return now.running and bool(now.turns) and now.turns[-1].seq <= item.seq and not item.stranded


def _turn(turn: Turn, now: Moment) -> Card:
    facts = [clock(turn.events[0].time)]
    if _is_in_running_turn(turn, now):
        facts.append(tr("running"))
    elif turn.elapsed_ms:
        facts.append(duration(turn.elapsed_ms))
    if tokens := turn.usage.total_tokens:
        facts.append(tr("{amount} tok", amount=amount(tokens)))
    if turn.seq < now.inherited:
        facts.append(tr("inherited"))
    label = tr("Turn {number}", number=turn.number)
    return Card("rule", label, facts=[(fact, "muted") for fact in facts], style="bold")


def _queued(item: QueuedPrompt, now: Moment) -> Card:
    event = item.events[0]
    is_task = item.seq >= now.inherited and may_be_a_task(item.message, event, now.header)
    card = prompt_card(item.message, event, is_task)
    state = (tr("queued"), "accent") if now.running else (tr("queued, never delivered"), "warn")
    card.facts.append(state)
    return card


def _fork(item: Item, now: Moment) -> Card:
    if item.seq != now.inherited:
        return Card("rule", tr("An earlier fork began here"), style="muted")
    label = tr("Everything above was inherited")
    if now.header and now.header.origin == "side":
        label = tr("A side conversation begins here; everything above was inherited")
    return Card("rule", label, link=tr("parent"), leads_to="parent")


def _unfinished_reply(item: Item, now: Moment) -> Card:
    parts = list(block_parts(streamed_blocks(item.events)))
    if item.kind == "attempt":
        return Card("aside", tr("unfinished reply"), gist(parts[-1].text), parts)
    if now.running and not item.stranded:
        return Card("assistant", parts=parts, facts=[(f"● {tr('streaming')}", "good")])
    return Card("assistant", parts=parts, facts=[(tr("cut off while it streamed"), "warn")])


def _closer(closer: Closer) -> Card:
    event, call = closer.events[0], closer.call
    summary = tr("a resume would close the step")
    if event.type == "turn/end":
        summary = tr("a resume would close the turn as interrupted")
    elif event.type == "tool/result":
        tool = call.name if call else tr("tool")
        summary = tr("a resume would answer {tool}: outcome unknown", tool=tool)
        if not event.raw_sources:
            summary = tr("a resume would answer {tool}: never started", tool=tool)
    parts = [json_part(event.to_dict())]
    return Card("aside", f"+ {event.type}", summary, parts, [not_on_disk()], "warn")


def _damage(now: Moment) -> Card:
    labels = {
        "torn": tr("The log is torn: reading stops at seq {seq}", seq=now.events),
        "unsupported": tr("The log is unsupported: reading stops at seq {seq}", seq=now.events),
    }
    corrupt = tr("The log is corrupt: reading stops at seq {seq}", seq=now.events)
    detail = translated(now.findings.damage.detail) if now.findings.damage else ""
    text = "\n".join((detail, tr("The recovery inspector says what can be saved.")))
    label = f"▲ {labels.get(now.findings.verdict, corrupt)}"
    return Card("rule", label, parts=[Part("text", text, _EXPLANATION_ROWS)], style="bad")


def _stranded_heading(now: Moment) -> Card:
    label = tr_count(
        "Stranded beyond the damage: {count:,} event",
        "Stranded beyond the damage: {count:,} events",
        sum(row.end - row.seq for row in now.findings.stranded),
    )
    text = tr("These are still in the log, but the harness does not load them.")
    parts = [Part("text", text, _EXPLANATION_ROWS)]
    return Card("rule", f"▲ {label}", parts=parts, style="warn", stranded=True)
