"""Where a term occurs, and what that is worth to each turn (BM25, by kind of text).

A common word has thousands of hits, so three things are packed into plain numbers:

- a session's *key*: which database it is in, and its number there;
- a *place*: a key, and below it a turn;
- a *mark*: a place, and below it the class of a document, which `index/traits.py` lays out.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import chain, compress

import msgspec

from ..index import traits as t
from ..index.documents import IDENTIFIERS, ROLE_CODES
from ..index.traits import CLASS_BITS, OUTPUT, PROMPT, TITLE, TURN_BITS
from .matches import Target

_WEIGHTS = (1.0, 0.7, 0.5, 0.2)
"""By kind of text: prompt, reply, title and output."""
_HALF_WORTH_AT = (1.2, 3, 1.2, 5)
"""By kind: so many documents earn half of what any number can."""
_USUAL_PROMPT_CHARS, _LENGTH_EFFECT = 1000, 0.75
_LONG_OUTPUT_SHARE = 0.3
_INHERITED_SHARE = 0.5
"""What a fork copied from its source is worth less, so that the source comes first."""
_SESSION_BITS = 32
_CLASS = 2**CLASS_BITS - 1

# Counting within a document calls back into Python, so it is done for few roles.
# `LIMIT -1` keeps the inner query apart, since FTS refuses that call inside an aggregate.
_SQL = f"""
SELECT json_group_array(mark), json_group_array(id) FROM (
    SELECT d.id - (layer = {IDENTIFIERS}) AS id,
        :base + (d.session << {TURN_BITS + CLASS_BITS}) + traits + (iif(:counted >> role & 1,
            min(occurrences(words), {t.MOST_REPEATS}), 1) << {t.REPEATS_SHIFT}) AS mark
    FROM words w CROSS JOIN documents d ON d.id = w.rowid
    WHERE words MATCH :words AND {{}} LIMIT -1)"""
_decode = msgspec.json.Decoder(list[int]).decode


@cache
def _share(traits: int) -> float:
    """How much one document counts."""
    repeats = traits >> t.REPEATS_SHIFT
    if t.kind_of(traits) == PROMPT:
        chars = 0.75 * (1 << t.size_class(traits))
        return repeats / (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * chars / _USUAL_PROMPT_CHARS)
    return _LONG_OUTPUT_SHARE if t.is_long_output(traits) else repeats


def session_key(target_number: int, session_number: int) -> int:
    return (target_number << _SESSION_BITS) + session_number


def split_session_key(key: int) -> tuple[int, int]:
    return divmod(key, 1 << _SESSION_BITS)


class Evidence:
    """Of one FTS expression, among so many `turns`. `also` is a further SQL test."""

    def __init__(self, targets: Sequence[Target], expression: str, turns: int, also: str) -> None:
        self.ids: list[int] = []
        self.marks: list[int] = []
        """One for each id."""
        # A pair of Chinese characters can meet by chance, but not again and again.
        counted = 1 << ROLE_CODES["prompt"] | (
            0 if expression.isascii() else 1 << ROLE_CODES["reply"]
        )
        for number, target in enumerate(targets):
            base = session_key(number, 0) << TURN_BITS + CLASS_BITS
            sql = _SQL.format(f"{target.conditions.sql} {also}")
            [(marks, ids)] = target.select(
                sql, {"words": expression, "base": base, "counted": counted}
            )
            self.marks += _decode(marks)
            self.ids += _decode(ids)
        self._counts = Counter(self.marks)
        # By kind, then by place. The second four are the inherited ones.
        groups: list[dict[int, float]] = [{} for _ in range(8)]
        for mark, count in self._counts.items():
            group, place = groups[mark >> 4 & 7], mark >> CLASS_BITS
            group[place] = group.get(place, 0) + count * _share(mark & _CLASS)
        self.worth: dict[int, float] = {}
        """By place: what the term adds to that turn's score."""
        self.rarity = _rarity(len(set[int]().union(*groups)), turns)
        # A word can be rare in prompts and yet all over the output, so each kind has its rarity.
        rarities = [_rarity(len(groups[kind]), turns) for kind in range(OUTPUT)] + [self.rarity]
        rarities[TITLE] = min(rarities[TITLE], rarities[PROMPT])
        for at, group in enumerate(groups):
            kind, worth = at % 4, self.worth
            weight = _WEIGHTS[kind] * rarities[kind] * (1 if at == kind else _INHERITED_SHARE)
            half = _HALF_WORTH_AT[kind]
            for place, share in group.items():
                worth[place] = worth.get(place, 0) + weight * share / (share + half)
        self.sessions = {place >> TURN_BITS for place in self.worth}

    def documents(self, sessions: set[int]) -> dict[int, int]:
        """The marks of its documents in these sessions, by id."""
        wanted = {mark for mark in self._counts if mark >> CLASS_BITS + TURN_BITS in sessions}
        return dict(
            compress(zip(self.ids, self.marks, strict=True), map(wanted.__contains__, self.marks))
        )

    def ids_by_session(self) -> dict[int, list[int]]:
        """Its documents, by session key."""
        ids = defaultdict[int, list[int]](list)
        for id, mark in zip(self.ids, self.marks, strict=True):
            ids[mark >> CLASS_BITS + TURN_BITS].append(id)
        return ids


def in_one_document(needs: list[list[Evidence]]) -> set[int]:
    """The marks of the documents that are in at least one of each list."""
    rarest, *others = sorted(needs, key=lambda some: sum(len(one.ids) for one in some))
    marks = {id: mark for one in rarest for id, mark in zip(one.ids, one.marks, strict=True)}
    ids = set(marks)
    for some in others:
        ids = ids and ids.intersection(chain.from_iterable(one.ids for one in some))
    return {marks[id] for id in ids}


def _rarity(found_in: int, turns: int) -> float:
    return math.log(1 + (max(turns - found_in, 0) + 0.5) / (found_in + 0.5))
