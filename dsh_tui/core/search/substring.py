"""Counts a substring in the text of one index, and reads no session twice for the same one."""

from collections.abc import Collection, Iterator
from typing import Any
from weakref import WeakKeyDictionary

import apsw

from ..cancel import Cancel
from ..index.database import IndexDatabase
from ..index.packing import SEPARATOR, Unpacking
from ..index.tokens import fold_case

_FOLD_TO_ASCII = {b"k": "\u212a".encode(), b"s": "\u017f".encode()}


class Scanner:
    """Keeps the last needle's matches, since an open search is repeated whenever a log grows."""

    def __init__(self, db: apsw.Connection, unpacking: Unpacking) -> None:
        self._db, self._unpacking = db, unpacking
        self._needle = ""
        self._read_at: dict[int, int] = {}
        """By session number: its count of writes when it was read."""
        self._counts: dict[int, dict[int, int]] = {}
        """By session number and document id. Sessions without a match are left out."""

    def counts(self, needle: str, numbers: Collection[int], cancel: Cancel) -> dict[int, int]:
        """How often each document of these sessions holds it. Call it inside a transaction."""
        for _ in self.catch_up(needle, numbers, cancel):
            pass
        sessions = (counts for number, counts in self._counts.items() if number in numbers)
        return {id: count for counts in sessions for id, count in counts.items()}

    def catch_up(self, needle: str, numbers: Collection[int], cancel: Cancel) -> Iterator[None]:
        """Yields after each session that it reads for the first time, and may be left there."""
        if needle != self._needle:
            # What is typed further can only be where its beginning was.
            spared = self._read_at.keys() - self._counts if self._needle in needle else ()
            self._read_at = {number: self._read_at[number] for number in spared}
            self._needle, self._counts = needle, {}
        writes = dict(self._select("SELECT number, writes FROM sessions"))
        for number in self._read_at.keys() - writes:
            del self._read_at[number]
            self._counts.pop(number, None)
        due = {number for number, _ in writes.items() - self._read_at.items() if number in numbers}
        grown = due & self._read_at.keys()
        for number in sorted(due - grown):
            self._read(number, writes[number], cancel)
            yield
        for number in grown:  # with no pause, in which they could grow again and again
            self._read(number, writes[number], cancel)

    def _read(self, number: int, writes: int, cancel: Cancel) -> None:
        if counts := dict(self._matches(number, cancel)):
            self._counts[number] = counts
        else:
            self._counts.pop(number, None)
        self._read_at[number] = writes

    def _matches(self, number: int, cancel: Cancel) -> Iterator[tuple[int, int]]:
        needle = self._needle
        clue = _clue(needle)
        odd = [other for letter, other in _FOLD_TO_ASCII.items() if letter in clue]
        for first, frame in self._frames(number, cancel):
            if clue in frame.lower() or not (frame.isascii() or all(o not in frame for o in odd)):
                texts = fold_case(frame.decode()).split(SEPARATOR.decode())
                for id, text in enumerate(texts, first):
                    if count := text.count(needle):
                        yield id, count

    def _frames(self, number: int, cancel: Cancel) -> Iterator[tuple[int, bytes]]:
        """Each with the id of its first document."""
        for (first,) in self._select("SELECT first FROM blocks WHERE session = ?", number):
            cancel.check()
            [block] = self._select("SELECT edges, text FROM blocks WHERE first = ?", first)
            for positions, frame in self._unpacking.frames(*block):
                yield first + positions.start, frame

    def _select(self, sql: str, *values: int) -> list[Any]:
        """While a statement stays open, a cancel's interrupt would fail every later one too."""
        return self._db.execute(sql, values).fetchall()


_scanners: WeakKeyDictionary[IndexDatabase, Scanner] = WeakKeyDictionary()


def scanner_of(database: IndexDatabase) -> Scanner:
    if database not in _scanners:
        _scanners[database] = Scanner(database.db, database.unpacking)
    return _scanners[database]


def _clue(needle: str) -> bytes:
    """The longest part that can be sought in UTF-8 with only ASCII's case folded."""
    plain = "".join(c if c.isascii() or c.upper() == c.lower() else "\0" for c in needle)
    return max(plain.encode().split(b"\0"), key=len)
