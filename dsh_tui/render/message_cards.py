"""Cards for what people, the model and other agents say."""

import re
from collections.abc import Iterator

from ..core.language import tr, tr_as, tr_count
from ..core.log import payloads as p
from ..core.log.model import Event
from ..core.log.outcomes import agent_ending
from ..core.log.speakers import guest_of, is_compaction
from ..core.log.tools import parse_arguments
from ..core.log.versions import interpret
from ..core.transcript.items import AgentReport
from .attachment_parts import attachment_parts
from .call_cards import argument_parts, ending_fact, questions_part
from .cards import Card, Part, gist
from .values import fields_of

_PROMPT_ROWS, _REPORT_ROWS, _SUMMARY_ROWS = 16, 12, 6
_SENDER_PREFIX = re.compile(r"\AAgent (\S+) sent a message:\s*")
_REPORT_PREFIX = "Its closing message:"
_PLACEHOLDER = "(empty message)"


def message_of(event: Event) -> p.Message:
    payload = interpret(event)
    return payload if isinstance(payload, p.Message) else getattr(payload, "message", p.Message())


def source_name(source: p.Source) -> str:
    """What injected a message, in a user's words where the source is a common one."""
    return {
        "agent-instructions": tr("project instructions"),
        "runtime-context": tr("environment"),
        "skill-catalog": tr("skills"),
        "skill-invocation": tr("skill"),
        "time-context": tr_as("the time of day", "time"),
        "todo-reminder": tr("to-do reminder"),
        "tool-jobs": tr("job"),
        "tool-registry": tr("tools"),
        "working-directory": tr("directory"),
        "model": source.provider,
    }.get(source.kind, source.kind.removeprefix("plugin:"))


def prompt_card(message: p.Message, event: Event, is_task: bool) -> Card:
    text = message.text()
    if message.source.sender_session_id:
        text = _SENDER_PREFIX.sub("", text)
    card = Card("user", tr("Task") if is_task else tr("You"))
    card.parts = [Part("text", text, _PROMPT_ROWS), *attachment_parts(message.content)]
    if message.source.kind == "im":
        card.label, card.facts = tr("User"), [(tr("through a chat service"), "muted")]
    elif message.source.kind == "user-question-reply":
        if "questions" in (reply := fields_of(parse_arguments(text))):
            card.parts[0] = questions_part(reply["questions"], reply.get("answers"))
    elif (guest := guest_of(event)) is not None:
        card.label, card.facts = tr("User"), [(tr("guest {name}", name=guest), "muted")]
    return card


def reply_card(event: Event) -> Card:
    reply = interpret(event)
    assert isinstance(reply, p.Reply)
    parts = [Part("markdown", reply.message.text()), *attachment_parts(reply.message.content)]
    facts = [(tr("cut short"), "warn")] if reply.interrupted else []
    return Card("assistant", parts=parts, facts=facts)


def reasoning_card(event: Event) -> Card:
    text = message_of(event).text("reasoning")
    summary = gist(text).replace("**", "")  # some models start with a title in bold
    return Card("aside", tr("thinking"), summary, [Part("text", text, style="thought")])


def notice_card(event: Event) -> Card:
    message = message_of(event)
    if message.source.kind == "retry":
        return Card("aside", f"↻ {tr('You retried the failed turn')}", style="user")
    text = message.text()
    parts = [Part("text", text, style="muted"), *attachment_parts(message.content)]
    return Card("aside", source_name(message.source), message.source.summary or gist(text), parts)


def report_card(report: AgentReport) -> Card:
    message = message_of(report.events[0])
    text, sender = message.text(), report.sender or message.source.sender_session_id
    card = Card("tool", tr("message"), style="accent")
    if prefix := _SENDER_PREFIX.match(text):
        text, sender = text[prefix.end() :], report.sender or prefix[1]
    if message.source.kind == "subagent-settled":
        ending = agent_ending(message)
        card.label, card.facts = tr("report"), [ending_fact(ending)]
        notice, found, closing = text.partition(_REPORT_PREFIX)
        if found:
            text = closing
            if ending.outcome != "ok":  # then the notice says why
                card.parts.append(Part("text", notice, _REPORT_ROWS, style="muted"))
    card.summary = tr("from {agent}", agent=sender) if sender else ""
    card.parts += [Part("markdown", text, _REPORT_ROWS), *attachment_parts(message.content)]
    return card


def replacement_card(event: Event, replaced: int) -> Card:
    """`replaced` is how many messages it took out of the model's context."""
    message = message_of(event)
    text, source = message.text(), source_name(message.source)
    if event.type == "tool/result":
        summary = tr("the model now sees a shorter copy of an earlier result")
        return Card("aside", tr("pruned"), summary, [Part("output", text)], link=tr("original"))
    card = Card("rule", style="accent", link=tr("what it hid"))
    if is_compaction(message):
        card.label = tr_count(
            "Compacted: {count:,} message replaced by this summary",
            "Compacted: {count:,} messages replaced by this summary",
            replaced,
        )
        # The harness wraps the summary in a notice to the model.
        notice, tag, text = text.rpartition("<compacted-summary>")
        text = text.removesuffix("</compacted-summary>") if tag else text
        card.parts = [Part("text", notice, style="faint"), Part("markdown", text, _SUMMARY_ROWS)]
    elif text.strip() in ("", _PLACEHOLDER):
        card.label = tr_count(
            "{count:,} message withdrawn by {source}",
            "{count:,} messages withdrawn by {source}",
            replaced,
            source=source,
        )
    else:
        card.label = tr_count(
            "{count:,} message replaced by {source}",
            "{count:,} messages replaced by {source}",
            replaced,
            source=source,
        )
        card.parts = [Part("markdown", text, _SUMMARY_ROWS)]
    return card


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
