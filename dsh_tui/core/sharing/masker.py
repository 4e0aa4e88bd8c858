"""Replaces known secrets in any text: whole, escaped, cut short or broken across lines."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from html import escape
from itertools import pairwise
from json.encoder import encode_basestring, encode_basestring_ascii
from urllib.parse import quote, unquote

from ahocorasick_rs import AhoCorasick, BytesAhoCorasick, Implementation, MatchKind
from msgspec import Struct

from ..log.text import unescaped, without_escapes
from .accounts import names_an_account, stored_signs
from .home_names import home_spellings
from .rules import searchable
from .secret import OBSCURING, Secret, SecretKind, looks_random

_PIECE = 8
"""This much of a secret is masked wherever it stands, unless it reads as ordinary words."""
_WORDY_PIECE = 16
"""This much is masked even if it reads as words."""
_SHORTEST_CUT_END = 4
"""This much of its start is masked at the end of a text that was cut short."""
_LINE_BREAK = 24
"""The most that may stand between two pieces of a wrapped secret: a margin, a line number."""
_UNICODE_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}")
_is_alphanumeric = re.compile(r"[A-Za-z0-9]").match
_follows_an_escape = re.compile(r"(?<=\\[nrt])|(?<=%[0-9A-F]{2})").match

Substitution = tuple[int, int, str]
"""A start, an end, and what to put there."""


class MaskedValue(Struct, frozen=True):
    """One secret that an export leaves out."""

    kind: SecretKind
    placeholder: str
    value: str


class _Spelling(Struct, frozen=True, gc=False):
    """One way in which a secret is written."""

    text: str
    placeholder: str
    kept: int = 0
    """How many of its first characters are not the secret, but only lead up to it."""
    whole_word: bool = False
    account: bool = False
    """A user's bare name, which is masked only where it names an account."""


class _SpellingTable:
    def __init__(self, spellings: list[_Spelling]) -> None:
        self._spellings, texts = spellings, [one.text for one in spellings]
        matcher = AhoCorasick(texts, MatchKind.LeftmostLongest, implementation=_matcher_for(texts))
        self.find = matcher.find_matches_as_indexes

    def stretches(self, text: str, matches: list[tuple[int, int, int]]) -> Iterator[Substitution]:
        for index, start, end in matches:
            spelling = self._spellings[index]
            if spelling.whole_word:
                is_joined = start and not spelling.kept and _is_alphanumeric(text, start - 1)
                if (is_joined and not _follows_an_escape(text, start)) or (
                    _is_alphanumeric(text, end) and _is_alphanumeric(text, end - 1)
                ):
                    continue
            if spelling.account and not names_an_account(text, start, end):
                continue
            yield start + spelling.kept, end, spelling.placeholder


class Masker:
    def __init__(self, secrets: Iterable[Secret]) -> None:
        self.masked: list[MaskedValue] = []
        self.placeholders: dict[str, str] = {}
        """By the secret's value."""
        secrets = list(secrets)
        originals = _originals(secrets)
        self._name(secrets, originals)
        spellings: dict[str, _Spelling] = {}
        self._pieces: dict[str, tuple[_Spelling, int]] = {}
        self._starts: dict[str, _Spelling] = {}
        public = {one.value: one.public for one in secrets if one.public}
        for secret in secrets:
            if len(secret.value) >= _WORDY_PIECE and secret.value in originals:
                continue  # as a piece of its original, it takes along a rest on the next line
            for spelling in _spellings(secret, self.placeholders[secret.value]):
                if spellings.setdefault(spelling.text, spelling) is spelling:
                    self._add_pieces(spelling, secret, public.get(secret.value, 0))
        self._piece_places = list(self._pieces.values())
        # Whole secrets go first, or `password: admin` would hide that `admin!2026` stands there.
        self._tables = [
            _SpellingTable([one for one in spellings.values() if bool(one.kept) == has_lead])
            for has_lead in (False, True)
        ]
        users = {searchable(one.value): one.value for one in secrets if one.kind == "user"}
        accounts = [
            _Spelling(text, self.placeholders[name], whole_word=True, account=True)
            for text, name in users.items()
        ]
        self._tables.append(_SpellingTable(accounts))
        pieces = AhoCorasick(self._pieces, implementation=_matcher_for(self._pieces))
        self._find_pieces = pieces.find_matches_as_indexes
        # A field's value is masked by its name, with no text before it.
        everyday = (one.value for one in secrets if one.is_ordinary and one.kind != "user")
        fields = (value if value.lstrip("-").isdigit() else f'{value}"' for value in everyday)
        texts = {text[:_WORDY_PIECE] for text in (*spellings, *self._pieces, *fields)}
        texts.update(sign for name in users for sign in stored_signs(name))
        stored = {form for text in texts for form in _escapings(searchable(text))[:3]}
        stored.update(OBSCURING)
        self._find_stored = BytesAhoCorasick(
            [text.encode() for text in stored], implementation=_matcher_for(stored)
        )

    def may_be_in(self, stored: bytes) -> bool:
        """A quick test on undecoded JSON, which spares most events a closer look."""
        return bool(self._find_stored.find_matches_as_indexes(stored))

    def _name(self, secrets: list[Secret], originals: dict[str, str]) -> None:
        """A copy that was cut short, or a name in another case, shares a placeholder."""
        provided = {one.value: one.kind for one in secrets if one.public or one.lines}
        counts, named = Counter[str](), dict[str, str]()
        for secret in secrets:
            value = originals.get(secret.value, secret.value)
            identity = value.casefold() if secret.kind in ("user", "word") else value
            if identity not in named:
                kind = provided.get(value, secret.kind)
                counts[kind] += 1
                named[identity] = _placeholder(kind, counts[kind])
                self.masked.append(MaskedValue(kind, named[identity], value))
            self.placeholders[secret.value] = named[identity]

    def _add_pieces(self, spelling: _Spelling, secret: Secret, public: int) -> None:
        if secret.is_ordinary:
            return
        text = spelling.text
        self._starts.setdefault(text[:_SHORTEST_CUT_END], spelling)
        if secret.kind != "word":
            for at in range(max(0, public - _PIECE + 1), len(text) - _PIECE + 1):
                self._pieces.setdefault(text[at : at + _PIECE], (spelling, at))

    def mask(self, text: str, *, may_be_cut: bool = False) -> str:
        """`may_be_cut` is for a title or a stream, which can stop a few letters into a secret."""
        if not self.masked:
            return text
        if "\x1b" in text:
            # A colour can start inside a secret. Such a text loses its colours.
            bare = without_escapes(text)
            masked = self._replace(text)
            return masked if without_escapes(masked) == (bare := self._replace(bare)) else bare
        masked = self._replace(text)
        if _UNICODE_ESCAPE.search(masked) and (decoded := unescaped(masked)) != (
            again := self._replace(decoded)
        ):
            masked = again
        return self._mask_cut_end(masked) if may_be_cut else masked

    def _replace(self, text: str) -> str:
        plain = searchable(text)
        for table in self._tables:
            if matches := table.find(plain):
                text = _with_stretches_replaced(text, table.stretches(plain, matches))
                plain = searchable(text)
        if self._find_pieces(plain):
            text = _with_stretches_replaced(text, self._broken(plain))
        return text

    def _broken(self, text: str) -> Iterator[Substitution]:
        """Each piece grows for as long as the text agrees with the secret."""
        done = looked_at = 0
        for index, start, end in self._find_pieces(text, overlapping=True):
            if end <= looked_at:
                continue
            spelling, at = self._piece_places[index]
            secret, shift = spelling.text, at - start
            while start > max(done, looked_at - _PIECE, -shift) and (
                text[start - 1] == secret[start - 1 + shift]
            ):
                start -= 1
            while end < min(len(text), len(secret) - shift) and text[end] == secret[end + shift]:
                end += 1
            looked_at = end
            head, tail = secret[: start + shift][-_PIECE:], secret[end + shift :][:_PIECE]
            before = _across_a_break(head[::-1], text[max(done, start - _LINE_BREAK) : start][::-1])
            after = _across_a_break(tail, text[end : end + _LINE_BREAK])
            if not (before or after or _gives_away(text[start:end])):
                continue
            if before and start + shift < _PIECE:
                yield start - before, start - before + len(head), spelling.placeholder
            yield max(start, done), end, spelling.placeholder if start >= done else ""
            done = end
            if after and len(secret) - end - shift < _PIECE:
                yield end + after - len(tail), end + after, spelling.placeholder
                done = looked_at = end + after

    def _mask_cut_end(self, text: str) -> str:
        end = len(text.rstrip("….")) if text.endswith(("…", "...")) else len(text)
        for start in range(max(0, end - 2 * _WORDY_PIECE), end - _SHORTEST_CUT_END + 1):
            spelling = self._starts.get(text[start : start + _SHORTEST_CUT_END])
            if spelling and spelling.text.startswith(text[start:end]):
                return text[:start] + spelling.placeholder + text[end:]
        return text


def _matcher_for(patterns: Collection[str]) -> Implementation:
    """A table is the fastest, but takes long to build for long patterns, and memory for many."""
    is_small = len(patterns) < 10_000 and max(map(len, patterns), default=0) < 200
    return Implementation.DFA if is_small else Implementation.ContiguousNFA


def _originals(secrets: list[Secret]) -> dict[str, str]:
    """For each value that is only the start of another secret, that secret."""
    values = sorted(
        {one.value for one in secrets if one.kind not in ("user", "word")}, reverse=True
    )
    uncut = {one.value for one in secrets if not one.may_be_cut}
    originals: dict[str, str] = {}
    for longer, value in pairwise(values):
        if longer.startswith(value) and (len(value) >= _WORDY_PIECE or value not in uncut):
            originals[value] = originals.get(longer, longer)
    return originals


def _placeholder(kind: SecretKind, number: int) -> str:
    """Its marks mean nothing in Markdown, HTML, JSON, a shell or a file name."""
    if kind == "user":
        return "‹user›" if number == 1 else f"‹user-{number}›"
    return f"‹masked-{kind}-{number}›"


def _spellings(secret: Secret, placeholder: str) -> Iterator[_Spelling]:
    value = searchable(secret.value)
    if secret.kind == "user":
        for lead, text in home_spellings(value, secret.before):
            yield _Spelling(lead + text, placeholder, len(lead), whole_word=True)
    elif secret.is_ordinary:
        before = searchable(secret.before)
        for lead, text in zip(_escapings(before), _escapings(value), strict=True):
            yield _Spelling(lead + text, placeholder, len(lead), whole_word=True)
    else:
        forms = [*_escapings(value), quote(value, safe=""), unquote(value), escape(value)]
        is_short = len(value) < (_SHORTEST_CUT_END if secret.kind == "word" else _PIECE)
        whole_word = is_short and value.isascii() and value.isalnum()
        for text in dict.fromkeys(forms):
            yield _Spelling(text, placeholder, whole_word=whole_word)
        for line in secret.lines:
            yield _Spelling(line, placeholder, whole_word=len(line) < _PIECE)


def _escapings(text: str) -> list[str]:
    """As it is, and inside JSON once and twice."""
    once = encode_basestring(text)[1:-1]
    twice = encode_basestring(once)[1:-1]
    return [text, once, twice, encode_basestring_ascii(text)[1:-1], once.replace("/", "\\/")]


def _gives_away(piece: str) -> bool:
    """Whether this much of a secret is unlikely to stand in ordinary text by chance."""
    if len(piece) >= _WORDY_PIECE or (len(piece) >= 12 and piece.isalnum()):
        return True
    reads_as_text = re.fullmatch(r"[A-Za-z\W_]*[0-9]{0,2}|[0-9\W]*", piece)
    return looks_random(piece) or not reads_as_text


def _across_a_break(rest: str, text: str) -> int:
    """Where `rest` ends in `text`, if only a line break and a margin come first. Otherwise 0."""
    gap = re.match(r"""(?:\\n|n\\|[\s\\"'+|│>*`]|\d++(?=[:\t→])|(?<=[:\t→])\d++|[:→])++""", text)
    if not rest or not gap:
        return 0
    at = text.find(rest, 1, gap.end() + len(rest))
    return at + len(rest) if at >= 0 else 0


def _with_stretches_replaced(text: str, stretches: Iterable[Substitution]) -> str:
    parts, done = list[str](), 0
    for start, end, placeholder in stretches:
        parts += (text[done:start], placeholder)
        done = end
    return "".join((*parts, text[done:])) if parts else text
