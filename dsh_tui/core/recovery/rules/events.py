"""Takes a log's rows one by one, and hands each to the rules for its type."""

from collections.abc import Callable, Iterator, Sequence

import msgspec

from ...log.model import CHUNK, Event, Header, Json
from ...log.versions import (
    NEWEST_VERSION,
    current_type,
    replaced_range,
    replacement_keys,
    upgrade_legacy,
)
from ...log.vocabulary import known_types
from .chunks import Chunks
from .context import Context
from .header import current_preset
from .inbox import Queues
from .messages import ROLES, mend_message_event, without_surrogates
from .output import MADE_UP, Draft, Output, as_list, as_object
from .records import DESCRIPTOR_VERSION, Records
from .shapes import odd_field

_ROWS_PER_SLICE = 100
_NEWER_TYPES = {
    "team/mode": "0.2.2",
    "workspace-root/change": "0.2.3",
    "action-cards/decision": "0.2.3",
}
_OWN_NAMESPACES = {name.partition("/")[0] for name in (*known_types(NEWEST_VERSION), *_NEWER_TYPES)}
_RETIRED_TYPES = (CHUNK, "request/header-delta", "mode/set")
_decode = msgspec.json.Decoder().decode


class EventRules:
    def __init__(self, header: Header, rows: Sequence[Event], out: Output) -> None:
        self._header, self._rows, self._out = header, rows, out
        self._known = frozenset(map(current_type, known_types(header.version)))
        self._context = context = Context(out, _abandoned_compactions(rows))
        self._turns = turns = context.turns
        self._records = Records(out, context, header)
        self._queues, self._chunks = Queues(out), Chunks(out)
        self._cut = _cut_of(header, rows)
        self._records.is_inherited = self._cut is not None
        self._has_surrogates = self._follows_queued_prompt = False
        self._system_text = ""
        self.is_seeded = self.lacks_system_prompt = False
        self.dropped_presets: set[str] = set()
        turns.on_reply = self._before_reply
        self._handlers: dict[str, Callable[[Draft], None]] = {
            "turn/start": self._start_turn,
            "turn/end": turns.end_turn,
            "step/start": turns.start_step,
            "step/end": turns.end_step,
            "tool/call": self._call,
            "assistant/attempt": self._attempt,
            "request/header": self._request,
            "agent/inbox/spliced": self._splice,
            "compaction/start": context.start_compaction,
            "compaction/summary": context.summary,
            "compaction/end": context.end_compaction,
            "compaction/prune": context.pruning,
            "session/end-seed": self._end_seed,
            **dict.fromkeys(ROLES, self._message),
        }

    def run(self, subagents: Sequence[Header]) -> Iterator[None]:
        """Works in short slices."""
        out = self._out
        for count, row in enumerate(self._rows, 1):
            out.stored_seq, out.time = row.seq, row.time
            if out.version < 2:
                self._take_old(row)
            else:
                self._take(row)
            if not count % _ROWS_PER_SLICE:
                yield
        self._finish()
        if out.version < NEWEST_VERSION:
            self._records.list_subagents(subagents)

    def _take_old(self, row: Event) -> None:
        """v0 and v1 have stream chunks, and the length of the inherited part in their header."""
        lost = self._chunks.add(row) if row.type == CHUNK else self._chunks.before(row)
        if lost:
            self._message(lost)
        if self._records.is_inherited and self._cut is not None and row.seq >= self._cut:
            is_marker = row.type == "session/end-seed"
            self._mark_cut(row if is_marker else None)
            if is_marker:
                return
        if row.type != CHUNK:
            self._take(upgrade_legacy(row, self._header.id))

    def _mark_cut(self, row: Event | None) -> None:
        self._end_seed(Draft("session/end-seed", {"inherited": True}, row))
        self._records.is_inherited = False

    def _take(self, row: Event) -> None:
        out = self._out
        try:
            data, self._has_surrogates = _decode(row.raw), False
        except ValueError:
            data, self._has_surrogates = row.data, True
        draft = Draft(current_type(row.type), data, row)
        if row.extra:
            out.note("envelope", next(iter(row.extra)))
        if draft.type not in self._known:
            self._unknown(draft, row)
        elif self._has_usable_shape(draft, row):
            self._handlers.get(draft.type, self._record)(draft)
        self._follows_queued_prompt = draft.type == "agent/inbox/spliced" and (
            as_object(data).get("target") == "next-turn" and bool(data.get("inserted"))
        )

    def _unknown(self, draft: Draft, row: Event) -> None:
        out = self._out
        if out.version == NEWEST_VERSION and row.ignorable:
            out.write(draft)
        elif out.version == NEWEST_VERSION and row.type in _NEWER_TYPES:
            out.flaws.needs_release(_NEWER_TYPES[row.type], row.seq, row.type)
            out.write(draft)
        elif out.version == 3 and row.ignorable:
            out.park(draft, None)
        else:
            # Only the newest format can have come from a newer release.
            may_be_newer = out.version == NEWEST_VERSION and row.type not in _RETIRED_TYPES
            may_be_newer &= row.type.partition("/")[0] in _OWN_NAMESPACES and not out.damaged
            out.park(draft, "unknown-event" if may_be_newer else "plugin-event")

    def _has_usable_shape(self, draft: Draft, row: Event) -> bool:
        out = self._out
        has_rules = draft.type in self._handlers or self._records.has_rule(draft.type)
        if not isinstance(draft.data, dict):
            out.park(draft, "malformed" if has_rules or out.version < 3 else None)
            return False
        if draft.type != row.type and out.version == NEWEST_VERSION:
            out.note("old-shape", row.type)
        if draft.type not in ROLES and (row.surface_op is not None or row.raw_sources):
            out.note("envelope", "surfaceOp")
        if out.version < 3 and (field := odd_field(draft.type, draft.data)):
            out.note("unconvertible", field)
        # The harness takes these on trust, and what it then does with garbled ones is unknown.
        may_be_garbled = (out.damaged or out.version < 3) and draft.type not in self._handlers
        if may_be_garbled and odd_field(draft.type, draft.data, closed=False):
            out.park(draft, "malformed")
            return False
        return True

    def _record(self, draft: Draft) -> None:
        if draft.type == "agent-preset/selected":
            preset = str(draft.data.get("agentPreset"))
            if preset in self.dropped_presets:
                self._out.park(draft, None)
                return
            draft.data["agentPreset"] = current_preset(preset, self._out.version)
        self._records.write(draft)

    def _start_turn(self, draft: Draft) -> None:
        self._turns.start_turn(draft, after_queued_prompt=self._follows_queued_prompt)
        self._queues.start_turn()

    def _call(self, draft: Draft) -> None:
        if self._has_surrogates:  # as in the reply that it repeats
            draft.data = without_surrogates(draft.data)
        self._turns.call(draft)

    def _splice(self, draft: Draft) -> None:
        self._queues.splice(draft, has_surrogates=self._has_surrogates)

    def _end_seed(self, draft: Draft) -> None:
        self._context.resumed()
        self.is_seeded |= draft.data.get("inherited") is True
        if draft.row and draft.row.seq == self._cut:
            self._records.is_inherited = False
        self._out.write(draft)

    def _attempt(self, draft: Draft) -> None:
        if isinstance(draft.data.get("stream"), list):
            self._turns.enter_step(draft.data)
            self._turns.write_in_step(draft)
        else:
            self._out.park(draft, "malformed")

    def _request(self, draft: Draft) -> None:
        """Before v3, the system prompt was a field of the request."""
        text = as_object(draft.data.get("header")).get("system")
        if isinstance(text, str) and text != self._system_text and self._turns.step is not None:
            self._system_text = text
            data = {"message": self._context.system_message(text)} | MADE_UP
            self._context.system_prompt(Draft("system/message", data, op="append"))
        self._records.write(draft)

    def _before_reply(self) -> None:
        self._context.make_head()
        for draft in self._queues.lost_messages():
            self._context.user_message(draft)

    def _message(self, draft: Draft) -> None:
        mend_message_event(draft, self._out, has_surrogates=self._has_surrogates)
        if draft.row:
            self._read_envelope(draft, draft.row)
        if draft.type == "user/message":
            self._queues.deliver(draft.data)
            self._context.user_message(draft)
        elif draft.type == "tool/result":
            is_first = draft.op == "append"
            (self._turns.result if is_first else self._context.shortened_result)(draft)
        else:
            self._turns.enter_step(draft.data)
            if draft.type == "system/message":
                self._context.system_prompt(draft)
            elif draft.type == "assistant/message":
                draft.op = "append"
                self._turns.reply(draft)
            else:
                self._tool_change(draft)

    def _read_envelope(self, draft: Draft, row: Event) -> None:
        out, op = self._out, row.surface_op
        is_replacement = replaced_range(op) is not None
        if op != "append" and not (is_replacement and op.keys() == replacement_keys(out.version)):
            out.note("envelope", "surfaceOp")
        draft.op = op if is_replacement else "append"
        if not row.raw_sources or (draft.type == "assistant/message" and out.version < 2):
            return
        cited = row.source_event_seqs or []
        draft.sources = [] if draft.type == "assistant/message" else out.new_seqs(cited)
        if not cited or len(draft.sources) < len(cited):
            out.note("reference", draft.type)

    def _tool_change(self, draft: Draft) -> None:
        """A developer message may announce only tools that its request defines."""
        data, out = draft.data, self._out
        blocks: list[Json] = as_list(draft.message["content"])
        added = [block["toolName"] for block in blocks if block["type"] == "tool-addition"]
        request = out.new_seq(data.get("headerSeq"))
        defined = self._records.tools_by_request.get(-1 if request is None else request, [])
        if bool(added) != ("headerSeq" in data) or any(defined.count(one) != 1 for one in added):
            out.park(draft, "out-of-place")
            return
        if added:
            data["headerSeq"] = request
        self._context.make_head()
        self._context.place(draft)

    def _finish(self) -> None:
        out, records = self._out, self._records
        if lost := self._chunks.settle():
            self._message(lost)
        self._context.finish()
        if records.is_inherited and self._cut == (self._rows[-1].end if self._rows else 0):
            self._mark_cut(None)
        # A session that has never made a request may simply not have written these yet.
        has_run = bool(records.tools_by_request)
        out.stored_seq = None
        self.lacks_system_prompt = self._context.lacks_system_prompt and out.version >= 3
        if self.lacks_system_prompt and has_run:
            out.note("system-prompt")
        if self._header.origin == "subagent" and not records.has_descriptor:
            if has_run:
                out.note("descriptor")
            data = {"version": DESCRIPTOR_VERSION, "mode": "one-shot", "provider": "spawn"}
            out.write(Draft("subagent/descriptor", data))
        out.finish()


def _cut_of(header: Header, rows: Sequence[Event]) -> int | None:
    """The stored seq at which the inherited part ends. None if there is none."""
    if header.version < 2:
        return header.seed_length
    markers = (row for row in reversed(rows) if row.type == "session/end-seed")
    return next((row.seq for row in markers if as_object(row.data).get("inherited") is True), None)


def _abandoned_compactions(rows: Sequence[Event]) -> set[int]:
    abandoned, start = set(), None
    for row in rows:
        if row.type == "session/end-seed" and start is not None:
            abandoned.add(start)
        if row.type in ("compaction/start", "compaction/end", "session/end-seed"):
            start = row.seq if row.type == "compaction/start" else None
    return abandoned
