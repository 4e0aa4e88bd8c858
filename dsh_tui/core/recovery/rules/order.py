"""Puts the rows of a damaged log back in order: each once, and one writer's after the other's."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

import msgspec

from ...log.closers import NOT_STARTED, OUTCOME_UNKNOWN
from ...log.model import Event
from ..flaws import Flaws
from .output import as_object

_MOST_WRITERS = 4
"""How many take turns at one time."""


class _Branch:
    """What one writer wrote. No seq occurs twice in it."""

    def __init__(self) -> None:
        self.rows: list[Event] = []
        self.seqs: set[int] = set()

    def add(self, run: list[Event]) -> None:
        self.rows += run
        self.seqs.update(row.seq for row in run)


def in_order(rows: Sequence[Event], flaws: Flaws) -> list[Event]:
    branches: list[_Branch] = []
    for run in _runs(_without_repeats(_with_plausible_seqs(rows, flaws), flaws)):
        recent = reversed(branches[-_MOST_WRITERS:])
        free = [one for one in recent if one.seqs.isdisjoint(row.seq for row in run)]
        continued = [one for one in free if one.rows[-1].end == run[0].seq]
        if not free:
            branches.append(_Branch())
        branch = (continued or free or branches[-1:])[0]
        if branch.rows and run[0].seq < branch.rows[-1].seq:
            flaws.note("disorder", run[0].seq)
        branch.add(run)
    ordered: list[Event] = []
    for branch in branches:
        _join(ordered, sorted(branch.rows, key=attrgetter("seq")), flaws)
    _note_gaps(ordered, flaws)
    return ordered


def _with_plausible_seqs(rows: Sequence[Event], flaws: Flaws) -> Iterator[Event]:
    """Renumber each row with a garbled seq, known by exactly filling its neighbours' gap."""
    seqs = {row.seq for row in rows}
    for index, row in enumerate(rows):
        due = rows[index - 1].end if index else 0
        fits = index + 1 < len(rows) and rows[index + 1].seq == due + row.end - row.seq
        if fits and due not in seqs:
            flaws.note("disorder", due)
            yield msgspec.structs.replace(row, seq=due)
        else:
            yield row


def _without_repeats(rows: Iterator[Event], flaws: Flaws) -> Iterator[Event]:
    seen: set[tuple[int, str, int, int]] = set()
    for row in rows:
        identity = row.seq, row.type, row.time, hash(bytes(row.raw))
        if identity in seen:
            flaws.note("disorder", row.seq)
        else:
            seen.add(identity)
            yield row


def _runs(rows: Iterator[Event]) -> Iterator[list[Event]]:
    """Stretches of consecutive seqs."""
    run: list[Event] = []
    for row in rows:
        if run and row.seq != run[-1].end:
            yield run
            run = []
        run.append(row)
    if run:
        yield run


def _join(ordered: list[Event], branch: list[Event], flaws: Flaws) -> None:
    """Append a writer's rows, without the closers that one wrote for the other's open turn."""
    if ordered:
        flaws.note("two-writers", branch[0].seq)
        if all(map(_may_close, branch)):
            return
        start = len(ordered)
        while start and ordered[start - 1].seq >= branch[0].seq and _may_close(ordered[start - 1]):
            start -= 1
        if not start or ordered[start - 1].seq < branch[0].seq:
            del ordered[start:]
    ordered += branch


def _may_close(row: Event) -> bool:
    if row.type == "tool/result":
        error = as_object(as_object(row.data).get("error"))
        return error.get("code") in (OUTCOME_UNKNOWN, NOT_STARTED)
    if row.type == "turn/end":
        return as_object(row.data).get("reason") == {"kind": "interrupted"}
    return row.type == "step/end" or (row.type == "session/end-seed" and not row.data)


def _note_gaps(rows: list[Event], flaws: Flaws) -> None:
    reached = 0
    for row in sorted(rows, key=attrgetter("seq")):
        if row.seq > reached:
            flaws.note("missing-events", reached, count=row.seq - reached)
        reached = max(reached, row.end)
