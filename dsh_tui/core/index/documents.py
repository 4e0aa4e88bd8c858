"""Documents: the pieces of text that a search can hit."""

from collections.abc import Iterable, Iterator
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from .identifiers import identifier_words

DocumentRole = Literal[
    "prompt", "reply", "tool-call", "tool-result", "reasoning", "context", "other", "title"
]
ROLES: tuple[DocumentRole, ...] = get_args(DocumentRole)
TYPES = (
    "assistant/message",
    "tool/call",
    "tool/result",
    "user/message",
    "steering/message",
    "todo/write",
    "turn/end",
    "agent/inbox/spliced",
    "tool/ptc-dispatch",
    "tool/ptc-dispatch-start",
    "tool/code-dispatch",
    "tool/code-dispatch-start",
    "session/title",
    "subagent/descriptor",
    "command/run",
)
"""The event types that can have text."""

# The index stores a type, a role or a surface as its position in TYPES, ROLES or SURFACES.
TYPE_CODES = {name: code for code, name in enumerate(TYPES)}
ROLE_CODES = {name: code for code, name in enumerate(ROLES)}
CURRENT, SHADOWED, LOG_ONLY = range(3)

# One event can give several documents, since the library searches exactly what the harness does
# and the browser searches what a person reads. Each is in a layer, and a search picks its layers.
PLAIN = 0
"""What every search looks at."""
WHOLE_REPLY = 1
"""A reply together with its tool calls, which `tool/call` events repeat."""
SPLIT_REPLY = 2
"""The same without the repetition: its words, and each call that never started."""
EXTRA = 3
"""Nested calls and undelivered prompts, which the harness does not search."""
REASONING = 4
CLOSER = 5
ESCAPED = 6
"""A call or result with escapes, which glue themselves to the next word: `\\nimport`."""
UNESCAPED = 7
"""The same as a person reads it."""
BEST_ONLY = 8
"""Titles, slash commands, names of attachments, and JSON results with their escapes resolved."""
IDENTIFIERS = 9
"""The words inside the identifiers of the document before it. Only `best` looks at it."""
NOT_IN_BEST = 16
"""Added to the layer of a JSON result that has a readable twin in BEST_ONLY."""
READ_BY_PEOPLE = frozenset((PLAIN, SPLIT_REPLY, EXTRA, UNESCAPED, BEST_ONLY))


class DocumentRow(Struct, array_like=True, gc=False):
    """What a search can filter and rank by. Each field is a column of the `documents` table."""

    seq: int
    surface: int
    layer: int
    length: int
    """Of the text as logged."""
    time: int
    type: int
    role: int
    turn: int
    tool: str
    failed: bool = False
    """It is the end of a turn that failed. The `calls` table knows which calls did."""
    stranded: int | None = None
    """Its place among the events that lie beyond the log's damage."""
    traits: int = 0
    """Set when the log has been read, since only then is it known what was inherited."""


class Document(DocumentRow, array_like=True, gc=False):
    text: str = ""


def with_identifiers(documents: Iterable[Document]) -> Iterator[Document]:
    """Each document, and after it the words inside its identifiers, if it has any."""
    for document in documents:
        words = identifier_words(document.text) if document.layer in READ_BY_PEOPLE else ""
        yield document
        if words:
            yield replace(document, layer=IDENTIFIERS, text=words)
