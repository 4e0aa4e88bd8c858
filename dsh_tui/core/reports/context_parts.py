"""What fills the model's context. Logs count only a whole prompt, so sizes are estimates."""

from collections import Counter
from collections.abc import Generator, Iterator
from heapq import nlargest
from operator import attrgetter
from typing import Literal

from msgspec import Struct

from ..log import jsontext
from ..log import payloads as p
from ..log.model import Event
from ..log.request_setup import setup_of
from ..log.speakers import Speaker, is_compaction, speaker_of
from ..log.tools import summarise_call
from ..log.versions import interpret
from ..transcript.context import model_context
from ..transcript.session import Moment

PartKind = Literal[
    "system-prompt",
    "tool-definitions",
    "prompt",
    "injected",  # by the harness or a plugin
    "report",  # of another agent
    "summary",  # of a compaction
    "reasoning",
    "reply",
    "call",
    "result",
]
_SPOKEN: dict[Speaker, PartKind] = {"user": "prompt", "parent": "prompt", "agent": "report"}
_BYTES_PER_TOKEN = 4
"""Of UTF-8, which makes it about right for English, code and Chinese alike."""
_LARGEST = 5
_MESSAGES_PER_SLICE = 200
_LABEL_CHARS = 400


class ContextPart(Struct, frozen=True, gc=False):
    kind: PartKind
    seq: int
    tokens: int
    label: str
    """The start of its text or, for a call and its result, the tool and what it was asked."""


class ContextParts(Struct, frozen=True):
    tokens: dict[PartKind, int]
    """The largest kind first."""
    largest: list[ContextPart]


def context_parts(now: Moment) -> Generator[None, None, ContextParts]:
    """Of what the next request would send, without its images. Works in short slices."""
    parts: list[ContextPart] = []
    calls: dict[str, str] = {}
    for count, event in enumerate(model_context(now), 1):
        if not count % _MESSAGES_PER_SLICE:
            yield
        for kind, text, label in _texts(event, now, calls):
            if tokens := _tokens_in(text):
                parts.append(ContextPart(kind, event.seq, tokens, label[:_LABEL_CHARS]))
    by_kind = Counter[PartKind]()
    for part in parts:
        by_kind[part.kind] += part.tokens
    largest = nlargest(_LARGEST, parts, key=attrgetter("tokens"))
    return ContextParts(dict(by_kind.most_common()), largest)


def estimated_tokens(message: Event, now: Moment) -> int:
    """Of one message of the context, without its images."""
    return sum(_tokens_in(text) for _, text, _ in _texts(message, now, {}))


def _tokens_in(text: str) -> int:
    return -(-len(text.encode(errors="replace")) // _BYTES_PER_TOKEN)


def _texts(event: Event, now: Moment, calls: dict[str, str]) -> Iterator[tuple[PartKind, str, str]]:
    """Each with its kind and label. `calls` collects the labels of calls, for their results."""
    if event.type == "request/header":
        setup = setup_of(event)
        yield "system-prompt", setup.system, setup.system
        yield "tool-definitions", jsontext.dumps(setup.tools).decode() if setup.tools else "", ""
        return
    payload = interpret(event)
    if isinstance(payload, p.Reply):
        reasoning, reply = payload.message.text("reasoning"), payload.message.text()
        yield "reasoning", reasoning, reasoning
        yield "reply", reply, reply
        for block in payload.message.content:
            if block.type == "tool-call":
                asked = summarise_call(block.name, block.arguments)
                calls[block.id] = f"{block.name} {asked}"
                yield "call", block.name + block.arguments, calls[block.id]
    elif isinstance(payload, p.ToolResult):
        yield "result", payload.output.text(), calls.get(payload.message.source.call_id, "")
    elif isinstance(payload, p.Message | p.Instruction):
        message = payload if isinstance(payload, p.Message) else payload.message
        text = message.text()
        yield _kind_of(message, event, now), text, text


def _kind_of(message: p.Message, event: Event, now: Moment) -> PartKind:
    if event.type == "system/message":
        return "system-prompt"
    if is_compaction(message):
        return "summary"
    return _SPOKEN.get(speaker_of(message, now.header), "injected")
