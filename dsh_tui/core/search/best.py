"""The mode `best`: ranks sessions by how well they fit a query that may be half remembered.

Each turn is scored by itself, so that a long session is neither favoured nor buried. A session has
the score of its best turn and its title, and a little for the words that it has in other turns.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from ..index import traits
from ..index.traits import CLASS_BITS, TITLE_TURN, TURN_BITS
from .clues import Clue, ClueFinder
from .evidence import in_one_document
from .results import Fit, Match
from .terms import QueryTerms

_OTHER_TURNS_SHARE = 0.25
_HIT_WEIGHTS = (1.0, 0.9, 0.3, 0.6)
"""By kind of text, for choosing the hit to show. The title is on screen anyway."""


class Tier(NamedTuple):
    """How a session falls short. A lower tier comes first, whatever the scores."""

    lacks_exact_query: bool
    lacks_a_word: bool
    needs_correction: bool


class Candidate(Struct, gc=False):
    """A session that fits well enough."""

    tier: Tier
    score: float
    key: int
    place: int
    """Its best turn."""
    has: int
    """A bit for each of the query's words that it has."""


class BestSearch:
    """Looks a query up, and scores the sessions. Keys, places and marks are those of `evidence`."""

    def __init__(self, query: QueryTerms, finder: ClueFinder) -> None:
        self._query = query
        finder.start_query()
        self._typed = typed = [finder.look_up(term) for term in query.terms]
        if query.everything not in _words_by_session(typed).values():
            self._typed = typed = [part for clue in typed for part in finder.in_parts(clue, query)]
        self._as_typed = _words_by_session(typed)
        is_complete = query.everything in self._as_typed.values()
        self.words = typed if is_complete else typed + finder.corrections(typed)
        # In a sentence, the order of the words says little.
        self.clues = self.words + ([] if query.is_sentence else finder.neighbours(self.words))
        needs = [
            [one.evidence for one in self.words if one.term.covers & bit] for bit in query.bits
        ]
        self._with_every_word = in_one_document(needs)
        may_be_exact = self._with_every_word and (query.looks_pasted or query.verbatim)
        self.word_for_word = finder.exact(query) if may_be_exact else None
        self.exact = self.word_for_word if query.looks_pasted else None
        """The same, if it counts for the ranking."""
        self.candidates = self._candidates()
        """In no order."""

    def fit(self, candidate: Candidate, *, follows_a_partial_match: bool) -> Fit:
        """How it falls short of the query as it was typed."""
        query, as_typed = self._query, self._as_typed.get(candidate.key, 0)
        used = {
            query.named(clue.term.covers)[0]: clue.term.correction
            for clue in reversed(self.words)  # so that the likeliest correction is named
            if clue.term.correction
            and candidate.key in clue.evidence.sessions
            and not as_typed & clue.term.covers
        }
        missing = query.named(query.everything & ~candidate.has)
        match: Match = (
            "some" if missing or follows_a_partial_match else "corrected" if used else "all"
        )
        return Fit(match, missing, match == "some" and not missing, tuple(used.items()))

    def documents(self, candidates: Sequence[Candidate]) -> list[list[int]]:
        """For each, the ids of its documents with any of the words. The first explains it best."""
        best_turns = {one.place for one in candidates}
        scores = {one.key: defaultdict[int, float](float) for one in candidates}
        weighed = [(clue, clue.weight * clue.evidence.rarity) for clue in self.clues]
        if self.exact:
            weighed.append((self.exact, 2 * sum(worth for _, worth in weighed)))
        in_best_turn = set()
        for clue, worth in weighed:
            for id, mark in clue.evidence.documents(set(scores)).items():
                place = mark >> CLASS_BITS
                scores[place >> TURN_BITS][id] += worth * _HIT_WEIGHTS[traits.kind_of(mark)]
                if place in best_turns:
                    in_best_turn.add(id)
        # Of two that are as good, the earlier is where the matter came up.
        return [
            sorted(by_id, key=lambda id: (id not in in_best_turn, -by_id[id], id))
            for by_id in scores.values()
        ]

    def _candidates(self) -> list[Candidate]:
        query, as_typed = self._query, self._as_typed
        has = as_typed if self.clues == self._typed else _words_by_session(self.clues)
        # Some long log has every word of any sentence, so a sentence must lie in one event.
        has_sentence = {
            mark >> CLASS_BITS + TURN_BITS
            for mark in self._with_every_word
            if not traits.is_long_output(mark)
        }
        exact = self.exact.evidence.sessions if self.exact else set()
        corrected = _words_by_session(self.words) if self.words is not self._typed else as_typed

        @cache
        def is_enough(words: int, has_typed_word: bool) -> bool:
            """Guessed words alone make no partial match, or nonsense would find something."""
            return words == query.everything or (has_typed_word and query.is_enough(words))

        keys = {key for key, words in has.items() if is_enough(words, key in as_typed)}
        candidates = []
        for key, (score, place) in self._scores(keys).items():
            is_full = key in exact or (
                key in has_sentence if query.is_sentence else has[key] == query.everything
            )
            is_corrected = is_full and corrected.get(key) != as_typed.get(key)
            tier = Tier(key not in exact, not is_full, is_corrected)
            candidates.append(Candidate(tier, round(score, 9), key, place, has[key]))
        return candidates

    def _scores(self, keys: set[int]) -> dict[int, tuple[float, int]]:
        """By session: its score, and its best turn."""
        clues = [*self.clues, self.exact] if self.exact else self.clues
        places = set[int]().union(*(clue.evidence.worth for clue in clues))
        turns = dict.fromkeys(sorted(one for one in places if one >> TURN_BITS in keys), 0.0)
        anywhere = dict.fromkeys(keys, 0.0)
        for clue in clues:
            worth, weight, most = clue.evidence.worth, clue.weight, dict[int, float]()
            for place in turns.keys() & worth:
                turns[place] += (value := weight * worth[place])
                if place & TITLE_TURN != TITLE_TURN and value > most.get(place >> TURN_BITS, 0):
                    most[place >> TURN_BITS] = value
            for key, value in most.items():
                anywhere[key] += value
        exact = self.exact.evidence.worth if self.exact else {}

        def merit(place: int) -> tuple[bool, bool, float, int]:
            return place & TITLE_TURN != TITLE_TURN, place in exact, turns[place], -place

        scores = {}
        for key, place in {one >> TURN_BITS: one for one in sorted(turns, key=merit)}.items():
            title = key << TURN_BITS | TITLE_TURN
            own = 0 if place == title else turns[place]
            others = _OTHER_TURNS_SHARE * (anywhere[key] - own)
            scores[key] = own + others + turns.get(title, 0), place
        return scores


def _words_by_session(clues: Iterable[Clue]) -> dict[int, int]:
    words = defaultdict[int, int](int)
    for clue in clues:
        covers = clue.term.covers
        for key in clue.evidence.sessions:
            words[key] |= covers
    return words
