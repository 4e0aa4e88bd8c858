"""Turns a log's events into documents."""

from collections.abc import Callable, Iterable

from msgspec import Struct, field
from msgspec.structs import replace

from ..limits import MAX_SAFE_INTEGER
from ..log import jsontext
from ..log import payloads as p
from ..log.inbox import Queued
from ..log.model import Event
from ..log.state import FoldedEvent, LogState
from ..log.text import block_parts, join_parts, searchable_text, unescaped, without_escapes
from ..log.versions import decode_as, interpret
from .documents import (
    BEST_ONLY,
    CLOSER,
    CURRENT,
    ESCAPED,
    EXTRA,
    LOG_ONLY,
    NOT_IN_BEST,
    PLAIN,
    READ_BY_PEOPLE,
    REASONING,
    ROLE_CODES,
    SHADOWED,
    SPLIT_REPLY,
    TYPE_CODES,
    UNESCAPED,
    WHOLE_REPLY,
    Document,
    DocumentRole,
)


class _SlashCommand(p.Payload):
    name: str = ""
    args: str = ""


class Extractor(Struct, omit_defaults=True):
    """Plain data, so that the index can store it and go on from it."""

    turn: int = 0
    tools: dict[str, str] = field(default_factory=dict)
    """By call id, within the step."""
    unstarted: dict[str, Document] = field(default_factory=dict)
    """By call id: calls that a reply asked for, and that have no `tool/call` event yet."""
    queued_at: dict[int, int] = field(default_factory=dict)
    """By seq: when a prompt that still waits was queued."""

    def documents(self, events: Iterable[FoldedEvent]) -> list[Document]:
        found: list[Document] = []
        for folded in events:
            payload = folded.payload
            if payload is None:
                if folded.event.type == "command/run":
                    command = decode_as(folded.event.raw, _SlashCommand)
                    found.append(
                        self._document(
                            folded, BEST_ONLY, "prompt", f"/{command.name} {command.args}"
                        )
                    )
                continue
            if folded.shadows:
                for call in self.unstarted.values():
                    call.surface = SHADOWED if call.seq in folded.shadows else call.surface
            if type(payload) is p.Reply:
                found += self._reply(folded, payload)
            elif type(payload) is p.ToolCall:
                self.tools[payload.call_id] = payload.name
                self.unstarted.pop(payload.call_id, None)
                found += _both_forms(self._plain(folded, "tool-call", payload.name), unescaped)
            elif type(payload) is p.ToolResult:
                tool = self.tools.get(payload.message.source.call_id, "")
                found += _both_forms(self._plain(folded, "tool-result", tool), without_escapes)
                found += _with_json_resolved(found.pop())
            elif type(payload) is p.StepStart:
                found += self.unstarted.values()
                self.tools, self.unstarted = {}, {}
            elif type(payload) is p.Message:
                role: DocumentRole = "prompt" if payload.is_prompt else "context"
                names = (
                    block.attachment.get("name") for block in payload.content if block.attachment
                )
                uploads = join_parts(name for name in names if isinstance(name, str))
                found += self._plain(folded, role), self._document(folded, BEST_ONLY, role, uploads)
            elif type(payload) is p.TurnStart:
                self.turn = min(max(payload.turn, 0), MAX_SAFE_INTEGER)
            elif type(payload) is p.NestedCall:
                found += self._nested(folded, payload)
            elif type(payload) is p.InboxSplice:
                self.queued_at[folded.event.seq] = folded.event.time
            elif type(payload) is p.Todos:
                found.append(self._plain(folded, "other"))
            elif type(payload) is p.TurnEnd:
                found.append(
                    replace(self._plain(folded, "other"), failed=payload.reason.kind == "error")
                )
            elif type(payload) is p.Title:
                found.append(self._document(folded, BEST_ONLY, "title", payload.title))
            elif type(payload) is p.Descriptor:
                found.append(self._document(folded, BEST_ONLY, "title", payload.label))
        return [document for document in found if document.text]

    def provisional(self, log: LogState) -> list[Document]:
        """Documents that the next append may make untrue, so that each update replaces them."""
        queued = log.inbox.undelivered_prompts()
        self.queued_at = {one.seq: self.queued_at[one.seq] for one in queued}
        closers = Extractor(self.turn, dict(self.tools)).documents(log.folded_closers())
        for closer in closers:
            closer.layer = CLOSER
        prompts = [_queued_prompt(one, self.queued_at[one.seq]) for one in queued]
        return [one for one in (*self.unstarted.values(), *prompts, *closers) if one.text]

    def _plain(self, folded: FoldedEvent, role: DocumentRole, tool: str = "") -> Document:
        return self._document(folded, PLAIN, role, searchable_text(folded.payload), tool)

    def _document(
        self, folded: FoldedEvent, layer: int, role: DocumentRole, text: str, tool: str = ""
    ) -> Document:
        event: Event = folded.event
        surface = LOG_ONLY if folded.shadows is None else CURRENT
        kind, size = TYPE_CODES[event.type], len(text)
        return Document(
            event.seq,
            surface,
            layer,
            size,
            event.time,
            kind,
            ROLE_CODES[role],
            self.turn,
            tool,
            text=text,
        )

    def _reply(self, folded: FoldedEvent, reply: p.Reply) -> list[Document]:
        whole, words, thoughts = self._plain(folded, "reply"), [], []
        for block in reply.message.content:
            if block.type == "tool-call":
                whole.layer, self.tools[block.id] = WHOLE_REPLY, block.name
                text = join_parts((block.name, unescaped(block.arguments)))
                call = self._document(folded, SPLIT_REPLY, "tool-call", text, block.name)
                self.unstarted[block.id] = call
            elif block.type == "reasoning":
                thoughts.append(block.text)
            else:
                words.append(block)
        found = [whole]
        if thoughts:
            found.append(self._document(folded, REASONING, "reasoning", join_parts(thoughts)))
        if words and whole.layer == WHOLE_REPLY:
            found.append(
                self._document(folded, SPLIT_REPLY, "reply", join_parts(block_parts(words)))
            )
        return found

    def _nested(self, folded: FoldedEvent, call: p.NestedCall) -> list[Document]:
        found = []
        if call.sub_call_id not in self.tools:
            self.tools[call.sub_call_id] = call.name
            arguments = "" if call.arguments is None else jsontext.dumps(call.arguments).decode()
            text = join_parts((call.name, unescaped(arguments)))
            found.append(self._document(folded, EXTRA, "tool-call", text, call.name))
        output = without_escapes(join_parts(block_parts(call.content or ())))
        result = self._document(folded, EXTRA, "tool-result", output, call.name)
        return [*found, *_with_json_resolved(result)]


def stranded_documents(events: Iterable[Event]) -> list[Document]:
    """Of the events beyond a log's damage, which the harness does not search."""
    extractor, found = Extractor(), []
    for place, event in enumerate(events):
        for document in extractor.documents([FoldedEvent(event, interpret(event))]):
            if document.layer % NOT_IN_BEST in READ_BY_PEOPLE:
                layer = (
                    BEST_ONLY
                    if document.layer == BEST_ONLY
                    else EXTRA + (document.layer & NOT_IN_BEST)
                )
                found.append(replace(document, layer=layer, stranded=place))
    return found


def _with_json_resolved(result: Document) -> list[Document]:
    is_json = result.text.startswith(("{", "[", '"')) and "\\" in result.text
    text = unescaped(result.text) if is_json else result.text
    if text == result.text:
        return [result]
    return [
        replace(result, layer=result.layer + NOT_IN_BEST),
        replace(result, layer=BEST_ONLY, text=text),
    ]


def _both_forms(logged: Document, read: Callable[[str], str]) -> tuple[Document, ...]:
    if (text := read(logged.text)) == logged.text:
        return (logged,)
    return replace(logged, layer=ESCAPED), replace(logged, layer=UNESCAPED, text=text)


def _queued_prompt(queued: Queued, time: int) -> Document:
    text = searchable_text(queued.message)
    kind, role = TYPE_CODES["agent/inbox/spliced"], ROLE_CODES["prompt"]
    return Document(queued.seq, LOG_ONLY, EXTRA, len(text), time, kind, role, 0, "", text=text)
