"""Fields typed into a query, such as `tool:bash` or `since:2w`. Anything else is text."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from ..errors import DshError
from ..index.documents import DocumentRole
from ..index.tokens import tokens_of
from ..language import listed, tr
from ..log.surface import SURFACES
from .patterns import MODES

ROLES_BY_WORD: dict[str, tuple[DocumentRole, ...]] = {
    "prompt": ("prompt",),
    "reply": ("reply",),
    "call": ("tool-call",),
    "output": ("tool-result",),
    "reasoning": ("reasoning",),
    "context": ("context",),
    "title": ("title",),
}
CHOICES: dict[str, tuple[str, ...]] = {
    "is": ("failed",),
    "in": tuple(ROLES_BY_WORD),
    "surface": SURFACES,
    "mode": MODES,
    "sort": ("relevance", "newest"),
}
"""The fields that have fixed values. They take several, with commas between."""
FIELDS = ("file", "tool", "project", "since", "until", "not", "session", *CHOICES)

_SYNONYMS = {
    **{f"{word}s": word for word in ("prompt", "call", "title")},
    **{"replies": "reply", "tool-call": "call", "tool-result": "output", "result": "output"},
}
COLONS, COMMAS = "[:：]", "[,，、]"
"""A Chinese keyboard types wide ones, and curly quotes."""
# `file://` and `in::` are not fields.
_PIECES = re.compile(
    rf"""(?P<name>{"|".join(FIELDS)}){COLONS}(?!//|:)(?:["“](?P<quoted>[^"“”]+)["”]|(?P<bare>\S+))\s*
    | (?:["“][^"“”]+["”](?!\S)|\S+)\s*""",
    re.VERBOSE,
)


class TypedQuery(Struct, frozen=True):
    text: str
    """All that is not a field."""
    values: dict[str, list[str]] = field(default_factory=dict)
    """By field. Bad ones are left out."""
    hints: list[str] = field(default_factory=list)
    """What is wrong with each bad value."""

    @classmethod
    def parse(cls, query: str) -> "TypedQuery":
        text, values, hints = [], dict[str, list[str]](), []
        for piece in _PIECES.finditer(query):
            if not (name := piece["name"]):
                text.append(piece[0])
                continue
            for value in _values(name, piece["quoted"] or piece["bare"]):
                if hint := _hint(name, value):
                    hints.append(hint)
                else:
                    values.setdefault(name, []).append(value)
        return cls("".join(text), values, hints)

    def last(self, name: str) -> str | None:
        return self.values[name][-1] if name in self.values else None

    def time(self, name: str) -> int | None:
        """Of `since` or `until`, in Unix ms."""
        value = self.last(name)
        return None if value is None else _time(name, value)


def with_field(query: str, name: str, values: Iterable[str]) -> str:
    """The query with these values in place of those that it had for this field."""
    kept = "".join(piece[0] for piece in _PIECES.finditer(query) if piece["name"] != name)
    given = list(values)
    if name in CHOICES and given:
        given = [",".join(given)]
    fields = [f'{name}:"{value}"' if " " in value else f"{name}:{value}" for value in given]
    # In front, so that the word being typed stays last.
    return " ".join((*fields, kept))


def _values(name: str, typed: str) -> Iterator[str]:
    if name in CHOICES:
        words = filter(None, re.split(COMMAS, typed.lower()))
        return (_SYNONYMS.get(word, word) for word in words)
    return filter(None, re.split(COMMAS, typed)) if name == "tool" else iter([typed])


def _time(name: str, value: str) -> int:
    from ..when import parse_when  # few searches need `datetime`

    return parse_when(value, end_of_day=name == "until")


def _hint(name: str, value: str) -> str | None:
    if name in CHOICES and value not in CHOICES[name]:
        choices = listed(CHOICES[name])
        return tr(
            "{field}:{value} was left out; {field}: takes {choices}.",
            field=name,
            value=value,
            choices=choices,
        )
    if name == "not" and not tokens_of(value):
        return tr("not:{value} was left out; not: takes a word or a phrase.", value=value)
    if name in ("since", "until"):
        try:
            _time(name, value)
        except DshError:
            return tr(
                "{field}:{value} was left out; write a time like 3d, 2w, yesterday or 2026-03-01.",
                field=name,
                value=value,
            )
    return None
