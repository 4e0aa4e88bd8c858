"""What the model sees: the system prompt comes first, and a replacement covers what is there."""

from collections.abc import Set

from ...log.model import Event, Json
from ...log.validation import without_content
from ...log.versions import replaced_range
from .output import AUTHOR, MADE_UP, Draft, Output, as_list, as_object, is_count, is_name
from .turns import Turns

_LOST_END = f"[{AUTHOR} repair] The end of this compaction is missing from the log."


class Context:
    def __init__(self, out: Output, abandoned: Set[int]) -> None:
        """`abandoned` has the stored seqs of the compactions that a resume gave up."""
        self._out, self._abandoned = out, abandoned
        self.turns = Turns(out, self._close_compaction)
        self.turns.on_result = self._remember_result
        self.prompts: set[int] = set()
        self.lacks_system_prompt = False
        self._early: list[Draft] = []
        """Messages from before the first step, where no system prompt can precede them."""
        self._results: dict[int, tuple[Event | None, Json, Json]] = {}
        self._compaction: Json | None = None
        self._is_summarised = self._is_abandoned = False

    # Messages

    def make_head(self) -> None:
        """In an open step: see that the context starts with a system prompt, if an empty one."""
        out = self._out
        if not out.context:
            self.lacks_system_prompt = True
            data = self.turns.position | {"message": self.system_message("")}
            out.make_up("system/message", data, "append")
        early, self._early = self._early, []
        for draft in early:
            self.user_message(draft)

    def system_message(self, text: str) -> Json:
        content = [{"type": "text", "text": text}] if text else []
        source = {"kind": "system-prompt"}
        return {
            "id": self._out.made_up_id(),
            "role": "system",
            "content": content,
            "source": source,
        }

    def system_prompt(self, draft: Draft) -> None:
        out = self._out
        if not out.context and draft.op == "append":
            self.turns.write_in_step(draft)
            self.make_head()
            return
        self.make_head()
        if self.lacks_system_prompt and draft.row:
            out.note("system-prompt")
        if draft.op == "append" and draft.row and not self.lacks_system_prompt:
            self.turns.write_in_step(draft)
            return
        span = self._exact_span(replaced_range(draft.op))
        if span is None or span.stop - span.start != 1 or not self._is_system(span.start):
            if draft.op != "append":
                out.note("reference", draft.type)
            span = slice(0, 1)
        self.turns.stamp(draft, self.turns.position)
        out.replace(draft, span)
        self.lacks_system_prompt = False

    def user_message(self, draft: Draft) -> None:
        out = self._out
        if not out.context and self.turns.step is None:
            out.note("system-prompt")
            self._early.append(draft)
            return
        self.make_head()
        if draft.op != "append":
            self._replace(draft)
        else:
            out.write(draft)
        if draft.data["source"]["kind"] == "user":
            self.prompts.add(out.next_seq - 1)

    def place(self, draft: Draft) -> None:
        """For a message of the open step that has no rules of its own here."""
        if draft.op == "append":
            self.turns.write_in_step(draft)
        else:
            self.turns.stamp(draft, self.turns.position)
            self._replace(draft)

    def shortened_result(self, draft: Draft) -> None:
        """A pruned copy may differ from the result that it replaces only in its content."""
        span = self._exact_span(replaced_range(draft.op))
        hidden = self._out.context[span] if span else []
        row, position, identity = self._results.get(hidden[0] if hidden else -1, (None, {}, {}))
        is_copy = row and draft.row and without_content(row) == without_content(draft.row)
        if not (span and len(hidden) == 1 and is_copy) or self.turns.turn is None:
            self._out.park(draft, "out-of-place")
            return
        self._note_uncited(draft, span)
        draft.data |= position
        draft.message.update(identity)
        self._remember_result(self._out.replace(draft, span), draft)

    def finish(self) -> None:
        if self._early:
            self.turns.enter_step({})
            self.make_head()
            self.turns.end_turn(None)
        self.turns.finish()

    def _remember_result(self, seq: int, draft: Draft) -> None:
        position = {name: draft.data[name] for name in ("turn", "step")}
        identity = {name: draft.message[name] for name in ("id", "toolCallId", "source")}
        self._results[seq] = draft.row, position, identity

    def _replace(self, draft: Draft) -> None:
        span = self._span(replaced_range(draft.op), draft.sources or [])
        if span is None:
            draft.op = "append"
            self._out.write(draft)
            return
        self._note_uncited(draft, span)
        source = draft.message["source"]
        if source["kind"] == "compact-checkpoint":
            self._enter_compaction(source)
            if not self._is_summarised:
                self._out.note("compaction")
                unknown = {"provider": AUTHOR, "model": "unknown", "shadowedTokenCount": 0}
                data = _owner(source) | unknown | {"summary": draft.message["content"]}
                self._out.make_up("compaction/summary", data | self._shadowed(span))
                self._is_summarised = True
        self._out.replace(draft, span)

    def _note_uncited(self, draft: Draft, span: slice) -> None:
        if not set(draft.sources or ()).issuperset(self._out.context[span]):
            self._out.note("reference", draft.type)

    # Stretches of the context

    def _is_system(self, index: int) -> bool:
        return self._out.message_types[self._out.context[index]] == "system/message"

    def _is_result(self, index: int) -> bool:
        context = self._out.context
        return index < len(context) and self._out.message_types[context[index]] == "tool/result"

    def _exact_span(self, ends: tuple[object, object] | None) -> slice | None:
        context = self._out.context
        first, last = map(self._out.new_seq, ends or (None, None))
        if first is None or last is None:
            return None
        try:
            start = context.index(first)
            return slice(start, context.index(last, start) + 1)
        except ValueError:
            return None

    def _span(self, ends: tuple[object, object] | None, cited: list[int]) -> slice | None:
        """What a compaction covers: never the system prompt, nor a call without its result."""
        context = self._out.context
        stored = span = self._exact_span(ends)
        if span is None:
            wanted = set(cited)
            places = [index for index, seq in enumerate(context) if seq in wanted]
            span = slice(places[0], places[-1] + 1) if places else slice(0, 0)
        if self.turns.has_open_calls and self.turns.last_reply in context[span]:
            self.turns.give_up_on_calls()
        start, stop = max(span.start, 1), span.stop
        while self._is_result(start):
            start -= 1
        while self._is_result(stop):
            stop += 1
        if slice(start, stop) != stored:
            self._out.note("compaction")
        return slice(start, stop) if start < stop else None

    def _shadowed(self, span: slice) -> Json:
        seqs = self._out.context[span]
        return {"shadowedRange": {"start": seqs[0], "end": seqs[-1]}, "shadowedSeqs": seqs}

    # Compactions

    def start_compaction(self, draft: Draft) -> None:
        self._is_abandoned = False
        self._close_compaction()
        data = draft.data
        if not is_name(data.get("compactionId")):
            self._note_unless_legacy()
            data["compactionId"] = self._out.made_up_id()
        if data.get("turn", -1) != self.turns.turn:
            self._out.note("compaction")
        data["turn"] = self.turns.turn
        self._compaction, self._is_summarised = data, False
        self._is_abandoned = draft.row is not None and draft.row.seq in self._abandoned
        self._out.write(draft)

    def summary(self, draft: Draft) -> None:
        data = draft.data
        stored_seqs = self._out.new_seqs(data.get("shadowedSeqs"))
        span = self._span(_shadowed_ends(data), stored_seqs)
        if span is None or (self._is_open(data) and self._is_summarised):
            self._out.park(draft, "compaction")
            return
        self._enter_compaction(data)
        if self._out.context[span] != stored_seqs:
            self._out.note("compaction")
        data |= self._shadowed(span)
        self._is_summarised = True
        self._out.write(draft)

    def end_compaction(self, draft: Draft) -> None:
        data = draft.data
        if not self._is_open(data):
            self._out.park(draft, "compaction")
            return
        if data.get("turn", -1) != self.turns.turn or not (self._is_summarised or "error" in data):
            self._out.note("compaction")
            data |= {"turn": self.turns.turn} | self._failure()
        self._compaction = None
        self._out.write(draft)

    def pruning(self, draft: Draft) -> None:
        data = draft.data
        span = self._exact_span(_shadowed_ends(data))
        seqs = [self._out.new_seq(seq) for seq in as_list(data.get("shadowedSeqs"))]
        is_exact = span and span.start and self._out.context[span] == seqs
        if span and is_exact and is_count(data.get("shadowedTokenCount")):
            data |= self._shadowed(span)
            self._out.write(draft)
        else:
            self._out.park(draft, "out-of-place")

    def resumed(self) -> None:
        self._compaction = None

    def _note_unless_legacy(self) -> None:
        if self._out.version >= 2:
            self._out.note("compaction")

    def _is_open(self, data: Json) -> bool:
        """Whether the open compaction is this payload's. The oldest logs name none."""
        if self._compaction is None or self._compaction["turn"] != self.turns.turn:
            return False
        if "compactionId" not in data:
            self._note_unless_legacy()
            data |= _owner(self._compaction)
        return _owner(data) == _owner(self._compaction)

    def _enter_compaction(self, data: Json) -> None:
        if not self._is_open(data):
            self._out.note("compaction")
            start = _owner(data) | {"turn": self.turns.turn} | MADE_UP
            self.start_compaction(Draft("compaction/start", start))
            data |= _owner(start)

    def _failure(self) -> Json:
        return {} if self._is_summarised else {"error": _LOST_END}

    def _close_compaction(self) -> None:
        """No compaction may cross the start or the end of a turn."""
        if self._compaction is not None and not self._is_abandoned:
            self._out.note("compaction")
            data = _owner(self._compaction) | {"turn": self._compaction["turn"]}
            self._out.make_up("compaction/end", data | self._failure())
            self._compaction = None


def _owner(data: Json) -> Json:
    return {name: data[name] for name in ("compactionId", "sourceCommandId") if name in data}


def _shadowed_ends(data: Json) -> tuple[object, object]:
    ends = as_object(data.get("shadowedRange"))
    return ends.get("start"), ends.get("end")
