"""The damage scan: one pass over a log's rows, whatever container they came from."""

from typing import Literal

from msgspec import Struct, field

from ..language import tr_later
from ..log.model import Event

STRANDED = 2**53
"""Seqs may repeat beyond damage, so `findings.stranded[n]` has the address `STRANDED + n`."""

DamageKind = Literal[
    "unreadable",  # the file or database cannot be read at all
    "bad-header",
    "newer-format",
    "torn-frame",  # the file ends inside a frame
    "bad-frame",  # no magic number, a failed checksum, undecodable blocks
    "torn-line",  # the text ends inside a line
    "bad-row",  # not JSON, or not an event
    "seq-gap",  # a seq was skipped or repeated
    "over-limit",
]
QuirkKind = Literal[
    "bom",
    "crlf",
    "blank-line",
    "not-utf8",  # such bytes read as U+FFFD, as they do in the harness
    "no-final-newline",
    "late-header",  # blank lines precede the header
    "unended-header",  # the log is a header without its newline
    "header-frame",  # the first frame is not exactly the header line
    "header-field",  # header fields are unknown, missing or of the wrong type
    "envelope-field",  # an event has no data, or a field that the harness does not define
    "in-torn-frame",  # the rows from here on were recovered from a torn frame
]
LogVerdict = Literal["ok", "torn", "corrupt", "unsupported"]


class Damage(Struct, frozen=True, omit_defaults=True, gc=False):
    """The point where reading stopped."""

    kind: DamageKind
    detail: str
    seq: int
    """The first seq that cannot be read."""
    byte: int | None = None
    """The offset in the file of the frame or line."""
    row: int | None = None
    """The `seq` column of the database row."""


class Quirk(Struct, frozen=True, omit_defaults=True, gc=False):
    """Something that we read past, and that the harness may not."""

    kind: QuirkKind
    seq: int
    """How many events came before it."""
    detail: str = ""


class Findings(Struct, omit_defaults=True):
    """What a read met besides the rows."""

    verdict: LogVerdict = "ok"
    damage: Damage | None = None
    quirks: list[Quirk] = field(default_factory=list)
    """The first of each kind in the part just read."""
    stranded: list[Event] = field(default_factory=list)
    """Rows that parse but lie beyond the damage, in stored order."""

    @property
    def garbling(self) -> Quirk | None:
        return next((quirk for quirk in self.quirks if quirk.kind == "not-utf8"), None)

    @property
    def hides_events(self) -> bool:
        """Whether more may have happened than can be read.

        An event is logged before it takes effect, so a torn write alone hides nothing.
        """
        return bool(self.stranded or (self.damage and not self.damage.kind.startswith("torn-")))


class OverLimitError(ValueError):
    """The log passes one of the limits."""


class Scan:
    """Passes rows on while their seqs are in order. After the first damage they are stranded."""

    def __init__(self, next_seq: int = 0) -> None:
        self.next_seq = next_seq
        self.damage: Damage | None = None
        self._quirks: dict[QuirkKind, Quirk] = {}
        self._stranded: list[Event] = []

    def accept(self, event: Event, byte: int | None = None, row: int | None = None) -> bool:
        """Whether `event` is the next readable row."""
        if self.damage is None:
            if event.seq == self.next_seq:
                self.next_seq = event.end
                return True
            detail = tr_later(
                "expected seq {expected}, got {found}", expected=self.next_seq, found=event.seq
            )
            self.fail("seq-gap", detail, byte, row)
        self._stranded.append(event)
        return False

    def fail(
        self, kind: DamageKind, detail: str, byte: int | None = None, row: int | None = None
    ) -> None:
        self.damage = self.damage or Damage(kind, detail, self.next_seq, byte, row)

    def note(self, kind: QuirkKind, detail: str = "") -> None:
        if self.damage is None and kind not in self._quirks:
            self._quirks[kind] = Quirk(kind, self.next_seq, detail)

    def findings(self) -> Findings:
        return Findings(self._verdict(), self.damage, list(self._quirks.values()), self._stranded)

    def _verdict(self) -> LogVerdict:
        if self.damage is None:
            return "ok"
        if self.damage.kind == "newer-format":
            return "unsupported"
        if self.damage.kind in ("unreadable", "bad-header", "over-limit"):
            return "corrupt"
        return "corrupt" if any(row.type == "turn/end" for row in self._stranded) else "torn"
