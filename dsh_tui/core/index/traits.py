"""All that the mode `best` needs to know of a document, packed into one number.

A common word is in thousands of documents. Reading one column of each, and counting equal numbers,
is several times as fast as grouping them in SQL.
"""

from .documents import ROLE_CODES, DocumentRow

PROMPT, REPLY, TITLE, OUTPUT = range(4)
"""The kinds of text. All that is not conversation counts as output."""
_KINDS = {ROLE_CODES["prompt"]: PROMPT, ROLE_CODES["reply"]: REPLY, ROLE_CODES["title"]: TITLE}

# From the highest bits down: the turn, room for a search to note how often a prompt has a word,
# whether it is inherited, its kind and its size class.
TURN_BITS, CLASS_BITS = 20, 10
REPEATS_SHIFT, MOST_REPEATS = 7, 7
TITLE_TURN = 2**TURN_BITS - 1
"""A title belongs to the whole session, so it gets a turn of its own."""
_SHORT_OUTPUT_CHARS = 1000


def traits_of(document: DocumentRow, inherited_events: int) -> int:
    kind = _KINDS.get(document.role, OUTPUT)
    turn = TITLE_TURN if kind == TITLE else min(document.turn, TITLE_TURN - 1)
    if kind == PROMPT:
        size = min(document.length.bit_length(), 15)
    else:  # few classes, or there would be as many numbers to weigh as there are documents
        size = int(kind == OUTPUT and document.length > _SHORT_OUTPUT_CHARS)
    return turn << CLASS_BITS | (document.seq < inherited_events) << 6 | kind << 4 | size


def kind_of(traits: int) -> int:
    return traits >> 4 & 3


def is_long_output(traits: int) -> bool:
    return kind_of(traits) == OUTPUT and size_class(traits) > 0


def size_class(traits: int) -> int:
    """Of a prompt, the bits in its length. Of output, 1 if it is long. Otherwise 0."""
    return traits & 15
