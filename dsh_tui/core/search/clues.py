"""Looks up the words of a query: with their other endings, their typos and their neighbours."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, product

from msgspec import Struct
from msgspec.structs import replace

from ..index.documents import IDENTIFIERS
from .evidence import Evidence
from .matches import Target
from .patterns import Phrase
from .terms import QueryTerms, Term
from .vocabulary import Vocabulary

_NEIGHBOURS_WEIGHT, _NEAR_TOKENS = 0.5, 2
_RARE_DOCUMENTS = 6
"""A word in no more documents may be a typo that someone has made before."""
_MOST_CORRECTED_WORDS, _CHOICES_PER_WORD = 2, 3
_REMEMBERED_WORDS = 64


class Clue(Struct, frozen=True, eq=False):
    """Something that was looked for, and where it is."""

    term: Term
    evidence: Evidence
    weight: float = 1


class ClueFinder:
    """For one state of the index. It keeps the last query's evidence: typing changes one word."""

    def __init__(self, targets: Sequence[Target]) -> None:
        sessions = (one for target in targets for one in target.scope.sessions.values())
        self._turns = sum(one.info.summary.turns or 1 for one in sessions if one.info.summary)
        self.targets = targets
        self._found: dict[tuple[str, str], Evidence] = {}
        self._found_before: dict[tuple[str, str], Evidence] = {}
        vocabulary = Vocabulary(target.scope.database for target in targets)
        self._forms = lru_cache(_REMEMBERED_WORDS)(vocabulary.forms)
        self._one_typo_from = lru_cache(_REMEMBERED_WORDS)(vocabulary.one_typo_from)

    def start_query(self) -> None:
        self._found_before, self._found = self._found, {}

    def look_up(self, term: Term, weight: float = 1) -> Clue:
        """An ordinary word is sought with its other endings too."""
        if word := term.plain_word:
            # An unfinished word covers the forms that go on from it.
            covered = word if term.spellings[0].prefix else None
            forms = [
                one for one in self._forms(word) if one != word and one[: len(word)] != covered
            ]
            others = [Phrase([one], False) for one in forms]
            term = replace(term, spellings=term.spellings + others)
        return Clue(term, self._evidence(term.expression), weight)

    def in_parts(self, clue: Clue, query: QueryTerms) -> list[Clue]:
        """A `snake_case` name that is nowhere is sought word by word. It is never corrected."""
        parts = [] if clue.evidence.hits else query.split(clue.term)
        return [*map(self.look_up, parts)] or [clue]

    def exact(self, query: QueryTerms) -> Clue:
        """The whole query, word for word."""
        expression = " AND ".join(phrase.expression for phrase in query.whole)
        evidence = self._evidence(expression, f"AND layer != {IDENTIFIERS}")
        return Clue(Term(query.whole, query.everything), evidence)

    def corrections(self, typed: list[Clue]) -> list[Clue]:
        """For the rarest words, commoner ones that are one typo away."""

        def documents(clue: Clue) -> int:
            """In all sessions, so that a filter does not make a known word look mistyped."""
            return max(self._forms(clue.term.plain_word).total(), clue.evidence.hits)

        doubtful = [
            one for one in typed if one.term.may_be_mistyped and documents(one) <= _RARE_DOCUMENTS
        ]
        clues = []
        for clue in sorted(doubtful, key=documents)[:_MOST_CORRECTED_WORDS]:
            word = clue.term.plain_word
            near = self._one_typo_from(word).most_common()
            choices = [(other, count) for other, count in near if other not in self._forms(word)]
            for other, count in choices[:_CHOICES_PER_WORD]:
                if count > documents(clue):
                    term = Term([Phrase([other], False)], clue.term.covers, other, correction=other)
                    # Of two ways to correct a word, the commoner is the likelier.
                    clues.append(self.look_up(term, (count / choices[0][1]) ** 0.25))
        return clues

    def neighbours(self, words: list[Clue]) -> list[Clue]:
        """Neighbours in the query that stand close together in a text, or are written as one."""
        spellings: dict[int, list[Phrase]] = {clue.term.covers: [] for clue in words}
        # A word that is nowhere comes after its corrections. It may yet be half of `websocket`.
        for clue in sorted(words, key=lambda clue: not clue.evidence.hits):
            if not clue.term.spellings[0].is_unspaced:
                spellings[clue.term.covers] += clue.term.spellings[:2]
        clues = []
        for (first, before), (second, after) in pairwise(spellings.items()):
            if pairs := list(product(before[:3], after[:3])):
                near = [f"NEAR({a.expression} {b.expression}, {_NEAR_TOKENS})" for a, b in pairs]
                joined = [Phrase(["".join(a.tokens + b.tokens)], b.prefix) for a, b in pairs]
                term = Term(joined, first | second)
                evidence = self._evidence(" OR ".join((*near, term.expression)))
                clues.append(Clue(term, evidence, _NEIGHBOURS_WEIGHT))
        return clues

    def _evidence(self, expression: str, also: str = "") -> Evidence:
        key = expression, also
        known = self._found.get(key) or self._found_before.get(key)
        self._found[key] = known or Evidence(self.targets, expression, self._turns, also)
        return self._found[key]
