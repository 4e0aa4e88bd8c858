"""Which words the index has: other endings of a word, and words that are one typo away."""

from collections import Counter
from collections.abc import Iterable

import Stemmer

from ..index.database import IndexDatabase
from ..log import jsontext
from ..sequences import shared_start

_MOST_FORMS = 12
_SHORTEST_TO_CORRECT = 4
_START = 3
"""Words that begin with the same so many letters are few enough to compare one by one."""
_AFTER_ALL = "\U0010ffff"


class Vocabulary:
    def __init__(self, databases: Iterable[IndexDatabase]) -> None:
        self._databases = list(databases)
        self._stem = Stemmer.Stemmer("english").stemWord

    def forms(self, word: str) -> Counter[str]:
        """The words with the same stem, each with the number of documents that have it."""
        stem = self._stem(word)
        shared = word[: shared_start(stem, word)]
        # A stem's last vowel may be missing from a word: use and using, copi and copy.
        start = shared[:-1] if len(shared) > 2 and shared[-1] in "eiy" else shared
        known = self._starting_with(start) if len(word) > 2 else self._exactly([word])
        forms = Counter(
            {other: count for other, count in known.items() if self._stem(other) == stem}
        )
        return Counter(dict(forms.most_common(_MOST_FORMS)))

    def one_typo_from(self, word: str) -> Counter[str]:
        """With one letter more, less or different, or two neighbours swapped."""
        from jellyfish import damerau_levenshtein_distance as distance

        if len(word) < _SHORTEST_TO_CORRECT:
            return Counter()
        # A typo in the first letters puts the right word far away in the alphabet.
        respelled = {word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(_START)}
        for at in range(_START):
            for letter in ("", *"abcdefghijklmnopqrstuvwxyz"):
                respelled |= {word[:at] + letter + word[at:], word[:at] + letter + word[at + 1 :]}
        known = self._starting_with(word[:_START]) | self._exactly(respelled)
        similar = (other for other in known if abs(len(other) - len(word)) < 2 and other.isalpha())
        return Counter({other: known[other] for other in similar if distance(word, other) == 1})

    def _starting_with(self, start: str) -> Counter[str]:
        sql = "SELECT term, doc FROM vocabulary WHERE term >= ? AND term < ?"
        return self._select(sql, start, start + _AFTER_ALL)

    def _exactly(self, words: Iterable[str]) -> Counter[str]:
        sql = "SELECT term, doc FROM json_each(?) j CROSS JOIN vocabulary ON term = j.value"
        return self._select(sql, jsontext.dumps(sorted(words)).decode())

    def _select(self, sql: str, *values: str) -> Counter[str]:
        counts = Counter[str]()
        for database in self._databases:
            counts.update(dict(database.select(sql, values)))
        return counts
