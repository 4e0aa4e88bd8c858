"""Finds the sessions that have a query character for character, though the index holds only words.

To the index, `MAX_INT` is the prose "max int", and `--author` is any "author". Only the text can
tell them apart, so the likeliest sessions are read until a screenful has the query as typed.
"""

from collections.abc import Iterable
from itertools import chain

from ..index.database import IndexDatabase
from ..index.tokens import fold_case

_ENOUGH_SESSIONS = 12
_MOST_CHARS_READ = 4_000_000
_CHARS_PER_LOOKUP = 2000
"""Looking a document up takes as long as reading this many characters."""


def verbatim_documents(
    text: str, sessions: Iterable[tuple[int, IndexDatabase, list[int]]]
) -> dict[int, int]:
    """By session key, the first document that holds `text`, which is in folded case.

    Each of `sessions` is a key, its database and the ids of the documents to read.
    """
    found: dict[int, int] = {}
    chars_left = _MOST_CHARS_READ
    for key, database, ids in sessions:
        ids = ids[: chars_left // _CHARS_PER_LOOKUP + 1]
        parts = (
            (id, part)
            for (_, (head, rest)), id in zip(database.documents(ids), ids, strict=True)
            for part in chain([head], rest)
        )
        for id, part in parts:
            chars_left -= max(len(part), _CHARS_PER_LOOKUP)
            if text in fold_case(part):
                found[key] = id
            if key in found or chars_left <= 0:
                break
        if len(found) == _ENOUGH_SESSIONS or chars_left <= 0:
            break
    return found
