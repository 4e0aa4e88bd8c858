"""What the harness makes of a log's bytes. It is stricter than our reader."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct, field

from ..log.model import Event, Header
from ..log.versions import NEWEST_VERSION
from ..stores.findings import Damage, Findings, Quirk
from .causes import START_AFRESH, Cause

Container = Literal["zstd", "plain", "sqlite", "zip"]

_RETIRED_FIELDS = ("sandboxMode", "approvalPolicy")
_LEFT_OUT = "so the harness leaves the session out of its list"
_KEEP_A_COPY = "Keep a copy elsewhere, then"
_BAD_ROWS = {
    "blank-line": ("A blank line", "remove the blank lines"),
    "envelope-field": ("An event with an odd envelope", "correct that event"),
}


class Reading(Struct):
    kept: int
    """How many events the harness would keep. All readable ones, if it refuses the log."""
    causes: list[Cause] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def header_cause(header: Header, quirks: Iterable[Quirk]) -> Cause | None:
    """Why the harness cannot read the header of a JSONL log that we can."""
    found = {quirk.kind: quirk.detail for quirk in quirks}
    odd = found.get("header-field", "").split(", ")
    if retired := [name for name in odd if name in _RETIRED_FIELDS]:
        detail = f"The header has the retired field {retired[0]}."
        return Cause("retired-field", detail, "Move the session out of the sessions folder.")
    seeds = header.version >= 2
    odd += ["delegationDepth"] * (header.delegation_depth is None)
    odd += ["isSeeded"] * ((header.is_seeded is None) == seeds)
    odd += ["seedLength"] * (seeds and header.seed_length is not None)
    if "header-frame" in found:
        detail = f"The first frame is not exactly the header line, {_LEFT_OUT}."
        remedy = "compress the first line and the rest separately, and join the two"
        return Cause("framing", detail, f"{_KEEP_A_COPY} {remedy}.")
    if "bom" in found:
        detail, remedy = "A byte order mark precedes the header", "save it as UTF-8 without one"
    elif "late-header" in found:
        detail, remedy = "A blank line precedes the header", "remove the blank lines"
    elif "unended-header" in found:
        detail, remedy = "The header lacks its newline", "add the newline"
    elif name := next(filter(None, odd), None):
        detail, remedy = f"The header's {name} is unknown, missing or invalid", "correct the header"
    else:
        return None
    return Cause("header", f"{detail}, {_LEFT_OUT}.", f"{_KEEP_A_COPY} {remedy}.")


def read_as_harness(
    header: Header | None, rows: Sequence[Event], findings: Findings, container: Container
) -> Reading:
    reading = Reading(rows[-1].end if rows else 0)
    damage = findings.damage
    if damage and damage.kind == "newer-format":
        detail = "Its format is newer than any that dsh-tui knows; older harnesses leave it out."
        reading.causes.append(Cause("newer-format", detail, "Upgrade the harness and dsh-tui."))
    elif header is None:
        if damage and damage.kind != "unreadable":
            detail = f"It has no usable header, {_LEFT_OUT}. Releases up to 0.1.2 may not start."
            remedy = "Restore it from a backup, or move it out of the store."
            reading.causes.append(Cause("header", detail, remedy))
    else:
        if container != "sqlite" and (cause := header_cause(header, findings.quirks)):
            reading.causes.append(cause)
        # While it converts an older log, the harness is as lenient as with a plain one.
        strict = container == "zstd" and header.version == NEWEST_VERSION
        for quirk in sorted(findings.quirks, key=lambda quirk: quirk.seq):
            if quirk.kind == "crlf":
                reading.notes.append("Its lines end in CRLF, which the harness accepts.")
            elif quirk.kind == "no-final-newline":
                _unended_line(reading, quirk, container)
            elif quirk.kind == "blank-line" or (quirk.kind in _BAD_ROWS and header.version >= 2):
                later = (row for row in rows if row.seq >= quirk.seq)
                closed = findings.verdict == "corrupt" or any(r.type == "turn/end" for r in later)
                _bad_row(reading, quirk, strict or closed)
        if damage and _is_fatal(damage, findings, container, strict):
            reading.causes.append(_damage_cause(damage, findings))
        converted = container == "zstd" and not (strict or reading.causes)
        if converted and damage and _is_fatal(damage, findings, container, strict=True):
            reading.notes.append(
                "The release that wrote it refuses this damage; newer ones do not."
            )
    if reading.causes and rows:
        reading.kept = rows[-1].end
    return reading


def _unended_line(reading: Reading, quirk: Quirk, container: Container) -> None:
    if container == "zstd":
        detail = "The last frame ends without a newline."
        remedy = f"{_KEEP_A_COPY} append a frame that holds one."
        reading.causes.append(Cause("framing", detail, remedy, quirk.seq))
    else:
        reading.kept = min(reading.kept, quirk.seq)
        reading.notes.append(
            f"The last line (seq {quirk.seq}) lacks its newline, so the harness takes it for torn "
            "and drops it. Add the newline to keep it."
        )


def _bad_row(reading: Reading, quirk: Quirk, fatal: bool) -> None:
    what, remedy = _BAD_ROWS[quirk.kind]
    what += f" ({quirk.detail})" * bool(quirk.detail) + f" at seq {quirk.seq}"
    if fatal:
        detail = f"{what} counts as corruption."
        reading.causes.append(Cause("framing", detail, f"{_KEEP_A_COPY} {remedy}.", quirk.seq))
    else:
        reading.kept = min(reading.kept, quirk.seq)
        reading.notes.append(
            f"{what} counts as a torn tail: the harness drops it and all that follows. "
            f"To prevent that, {remedy}."
        )


def _is_fatal(damage: Damage, findings: Findings, container: Container, strict: bool) -> bool:
    if damage.kind in ("over-limit", "unreadable"):
        return False  # our limits and our permissions, which the harness need not share
    if findings.verdict == "corrupt" or damage.kind == "bad-frame":
        return True
    if damage.kind == "torn-frame":
        return bool(findings.stranded)  # a frame can only be torn at the end of the file
    if damage.kind == "torn-line":
        return container == "zstd"
    return strict and not any(quirk.kind == "in-torn-frame" for quirk in findings.quirks)


def _damage_cause(damage: Damage, findings: Findings) -> Cause:
    remedy = START_AFRESH
    if findings.stranded:
        remedy = "Export the conversation and the stranded events, and hand them to a new session."
    elif damage.byte:
        remedy = f"{_KEEP_A_COPY} cut the file off after {damage.byte} bytes."
    detail = f"Reading stops at seq {damage.seq}: {damage.detail}."
    if damage.kind == "seq-gap" and findings.stranded[0].seq < damage.seq:
        detail += " Seqs repeat when two processes write one session."
    return Cause("numbering" if damage.kind == "seq-gap" else "framing", detail, remedy, damage.seq)
