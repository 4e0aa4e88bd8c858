"""Where a term occurs, and what that is worth to each turn (BM25, by kind of text).

A common word has thousands of hits, so three things are packed into plain numbers:

- a session's *key*: which database it is in, and its number there;
- a *place*: a key, and below it a turn;
- a *mark*: a place, and below it the class of a document, which `index/traits.py` lays out.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

import msgspec

from ..index import traits as t
from ..index.documents import IDENTIFIERS, ROLE_CODES
from ..index.traits import CLASS_BITS, OUTPUT, PROMPT, TITLE, TITLE_TURN, TURN_BITS
from .matches import Target

_WEIGHTS = (1.0, 0.7, 0.5, 0.2)
"""By kind of text: prompt, reply, title and output."""
_HALF_WORTH_AT = (1.2, 3.0, 1.2, 5.0)
"""By kind: so many documents earn half of what any number can."""
_USUAL_PROMPT_CHARS, _LENGTH_EFFECT = 1000, 0.75
_LONG_OUTPUT_SHARE = 0.3
_INHERITED_SHARE = 0.5
"""What a fork copied from its source is worth less, so that the source comes first."""
_SESSION_BITS = 32
_CLASS = 2**CLASS_BITS - 1
_KEY_SHIFT = TURN_BITS + CLASS_BITS

# Counting within a document calls back into Python, so it is done for few roles.
# `LIMIT -1` keeps the inner query apart, since FTS refuses that call inside an aggregate.
_SQL = f"""
SELECT json_group_array(mark), json_group_array(id) FROM (
    SELECT d.id - (layer = {IDENTIFIERS}) AS id,
        :base + (d.session << {_KEY_SHIFT}) + traits + (iif(:counted >> role & 1,
            min(occurrences(words), {t.MOST_REPEATS}), 1) << {t.REPEATS_SHIFT}) AS mark
    FROM words w CROSS JOIN documents d ON d.id = w.rowid
    WHERE words MATCH :words AND {{}} ORDER BY w.rowid LIMIT -1)"""
_decode = msgspec.json.Decoder(list[int]).decode


def _share(traits: int) -> float:
    """How much one document counts."""
    repeats = traits >> t.REPEATS_SHIFT
    if t.kind_of(traits) == PROMPT:
        chars = 0.75 * (1 << t.size_class(traits))
        return repeats / (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * chars / _USUAL_PROMPT_CHARS)
    return _LONG_OUTPUT_SHARE if t.is_long_output(traits) else float(repeats)


_SHARES = [_share(traits) for traits in range(_CLASS + 1)]


def session_key(target_number: int, session_number: int) -> int:
    return (target_number << _SESSION_BITS) + session_number


def split_session_key(key: int) -> tuple[int, int]:
    return divmod(key, 1 << _SESSION_BITS)


class Evidence:
    """Of one FTS expression, among so many `turns`. `also` is a further SQL test."""

    def __init__(self, targets: Sequence[Target], expression: str, turns: int, also: str) -> None:
        # A pair of Chinese characters can meet by chance, but not again and again.
        counted = 1 << ROLE_CODES["prompt"] | (
            0 if expression.isascii() else 1 << ROLE_CODES["reply"]
        )
        self._ids: list[list[int]] = []
        """Of its documents in each target, rising."""
        self._marks: list[list[int]] = []
        """One for each id."""
        for number, target in enumerate(targets):
            base = session_key(number, 0) << _KEY_SHIFT
            sql = _SQL.format(f"{target.conditions.sql} {also}")
            [(marks, ids)] = target.select(
                sql, {"words": expression, "base": base, "counted": counted}
            )
            self._marks.append(_decode(marks))
            self._ids.append(_decode(ids))
        self.hits = sum(map(len, self._ids))
        self.rarity, self.in_turns = _weigh(Counter(chain(*self._marks)), turns)
        """`in_turns` has, by place, what the term adds to that turn's score."""
        self.in_titles: dict[int, float] = {}
        """By session key."""
        self.in_best_turns: dict[int, float] = {}
        """By session key: the most that it adds to any one turn."""
        best = self.in_best_turns
        for place, worth in self.in_turns.items():
            if place & TITLE_TURN == TITLE_TURN:
                self.in_titles[place >> TURN_BITS] = worth
            elif worth > best.get(key := place >> TURN_BITS, 0.0):
                best[key] = worth
        for key in self.in_titles:
            del self.in_turns[key << TURN_BITS | TITLE_TURN]
        self.sessions = best.keys() | self.in_titles

    def documents(self, key: int, id_range: tuple[int, int]) -> dict[int, int]:
        """By id, the marks of its documents in this session, whose ids lie in that range."""
        target, _ = split_session_key(key)
        ids, marks = self._ids[target], self._marks[target]
        within = range(bisect_left(ids, id_range[0]), bisect_right(ids, id_range[1]))
        return {ids[at]: marks[at] for at in within if marks[at] >> _KEY_SHIFT == key}

    def in_target(self, target: int) -> tuple[list[int], list[int]]:
        """The ids of its documents there, and their marks."""
        return self._ids[target], self._marks[target]


def _weigh(documents_by_mark: Counter[int], turns: int) -> tuple[float, dict[int, float]]:
    """The term's rarity, and its worth in each place."""
    # By kind, then by place. The second four are the inherited ones.
    groups: list[dict[int, float]] = [{} for _ in range(8)]
    for mark, count in documents_by_mark.items():
        group, place = groups[mark >> 4 & 7], mark >> CLASS_BITS
        group[place] = group.get(place, 0.0) + count * _SHARES[mark & _CLASS]
    worth = dict.fromkeys(chain(*groups), 0.0)
    rarity = _rarity(len(worth), turns)
    # A word can be rare in prompts and yet all over the output, so each kind has its rarity.
    rarities = [_rarity(len(groups[kind]), turns) for kind in range(OUTPUT)] + [rarity]
    rarities[TITLE] = min(rarities[TITLE], rarities[PROMPT])
    for at, group in enumerate(groups):
        kind = at % 4
        weight = _WEIGHTS[kind] * rarities[kind] * (1 if at == kind else _INHERITED_SHARE)
        half = _HALF_WORTH_AT[kind]
        for place, share in group.items():
            worth[place] += weight * share / (share + half)
    return rarity, worth


def sessions_with_all_in_one_event(needs: list[list[Evidence]], targets: int) -> Iterator[int]:
    """The keys of those where one document, not a long output, is in at least one of each list."""
    rarest, *others = sorted(needs, key=lambda some: sum(one.hits for one in some))
    for target in range(targets):
        marks = dict(chain(*(zip(*one.in_target(target), strict=True) for one in rarest)))
        ids = set(marks)
        for some in others:
            ids = ids and ids.intersection(chain(*(one.in_target(target)[0] for one in some)))
        yield from (marks[id] >> _KEY_SHIFT for id in ids if not t.is_long_output(marks[id]))


def _rarity(found_in: int, turns: int) -> float:
    return math.log(1 + (max(turns - found_in, 0) + 0.5) / (found_in + 0.5))
