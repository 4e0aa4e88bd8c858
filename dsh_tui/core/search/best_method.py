"""The pages, counts and snippets of the mode `best`."""

from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from ..catalog.catalog import ListedSession
from ..index.database import IndexDatabase
from ..index.documents import DocumentRow
from ..index.packing import LazyText
from .best import BestSearch, Candidate
from .clues import ClueFinder
from .evidence import session_key, split_session_key
from .hits import FoundDocument
from .matches import Matches, Target, indexed
from .passages import TermFinder, VerbatimFinder, passage_of
from .patterns import TextSpan
from .request import SearchRequest
from .selection import Selection
from .terms import QueryTerms
from .verbatim import verbatim_documents


class BestMethod:
    def __init__(self, request: SearchRequest, targets: list[Target], finder: ClueFinder) -> None:
        self._targets, self._by_time = targets, request.order == "newest"
        terms = QueryTerms(request.pattern.text, prefix=request.pattern.prefix)
        self._search = BestSearch(terms, finder)
        self._any_word = " OR ".join(clue.term.expression for clue in self._search.clues)
        self._ranked = sorted(self._search.candidates, key=self._rank)
        self._verbatim_text = terms.verbatim
        self._verbatim = self._find_verbatim()
        """By session key: a document that has the query character for character."""
        self._ranked.sort(key=lambda one: one.key not in self._verbatim)
        partial = (rank for rank, one in enumerate(self._ranked) if one.has != terms.everything)
        self._first_partial = next(partial, len(self._ranked))

    def sessions(self, count: int) -> list[FoundDocument]:
        documents = map(self._hits, self._ranked[:count])
        return [self._found(rank, ids[0], len(ids)) for rank, ids in enumerate(documents)]

    def documents(self, session: ListedSession, count: int) -> list[FoundDocument]:
        for rank, candidate in enumerate(self._ranked):
            if self._session(candidate) is session:
                ids = self._hits(candidate)
                return [self._found(rank, id, len(ids)) for id in ids[:count]]
        return []

    def counted(self) -> Iterator[tuple[Target, Matches]]:
        ranked = [split_session_key(one.key) for one in self._ranked]
        for at, target in enumerate(self._targets):
            if scope := target.scope.only(number for which, number in ranked if which == at):
                yield replace(target, scope=scope), indexed(scope, self._any_word, "0")

    def snip(self, row: DocumentRow, text: LazyText, size: int) -> tuple[str, tuple[TextSpan, ...]]:
        return passage_of(row, text, self._finders, size)

    @cached_property
    def _finders(self) -> list[TermFinder | VerbatimFinder]:
        search = self._search
        rarest_first = sorted(search.words, key=lambda clue: -clue.evidence.rarity)
        clues = [search.exact, *rarest_first, *search.clues[len(search.words) :]]
        finders = [TermFinder(clue.term.spellings) for clue in clues if clue and clue.evidence.hits]
        return [VerbatimFinder(self._verbatim_text), *finders] if self._verbatim else [*finders]

    def _find_verbatim(self) -> dict[int, int]:
        if self._by_time or not (self._verbatim_text and self._search.word_for_word):
            return {}
        evidence = self._search.word_for_word.evidence
        exact = (
            (one.key, self._database(one), [*evidence.documents(one.key, self._id_range(one))])
            for one in self._ranked
            if one.key in evidence.sessions
        )
        return verbatim_documents(self._verbatim_text, exact)

    def _rank(self, one: Candidate) -> tuple[object, ...]:
        info = self._session(one).info
        if self._by_time:
            shortfall = one.tier.lacks_a_word, one.tier.needs_correction
            return shortfall, -self._last_hits[one.key], info.entry.key
        return one.tier, -round(one.score, 9), -info.updated_at, info.entry.key

    @cached_property
    def _last_hits(self) -> dict[int, int]:
        """By session key: the time of its latest hit."""
        times: dict[int, int] = {}
        for at, target in enumerate(self._targets):
            rows = indexed(target.scope, self._any_word, "0").select(
                target, "d.session, max(time)", "GROUP BY 1"
            )
            times |= {session_key(at, number): time for number, time in rows}
        return times

    def _hits(self, candidate: Candidate) -> list[int]:
        """The ids of a session's hits, as they are listed."""
        ids = self._search.documents(candidate.key, self._id_range(candidate))
        if not self._by_time:
            verbatim = self._verbatim.get(candidate.key)
            return ids if verbatim is None else sorted(ids, key=lambda id: id != verbatim)
        sql = "SELECT d.id FROM json_each(?) j CROSS JOIN documents d ON d.id = j.value"
        rows = self._database(candidate).select(f"{sql} ORDER BY time DESC, seq DESC", (str(ids),))
        return [id for (id,) in rows]

    def _id_range(self, candidate: Candidate) -> tuple[int, int]:
        return self._database(candidate).id_range(split_session_key(candidate.key)[1])

    def _database(self, candidate: Candidate) -> IndexDatabase:
        return self._targets[split_session_key(candidate.key)[0]].scope.database

    def _session(self, candidate: Candidate) -> ListedSession:
        target, number = split_session_key(candidate.key)
        return self._targets[target].scope.sessions[number]

    def _found(self, rank: int, id: int, hits: int) -> FoundDocument:
        one = self._ranked[rank]
        fit = self._search.fit(one, follows_a_partial_match=rank > self._first_partial)
        return FoundDocument(self._database(one), id, self._session(one), fit, hits)


def best_method(request: SearchRequest, selection: Selection) -> BestMethod:
    """A page, its counts and a session's hits come from one weighing, so the selection keeps it."""
    states = [scope.database.state() for scope in selection.scopes]

    def finder() -> tuple[list[Target], ClueFinder]:
        return (targets := request.targets(selection)), ClueFinder(targets)

    found = selection.remembered("finder", (request.filtering, states), finder)
    return selection.remembered(
        "method", (request.identity, states), lambda: BestMethod(request, *found)
    )
