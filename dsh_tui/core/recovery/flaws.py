"""What a check finds, as data that the index can keep. `causes` puts it into words."""

from typing import Literal

from msgspec import Struct

JUDGED_RELEASE = "0.2.1"
"""The release of the harness whose rules these are."""

Rule = Literal[
    # Bytes
    "unreadable-bytes",
    "zero-tail",
    "packaging",
    "blank-line",
    "unended-line",
    "wrong-encoding",
    "emptied-generation",
    "nothing-readable",
    # The header
    "lost-header",
    "header-start",
    "header-field",
    "retired-field",
    "no-cwd",
    "seed-marker",
    "preset",
    # Numbering
    "missing-events",
    "disorder",
    "two-writers",
    # Structure
    "boundary",
    "unanswered-call",
    "unannounced-call",
    "call-record",
    "call-id",
    "system-prompt",
    "compaction",
    "out-of-place",
    "reference",
    "inbox",
    "descriptor",
    # Payloads
    "plugin-event",
    "unknown-event",
    "envelope",
    "malformed",
    "token-count",
    "old-shape",
    "unconvertible",
    # What only fails once a prompt is sent
    "lone-surrogate",
    "unknown-block",
    "tool-name",
    "reused-call-id",
    # No damage
    "newer-feature",
    "newer-format",
    # The log's name and place
    "renamed",
    "wrong-name",
    "wrong-folder",
    "duplicate-id",
    "flat-layout",
    "mixed-encodings",
    "damaged-database",
]
NEWER: tuple[Rule, ...] = ("newer-feature", "newer-format")


class Flaw(Struct, frozen=True, array_like=True, gc=False):
    """All the breaches of one rule in one log."""

    rule: Rule
    seq: int | None = None
    """Of the first one, as stored."""
    count: int = 1
    subject: str = ""
    """What the first one is about, such as an event type or a field."""
    release: str | None = None
    """The first release of the harness that accepts it, if a newer one does."""


class Flaws:
    def __init__(self) -> None:
        self._by_rule: dict[Rule, Flaw] = {}

    def note(self, rule: Rule, seq: int | None = None, subject: str = "", count: int = 1) -> None:
        if first := self._by_rule.get(rule):
            seq, subject, count = first.seq, first.subject, first.count + count
        self._by_rule[rule] = Flaw(rule, seq, count, subject[:80])

    def needs_release(self, release: str, seq: int | None, feature: str) -> None:
        """The newest release that any feature needs is the one that the log needs."""
        known = self._by_rule.get("newer-feature")
        if known is None or release > (known.release or ""):
            self._by_rule["newer-feature"] = Flaw("newer-feature", seq, 1, feature, release)

    def __contains__(self, rule: Rule) -> bool:
        return rule in self._by_rule

    def found(self) -> list[Flaw]:
        return list(self._by_rule.values())
