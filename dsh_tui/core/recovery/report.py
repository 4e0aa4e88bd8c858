"""Everything that the inspector says about one session."""

import os
from collections.abc import Collection, Generator
from itertools import takewhile
from typing import TypeVar

from msgspec import Struct

from ..catalog.summary import SessionInfo
from ..log.closers import closers_of
from ..log.model import Event
from ..log.versions import NEWEST_VERSION
from ..stores.findings import Findings
from ..stores.jsonl.frames import is_zstd
from ..stores.jsonl.naming import named_version
from ..transcript.items import Call, Item
from ..transcript.session import Moment
from . import placement, remains
from .causes import Cause, Fault
from .contents import content_causes
from .framing import Container, read_as_harness
from .survey import Survey

T = TypeVar("T")


class Report(Struct, frozen=True, kw_only=True):
    now: Moment
    rows: list[Event]
    """The readable ones."""
    findings: Findings
    container: Container
    size: int | None
    """Of a JSONL log, in bytes."""
    kept: int
    """How many of the readable events the harness would keep."""
    closers: list[Event]
    """What closes the kept events. None while a writer is known to hold the session."""
    turn: int | None
    """The open one."""
    calls: dict[remains.Outcome, list[Call]]
    unsent: list[Item]
    """A reply that was cut off, and prompts that were never delivered."""
    unfinished: list[Event]
    children: list[SessionInfo]
    crashes: list[remains.Crash]
    stranded: Moment
    stranded_events: int
    refusals: list[Cause]
    """Empty if no cause is known, which is no promise that it opens."""
    faults: list[Fault]
    """Other files that break the list that it is in."""
    notes: list[str]
    in_root: bool
    """It lies where a harness would look."""

    @property
    def info(self) -> SessionInfo:
        return self.now.info

    @property
    def dropped(self) -> int:
        """How many events a repair would delete."""
        return 0 if self.refusals else self.now.events - self.kept + self.stranded_events

    @property
    def is_damaged(self) -> bool:
        """Under a live writer, a torn tail is only a write in progress."""
        return self.findings.damage is not None and not is_live(self.info)


def is_live(info: SessionInfo) -> bool:
    return info.state == "running" and info.certain


def build_report(
    now: Moment, sessions: Collection[SessionInfo], survey: Survey
) -> Generator[None, None, Report]:
    """Works in short slices. `sessions` is the whole list, and `survey` is of that list."""
    info, header, findings = now.info, now.log.header, now.log.findings
    rows = now.log.rows[: now.rows]
    calls, crashes = remains.open_calls(now), list(remains.earlier_crashes(now))
    turn = now.log.state.open_turn.turn
    container, size = _container(info)
    reading = read_as_harness(header, rows, findings, container)
    place = placement.place_of(info.entry.path, header)
    own = [fault.cause for fault in survey.faults if fault.path == info.entry.path]
    in_root = bool(place and (place.in_project or own))
    hidden = placement.hidden_by_name(info)
    refusals = list(dict.fromkeys(own + ([hidden] if hidden else []) + reading.causes))
    if in_root and header and (container == "zstd") != info.entry.path.endswith(".zstd"):
        detail = "The file's name and its contents disagree on whether it is compressed."
        refusals.append(Cause("wrong-name", detail, "Restore the file that the harness wrote."))
    kept = rows if reading.kept == now.events else [row for row in rows if row.end <= reading.kept]
    if header:
        items = takewhile(lambda item: item.seq < reading.kept, now.timeline)
        refusals += yield from content_causes(header, kept, items, current=container != "sqlite")
    root = place.root + os.sep if place and in_root else None
    return Report(
        now=now,
        rows=rows,
        findings=findings,
        container=container,
        size=size,
        kept=reading.kept,
        closers=[] if is_live(info) else closers_of(kept, now.log.state.version),
        turn=turn,
        calls=calls,
        unsent=[item for item in now.timeline.tail if item.kind in ("stream", "queued")],
        unfinished=remains.unfinished(rows),
        children=remains.crashed_children(info, sessions),
        crashes=crashes,
        stranded=(yield from remains.stranded_conversation(now, findings.stranded)),
        stranded_events=sum(row.end - row.seq for row in findings.stranded),
        refusals=refusals,
        faults=[
            fault
            for fault in survey.faults
            if root and fault.path.startswith(root) and fault.path != info.entry.path
        ],
        notes=reading.notes + _whereabouts(info, container, in_root),
        in_root=in_root,
    )


def _container(info: SessionInfo) -> tuple[Container, int | None]:
    entry = info.entry
    if entry.live or entry.key.startswith(f"{entry.path}#"):
        return "sqlite", None
    if entry.key.startswith(f"{entry.path}/"):
        return "zip", None
    try:
        with open(entry.path, "rb") as file:
            return "zstd" if is_zstd(file.read(4)) else "plain", file.seek(0, os.SEEK_END)
    except OSError:
        return "plain", None


def _whereabouts(info: SessionInfo, container: Container, in_root: bool) -> list[str]:
    header = info.header
    if container == "sqlite":
        return ["Only the releases 0.1.0 and 0.1.1 open this store; later ones have no SQLite."]
    if header is None or header.version > NEWEST_VERSION:
        return []
    notes = []
    if not in_root:
        renamed = container != "zip" and named_version(os.path.basename(info.entry.path)) is None
        notes.append(
            f"The harness does not look {'at a file of this name' if renamed else 'here'}. It "
            f"expects {placement.harness_path(header, container == 'zstd')} in its sessions folder."
        )
    if header.version < NEWEST_VERSION:
        notes.append(
            f"The current harness first converts a v{header.version} log to a new "
            f"v{NEWEST_VERSION} file, which can renumber the events, and keeps this file as it is."
        )
    return notes
