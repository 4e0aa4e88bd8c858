"""What was going on when a session stopped, and what earlier crashes left in it."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Literal

from msgspec import Struct

from ..catalog.listing import Listing
from ..catalog.summary import NEEDS_ATTENTION, SessionInfo
from ..log import payloads as p
from ..log.model import Event
from ..log.versions import current_type, decode_as
from ..transcript.items import Call, Turn
from ..transcript.session import Moment

CallGroup = Literal["unknown", "never-started", "finished"]


class Crash(Struct, frozen=True):
    """An earlier crash, whose turn a resume has closed."""

    turn: int
    end: Event
    unknown_calls: int
    inherited: bool


def _group_of(call: Call) -> CallGroup:
    """By the ending that the transcript shows. One still running goes where a crash puts it."""
    match call.ending.outcome:
        case "ok" | "failed":
            return "finished"
        case "running":
            return "unknown" if call.started or call.result else "never-started"
        case outcome:
            return outcome


def open_calls(now: Moment) -> dict[CallGroup, list[Call]]:
    groups: dict[CallGroup, list[Call]] = {"unknown": [], "never-started": [], "finished": []}
    if now.open_turn is None:
        return groups
    backwards = (now.timeline[index] for index in reversed(range(now.timeline.settled)))
    for item in reversed(list(takewhile(lambda item: item.kind != "turn", backwards))):
        if isinstance(item, Call):
            groups[_group_of(item)].append(item)
    return groups


def unfinished(rows: Sequence[Event]) -> list[Event]:
    """Approvals and compactions since the last turn or resume that never ended, and the summary
    of such a compaction."""
    bounds = ("turn/end", "session/end-seed")
    waiting: dict[tuple[str, str], Event] = {}
    for row in reversed(list(takewhile(lambda row: row.type not in bounds, reversed(rows)))):
        match current_type(row.type):
            case "approval/asked":
                waiting["approval", decode_as(row.raw, p.ApprovalAsked).id] = row
            case "approval/decided":
                waiting.pop(("approval", decode_as(row.raw, p.ApprovalDecided).id), None)
            case "compaction/start" | "compaction/summary":
                waiting["compaction", ""] = row
            case "compaction/end":
                waiting.pop(("compaction", ""), None)
    return list(waiting.values())


def earlier_crashes(now: Moment) -> Iterator[Crash]:
    calls: list[Call] = []
    for item in now.timeline.stored:
        if isinstance(item, Turn):
            calls = []
        elif isinstance(item, Call):
            calls.append(item)
        elif item.kind == "ending":
            end = decode_as(item.events[0].raw, p.TurnEnd)
            if end.reason.kind == "interrupted":
                unknown = sum(_group_of(call) == "unknown" for call in calls)
                yield Crash(end.turn, item.events[0], unknown, item.seq < now.inherited)


def crashed_children(info: SessionInfo, listing: Listing) -> list[SessionInfo]:
    """The subagents, at any depth, that crashed too. Resuming a parent does not repair them."""
    keys = listing.families.descendants(info.key, subagents_only=True)
    family = filter(None, map(listing.everything.get, keys))
    return [child for child in family if child.state in NEEDS_ATTENTION]
