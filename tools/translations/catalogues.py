"""Reads, updates, checks and compiles a language's catalogue."""

import re
from io import BytesIO
from pathlib import Path
from string import Formatter

from babel.messages import Catalog, Message, mofile, pofile

from dsh_tui.core.language import LANGUAGES, LOCALE_FOLDER

TRANSLATED = [language for language in LANGUAGES if language != "en"]


def source_path(language: str) -> Path:
    return Path(LOCALE_FOLDER, f"{language}.po")


def compiled_path(language: str) -> Path:
    return Path(LOCALE_FOLDER, f"{language}.mo")


def read(language: str) -> Catalog:
    with source_path(language).open("rb") as file:
        return pofile.read_po(file, abort_invalid=True)


def update(catalogue: Catalog, template: Catalog) -> None:
    catalogue.update(template, no_fuzzy_matching=True, update_creation_date=False)
    catalogue.obsolete.clear()


def save(language: str, catalogue: Catalog) -> None:
    for message in catalogue:
        message.flags &= {"fuzzy"}  # Babel takes the % of "5% of" for a format
    with source_path(language).open("wb") as file:
        pofile.write_po(file, catalogue, width=0, include_lineno=False)
    compiled_path(language).write_bytes(compiled(catalogue))


def compiled(catalogue: Catalog) -> bytes:
    mofile.write_mo(file := BytesIO(), catalogue, use_fuzzy=False)
    return file.getvalue()


def untranslated(catalogue: Catalog) -> list[Message]:
    return [m for m in catalogue if m.id and (m.fuzzy or not all(forms(m.string)))]


def mismatched(catalogue: Catalog) -> list[Message]:
    """Those whose translation lacks a value of the English, adds one, or formats one otherwise."""
    return [
        message
        for message in catalogue
        if message.id
        and any(
            translation and _values(translation) != _values(english)
            for english, translation in zip(forms(message.id), forms(message.string), strict=False)
        )
    ]


def forms(text: str | tuple[str, ...] | list[str] | None) -> tuple[str, ...]:
    return tuple(text) if isinstance(text, tuple | list) else (text or "",)


def _values(text: str) -> set[object] | None:
    try:
        fields = {tuple(field) for _, *field in Formatter().parse(text) if field[0] is not None}
    except ValueError:  # a stray brace
        return None
    return fields | set(re.findall(r"%(?:\(\w+\))?[sr]", text))
