"""Messages for people. Each is one whole sentence with named values, so it can be translated.

They are English, except within `speaking("zh")`. That holds for the block's own thread and tasks,
so the other threads of a program that opens the browser keep their English exceptions.
"""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from gettext import GNUTranslations, NullTranslations

# The command that was typed. There are two, since another program also installs a `dsh-tui`.
PROGRAM = "dsh-logs" if os.path.basename(sys.argv[0]).lower().startswith("dsh-logs") else "dsh-tui"
LANGUAGES = ("en", "zh")
LOCALE_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "locale")
LATER = "later"
"""The context, in a catalogue, of the messages of `tr_later`."""
_FIELD = r"\{(\w+)[^{}]*\}"

_language = ContextVar("language", default="en")


@contextmanager
def speaking(language: str) -> Iterator[None]:
    """Enter it before importing the screens, whose key bindings are worded on import."""
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


def current_language() -> str:
    return _language.get()


@cache
def catalogue(language: str) -> NullTranslations:
    if language == "en":
        return NullTranslations()
    with open(os.path.join(LOCALE_FOLDER, f"{language}.mo"), "rb") as file:
        return GNUTranslations(file)


def tr(message: str, /, **values: object) -> str:
    """`tr("{path} does not exist.", path=path)`. The message must be a literal.

    `{program}` needs no value: it is the command's name, as in "`{program} list` shows the ids".
    The value of `{cause}` goes through `translated`.
    """
    return _filled(catalogue(_language.get()).gettext(message), values)


def tr_count(one: str, many: str, count: int, /, **values: object) -> str:
    """`tr_count("{count:,} hit", "{count:,} hits", n)`: the form that fits the count."""
    form = catalogue(_language.get()).ngettext(one, many, count)
    return _filled(form, {"count": count, **values})


def tr_as(meaning: str, message: str, /, **values: object) -> str:
    """`tr_as("a tool's name", "Read")`, where the same English has another meaning elsewhere."""
    return _filled(catalogue(_language.get()).pgettext(meaning, message), values)


def listed(items: Iterable[str]) -> str:
    return tr_as("between the items of a list", ", ").join(items)


def with_remark(text: str, remark: str) -> str:
    """Such as "cart.py (3 changes)", in the language's own brackets."""
    return tr("{text} ({remark})", text=text, remark=remark)


def paragraph(sentences: Iterable[str]) -> str:
    """Join sentences with a space, but none after Chinese punctuation, which is wide enough."""
    return "".join(one if one.endswith(("。", "：")) else f"{one} " for one in sentences).rstrip()


def tr_later(message: str, /, **values: object) -> str:
    """English in any language, for text that is stored. Show it through `translated`."""
    return message.format_map(values)


def translated(english: str) -> str:
    """The translation of what `tr_later` made, or of a common error of the system or a library.

    Any other text comes back as it is.
    """
    for pattern, translation in _later_messages(_language.get()):
        if found := re.fullmatch(pattern, english, re.DOTALL):
            values = found.groupdict()
            if "cause" in values:
                values["cause"] = translated(values["cause"])
            return re.sub(_FIELD, r"{\1}", translation).format_map(values)
    return english


@cache
def _later_messages(language: str) -> list[tuple[str, str]]:
    """Patterns and translations: first those that only add to a cause, then the longest."""
    prefix, pairs = f"{LATER}\x04", []
    for key, translation in getattr(catalogue(language), "_catalog", {}).items():
        if isinstance(key, str) and key.startswith(prefix):
            pieces = re.split(_FIELD, key.removeprefix(prefix))
            pieces[::2] = map(re.escape, pieces[::2])
            pieces[1::2] = (f"(?P<{name}>.*?)" for name in pieces[1::2])
            pairs.append(("".join(pieces), translation))
    return sorted(pairs, key=lambda pair: (not pair[0].startswith("(?P<cause>"), -len(pair[0])))


def _filled(message: str, values: dict[str, object]) -> str:
    if "{" not in message:
        return message
    if "cause" in values:
        values["cause"] = translated(str(values["cause"]))
    return message.format_map({"program": PROGRAM, **values})
