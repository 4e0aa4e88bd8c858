"""The mode `best`: ranks sessions by how well they fit a query that may be half remembered.

Each turn is scored by itself, so that a long session is neither favoured nor buried. A session has
the score of its best turn and its title, and a little for the words that it has in other turns.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from ..index import traits
from ..index.traits import CLASS_BITS, TURN_BITS
from .clues import Clue, ClueFinder
from .evidence import sessions_with_all_in_one_event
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
        self._has = self._as_typed if self.clues == typed else _words_by_session(self.clues)
        # Some long log has every word of any sentence, so a sentence must lie in one event.
        self._has_sentence = self._with_sentence(len(finder.targets)) if query.is_sentence else ()
        may_be_exact = is_complete and (query.looks_pasted or query.verbatim)
        self.word_for_word = finder.exact(query) if may_be_exact else None
        self.exact = self.word_for_word if query.looks_pasted else None
        """The same, if it counts for the ranking."""
        self._scored = [*self.clues, self.exact] if self.exact else self.clues
        self._turns = _weighted_sum((one.weight, one.evidence.in_turns) for one in self._scored)
        """The score of each turn, by place."""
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

    def documents(self, key: int, id_range: tuple[int, int]) -> list[int]:
        """The ids of a session's documents with any of the words. The first explains it best."""
        weighed = [(clue, clue.weight * clue.evidence.rarity) for clue in self.clues]
        if self.exact:
            weighed.append((self.exact, 2 * sum(worth for _, worth in weighed)))
        scores, places = defaultdict[int, float](float), dict[int, int]()
        for clue, worth in weighed:
            for id, mark in clue.evidence.documents(key, id_range).items():
                scores[id] += worth * _HIT_WEIGHTS[traits.kind_of(mark)]
                places[id] = mark >> CLASS_BITS
        exact = self.exact.evidence.in_turns if self.exact else {}
        # Of two that are as good, the earlier is where the matter came up.
        best_turn = max(
            set(places.values()), key=lambda one: (one in exact, self._turns.get(one, 0), -one)
        )
        return sorted(scores, key=lambda id: (places[id] != best_turn, -scores[id], id))

    def _with_sentence(self, targets: int) -> set[int]:
        words, bits = self.words, self._query.bits
        needs = [[one.evidence for one in words if one.term.covers & bit] for bit in bits]
        return set(sessions_with_all_in_one_event(needs, targets))

    def _candidates(self) -> list[Candidate]:
        query, as_typed = self._query, self._as_typed
        exact = self.exact.evidence.sessions if self.exact else set()
        corrected = _words_by_session(self.words) if self.words is not self._typed else as_typed

        @cache
        def tier_of(
            words: int, typed: int, corrected: int, is_exact: bool, has_sentence: bool
        ) -> Tier | None:
            # Guessed words alone make no partial match, or nonsense would find something.
            if words != query.everything and not (typed and query.is_enough(words)):
                return None
            is_full = is_exact or (has_sentence if query.is_sentence else words == query.everything)
            return Tier(not is_exact, not is_full, is_full and corrected != typed)

        scores, sentence, candidates = self._scores(), self._has_sentence, []
        for key, words in self._has.items():
            tier = tier_of(
                words, as_typed.get(key, 0), corrected.get(key, 0), key in exact, key in sentence
            )
            if tier:
                candidates.append(Candidate(tier, scores[key], key, words))
        return candidates

    def _scores(self) -> dict[int, float]:
        """By session key. A turn with the exact query is its session's best, whatever its score."""
        turns, clues = self._turns, self._scored
        is_one_word = len(clues) == 1
        best_turns = (
            clues[0].evidence.in_best_turns if is_one_word else _highest_by_session(turns.items())
        )
        if self.exact:
            best_turns |= _highest_by_session(
                (at, turns[at]) for at in self.exact.evidence.in_turns
            )
        # The words of the best turn are among those that count once more below.
        return _weighted_sum(
            (
                (1 - _OTHER_TURNS_SHARE, best_turns),
                *((one.weight * _OTHER_TURNS_SHARE, one.evidence.in_best_turns) for one in clues),
                *((one.weight, one.evidence.in_titles) for one in clues),
            )
        )


def _weighted_sum(parts: Iterable[tuple[float, dict[int, float]]]) -> dict[int, float]:
    total: dict[int, float] = {}
    for weight, values in parts:
        if weight == 1 and not total:
            total = values.copy()
            continue
        for key, value in values.items():
            total[key] = total.get(key, 0.0) + weight * value
    return total


def _highest_by_session(scores: Iterable[tuple[int, float]]) -> dict[int, float]:
    """Of scores by place."""
    highest: dict[int, float] = {}
    for place, score in scores:
        if score > highest.get(key := place >> TURN_BITS, 0.0):
            highest[key] = score
    return highest


def _words_by_session(clues: Iterable[Clue]) -> dict[int, int]:
    words = defaultdict[int, int](int)
    for clue in clues:
        covers = clue.term.covers
        for key in clue.evidence.sessions:
            words[key] |= covers
    return words
