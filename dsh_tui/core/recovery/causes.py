"""A reason for the harness to refuse a session, or a whole store."""

from typing import Literal

from msgspec import Struct

CauseKind = Literal[
    "header",
    "newer-format",
    "framing",
    "numbering",
    "unknown-type",
    "invalid-event",
    "bracketing",
    "conversion",
    "renamed",
    "wrong-name",
    "wrong-folder",
    "duplicate-id",
    "flat-layout",
    "mixed-encodings",
    "retired-field",
    "damaged-database",
]

START_AFRESH = "Export the conversation with `dsh-tui export`, and hand it to a new session."


class Cause(Struct, frozen=True, gc=False):
    kind: CauseKind
    detail: str
    """A sentence."""
    remedy: str = START_AFRESH
    seq: int | None = None


class Fault(Struct, frozen=True, gc=False):
    """A file that breaks the harness's entire list."""

    cause: Cause
    path: str
    key: str | None = None
    """Of the session that it belongs to."""
