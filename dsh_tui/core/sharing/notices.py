"""What whoever prints or exports a log should know that it lacks."""

from collections.abc import Iterator

from ..language import tr
from ..log.model import Header
from ..stores.findings import Findings
from ..stores.protocol import Entry


def notices_about(
    entry: Entry, header: Header | None, findings: Findings, *, is_written: bool
) -> Iterator[str]:
    """While a log `is_written`, a torn tail is only a write in progress."""
    name = header.id if header else entry.name
    if (damage := findings.damage) and not (is_written and findings.verdict == "torn"):
        yield tr(
            "In {id}, reading stops at seq {seq}: {cause}; see `{program} inspect`.",
            id=name,
            seq=damage.seq,
            cause=damage.detail,
        )
    if findings.garbling:
        yield tr("Some of {id} is not UTF-8, and is garbled; see `{program} inspect`.", id=name)
    if entry.superseded:
        yield tr(
            "This log of {id} may be out of date: the harness has moved the session into its "
            "SQLite store.",
            id=name,
        )
