"""The modes that take a query literally. They order their matches as the harness does."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any

from msgspec import Struct

from ..cancel import Cancel
from ..catalog.catalog import ListedSession
from ..index.documents import DocumentRow
from ..index.packing import LazyText
from .hits import FoundDocument
from .matches import Matches, Target, known_by_id, matches_of
from .passages import passage_of
from .patterns import TextSpan
from .request import SearchRequest
from .snippets import snippet_of

_ROWS_PER_SESSION = 8
"""A guess at how many of the best rows it takes to meet one more session."""
_SPARE_ROWS = 16
_GROWTH = 8


class LiteralMethod:
    def __init__(self, request: SearchRequest, targets: list[Target], cancel: Cancel) -> None:
        self._pattern, self._targets, self._cancel = request.pattern, targets, cancel
        self._by_time = request.order == "newest" or not request.pattern.text

    def sessions(self, count: int) -> list[FoundDocument]:
        return self._first(count, per_session=True)

    def documents(self, session: ListedSession, count: int) -> list[FoundDocument]:
        """The targets hold no other session."""
        return self._first(count, per_session=False)

    def counted(self) -> Iterator[tuple[Target, Matches]]:
        for target in self._targets:
            for matches in matches_of(target.scope, self._pattern, self._cancel)[-1:]:
                yield target, matches

    def snip(self, row: DocumentRow, text: LazyText, size: int) -> tuple[str, tuple[TextSpan, ...]]:
        if self._pattern.text:
            return snippet_of(text, self._pattern, size)
        return passage_of(row, text, [], size)

    def _first(self, count: int, *, per_session: bool) -> list[FoundDocument]:
        found = []
        for target in self._targets:
            ranking = Ranking(target, per_session=per_session, by_time=self._by_time)
            found += ranking.first(matches_of(target.scope, self._pattern, self._cancel), count)
        return [one.document for one in sorted(found, key=attrgetter("rank"))[:count]]


class Ranked(Struct, gc=False):
    rank: tuple[Any, ...]
    document: FoundDocument


class Ranking:
    """SQLite keeps only the best rows, and Python settles their ties."""

    def __init__(self, target: Target, *, per_session: bool, by_time: bool) -> None:
        self._target, self._scope = target, target.scope
        self._per_session, self._by_time = per_session, by_time
        self._found: dict[int, Ranked] = {}
        """By session number, or by document id."""

    def first(self, tiers: list[Matches], count: int) -> list[Ranked]:
        """The first `count` hits or, with `per_session`, sessions by their best hit."""
        for tier, matches in enumerate(tiers[-1:] if self._by_time else tiers):
            stages = self._stages(matches, min(count, 2**40))
            while len(self._found) < count and (stage := next(stages, None)):
                self._fill(stage[0], tier, count, stage[1])
        return sorted(self._found.values(), key=attrgetter("rank"))[:count]

    def _stages(self, matches: Matches, count: int) -> Iterator[tuple[Matches, int]]:
        """The best scores, the next best, then all matches; each with how many rows to ask for.

        Looking up a document costs more than scoring it, and the first stage is usually enough.
        """
        few = count + _SPARE_ROWS
        many = few + (count * _ROWS_PER_SESSION if self._per_session else 0)
        if matches.is_indexed and not self._by_time:
            best = matches.best(self._scope, many + _SPARE_ROWS)
            if not (is_all := len(best) < many + _SPARE_ROWS):
                best = [one for one in best if one[1] > best[-1][1]]  # its ties may be cut off
            end = few
            while end < len(best) and best[end][1] == best[end - 1][1]:
                end += 1
            yield from ((known_by_id(dict(some)), few) for some in (best[:end], best[end:]) if some)
            if is_all:
                return
        yield matches, many

    def _fill(self, matches: Matches, tier: int, count: int, size: int) -> None:
        keys = "0, 0" if self._by_time else f"-{matches.score}, length"
        more = True
        while more and len(self._found) < count:
            rows = matches.select(
                self._target,
                f"{keys}, -time, seq, session, d.id",
                f"ORDER BY 1, 2, 3 LIMIT {size}",
                without=self._found if self._per_session else (),
            )
            if more := len(rows) == size:
                last = rows[-1][:3]  # rows that tie with it may have been cut off
                while rows and rows[-1][:3] == last:
                    rows.pop()
            self._take(rows, tier, count)
            size *= _GROWTH

    def _take(self, rows: list[Any], tier: int, count: int) -> None:
        found = self._found
        for merit, tied in groupby(rows, itemgetter(0, 1, 2)):
            if len(found) >= count:
                return
            for *_, seq, number, id in tied:
                other = found.get(unit := number if self._per_session else id)
                if other is None or other.rank[:2] == (tier, merit):
                    session = self._scope.sessions[number]
                    rank = tier, merit, session.info.id, session.entry.key, -seq, id
                    if other is None or rank < other.rank:
                        found[unit] = Ranked(rank, FoundDocument(self._scope.database, id, session))
