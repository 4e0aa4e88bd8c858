"""What the harness makes of a log's events: their validity, their brackets, their conversion."""

from collections.abc import Generator, Iterable, Iterator, Sequence

import msgspec
from msgspec import Raw

from ..log import payloads as p
from ..log.model import CHUNK, Event, Header
from ..log.validation import Validator, Violation, header_violation
from ..log.versions import current_type, decode_as, surface_types
from ..log.vocabulary import known_types
from ..transcript.items import Call, Item
from .causes import START_AFRESH, Cause, CauseKind

_ROWS_PER_SLICE = 2_000
_OR_AFRESH = f"Or else {START_AFRESH[0].lower()}{START_AFRESH[1:]}"
_OLD_RELEASE = f"Resume it with the release that wrote it. {_OR_AFRESH}"
_CONVERTIBLE_DESCRIPTOR = 3
_V0_SOURCES = """user plugin agent-instructions skill-catalog skill-invocation agent-message
    coordinator subagent-report subagent-settled team-message goal webhook session-reference"""
_V0_BLOCKS = ("text", "reasoning", "tool-call", "tool-result", "image")
# Only payloads whose every key is known. Others gained optional ones without notice.
_V0_KEYS = {
    "permission/preset": {"preset"},
    "plan/mode": {"active"},
    "step/start": {"turn", "step"},
    "step/end": {"turn", "step"},
    "turn/end": {"turn", "reason"},
    "todo/write": {"todos"},
    "tool/call": {"turn", "step", "callId", "name", "arguments"},
    "user/message": {"id", "role", "content", "source"},
}
_decode_keys = msgspec.json.Decoder(dict[str, Raw]).decode


class _Block(p.Payload):
    type: str = ""
    content: "list[_Block]" = msgspec.field(default_factory=list)


class _Blocks(_Block):
    """A message without its text, or an event that holds one."""

    message: _Block | None = None


def content_causes(
    header: Header, rows: Sequence[Event], items: Iterable[Item], *, current: bool
) -> Generator[None, None, list[Cause]]:
    """The first cause of each sort. `current` is false if only old releases open the store."""
    validator, brackets = Validator(header, known_types(header.version)), _Brackets()
    violation = header_violation(header)
    broken = refused = None
    for start in range(0, len(rows), _ROWS_PER_SLICE):
        stretch = list(rows[start : start + _ROWS_PER_SLICE])
        violation = violation or validator.admit(stretch)  # which also upgrades legacy shapes
        events = [row for row in stretch if row.type != CHUNK]
        if current:
            broken = broken or next(brackets.faults(events), None)
        if current and header.version == 0:
            refused = refused or next(_unconvertible(events, brackets.first_step), None)
        yield
    if current:
        broken = broken or next(brackets.last_faults(items), None)
    remedy = _OLD_RELEASE if header.version == 0 else START_AFRESH
    found: list[tuple[CauseKind, str, tuple[int, str] | None]] = [
        ("bracketing", "refuses its order of events", broken),
        ("conversion", "refuses to convert it from v0", refused),
    ]
    causes = [_invalid(violation)] if violation else []
    return causes + [
        Cause(kind, f"The current harness {does}: at seq {at[0]}, {at[1]}.", remedy, at[0])
        for kind, does, at in found
        if at
    ]


def _invalid(violation: Violation) -> Cause:
    text = f"{violation}."
    detail = text[0].upper() + text[1:]
    if violation.kind == "unknown-type":
        remedy = f"Resume it with the plugin or release that wrote that event. {_OR_AFRESH}"
        return Cause("unknown-type", detail, remedy, violation.seq)
    kind: CauseKind = "header" if violation.seq is None else "invalid-event"
    return Cause(kind, detail, seq=violation.seq)


class _Brackets:
    def __init__(self) -> None:
        self.first_step: int | None = None
        self._turn = self._step = 0
        self._last_step_end = -1
        self._compacting = False
        self._crossed: int | None = None
        """A turn boundary inside the open compaction, which a resume may yet excuse."""

    def faults(self, events: Iterable[Event]) -> Iterator[tuple[int, str]]:
        for event in events:
            kind = current_type(event.type)
            if kind == "step/start":
                self.first_step = event.seq if self.first_step is None else self.first_step
                before, self._step = self._step, decode_as(event.raw, p.InStep).step
                if self._step != before + 1:
                    yield event.seq, f"step {self._step} starts where step {before + 1} should"
            elif kind == "step/end":
                self._last_step_end = event.seq
            elif kind in ("turn/start", "turn/end"):
                if self._compacting and self._crossed is None:
                    self._crossed = event.seq
                if kind == "turn/start":
                    before, self._turn = self._turn, decode_as(event.raw, p.InStep).turn
                    self._step = 0
                    if self._turn != before + 1:
                        yield event.seq, f"turn {self._turn} starts where turn {before + 1} should"
            elif kind == "session/end-seed":
                self._compacting, self._crossed = False, None
            elif kind in ("compaction/start", "compaction/end"):
                yield from self._crossing()
                self._compacting = kind == "compaction/start"

    def _crossing(self) -> Iterator[tuple[int, str]]:
        if self._crossed is not None:
            yield self._crossed, "a turn starts or ends inside a compaction"

    def last_faults(self, items: Iterable[Item]) -> Iterator[tuple[int, str]]:
        yield from self._crossing()
        for call in items:
            if isinstance(call, Call) and not call.nested:
                if call.events[0].type == "tool/call":
                    yield call.seq, f"no reply announced the call to {call.name!r}"
                elif call.result is None and call.seq < self._last_step_end:
                    yield call.seq, f"a step ends before its call to {call.name!r} is answered"


def _unconvertible(events: Iterable[Event], first_step: int | None) -> Iterator[tuple[int, str]]:
    known, on_surface = known_types(0), surface_types(0)
    for event in events:
        if event.type not in known and current_type(event.type) not in known:
            yield event.seq, f"the type {event.type!r} is unknown"
        if event.type in _V0_KEYS and (odd := _keys(event) - _V0_KEYS[event.type]):
            yield event.seq, f"{event.type} has the unknown key {min(odd)!r}"
        if event.type in on_surface:
            if first_step is None or event.seq < first_step:
                yield event.seq, "a message comes before the first step"
            yield from ((event.seq, fault) for fault in _message_faults(event))
        elif event.type == "subagent/descriptor":
            version = decode_as(event.raw, p.Descriptor).version
            if version != _CONVERTIBLE_DESCRIPTOR:
                yield event.seq, f"the subagent's descriptor has version {version}"


def _keys(event: Event) -> set[str]:
    try:
        return set(_decode_keys(event.raw))
    except ValueError:
        return set(data) if isinstance(data := event.data, dict) else set()


def _message_faults(event: Event) -> Iterator[str]:
    holder = decode_as(event.raw, _Blocks)
    for outer in (holder.message or holder).content:
        for block in (outer, *outer.content):
            if block.type not in _V0_BLOCKS:
                yield f"a message has a block of the unknown type {block.type!r}"
    if event.type == "user/message":
        source = decode_as(event.raw, p.Message).source
        if source.kind not in _V0_SOURCES.split():
            yield f"a message has the unknown source {source.kind!r}"
        elif source.kind == "plugin" and source.summary and source.form != "notice":
            yield "a message that is not a notice has a summary"
