"""What a rule recognises, and how a value is told from an ordinary word."""

import re
from typing import Literal

from msgspec import Struct

SecretKind = Literal[
    "key", "token", "password", "secret", "private-key", "authorization", "webhook", "user", "word"
]

OBSCURING = ("\\u", "\\/", "\\" * 8, '"stream"', '"title"', '"image"', "data:image/")
"""In stored JSON, the signs of what a search of its bytes would miss: escapes, text in pieces or
cut short, and images."""

_COMMON = frozenset(
    """123456 1234567 12345678 123456789 admin123 administrator changeit changeme database default
    development django docker elastic example foobar grafana localhost minioadmin mongodb
    oracle passwd password postgres postgresql production public rabbitmq secret sqlite string
    testing ubuntu username wordpress""".split()  # noqa: SIM905
)
_SHORTEST_UNIQUE = 6
_SHORTEST_UNIQUE_CHINESE = 4
_LONGEST_JUDGED = 128
_WORD_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_DIGITS_AMONG_LETTERS = re.compile(r"[0-9][A-Za-z]{1,16}[0-9]|[a-z][0-9]{1,16}[a-z]|[a-z]{20}")
_UNSPEAKABLE = re.compile(r"(?=.*(?:[^aeiouy]{5}|[jqxz].*[jqxz]|[jq][^aeiou]))[a-z]{12,}")
_STAND_IN = re.compile(
    r"""(?ix) ^(?: \$[{(] | \$(?:env:)?[a-z_]{2,}[0-9]?$ | %\(?\w*\)?[sr%]$ | \#?\{.*\}$ | <.*>$
                 | \[[a-z _-]*\]$ | [\W_x0]*$ | (?:your|insert|replace)[\W_] | your(?:pass|api|tok)
                 | (?:%s\W?)+$
                 | (?:none|null|nil|true|false|undefined|redacted|placeholder|todo)$ )
        | \.\.\.$ | … | \*\*\* | xxxxxx | [_-]here$ | ‹ """
)


class Secret(Struct, frozen=True, gc=False):
    """A value that a rule recognised in some text."""

    kind: SecretKind
    value: str
    before: str = ""
    """What introduced it. A value that is also an ordinary word is masked only after this."""
    public: int = 0
    """How many of its first characters every key of its provider starts with."""
    lines: tuple[str, ...] = ()
    """The lines of a private key, which a log also holds one by one."""
    may_be_cut: bool = False
    """It ends a title or a stream, and so may be only the start of another secret."""

    @property
    def is_ordinary(self) -> bool:
        """Whether masking it everywhere would blot out unrelated text."""
        if self.kind in ("user", "word"):
            return self.kind == "user"
        shortest = _SHORTEST_UNIQUE if self.value.isascii() else _SHORTEST_UNIQUE_CHINESE
        return len(self.value) < shortest or self.value.lower() in _COMMON


def words_of(name: str) -> list[str]:
    """The parts of `snake_case`, `camelCase` or `kebab-case`."""
    return _WORD_PARTS.findall(name)


def looks_random(value: str) -> bool:
    """Whether a machine made it up, rather than a person naming something."""
    if len(value) < 8:
        return False
    value = value[:_LONGEST_JUDGED]
    parts = words_of(value)
    # Random text falls into shorter "words" than a name does. The longer it is, the surer that is.
    longest_mean = 4 if re.search("[A-Za-z0-9]{20}", value) else 3
    is_choppy = sum(map(len, parts)) < longest_mean * len(parts)
    return is_choppy or bool(_UNSPEAKABLE.fullmatch(value) or _DIGITS_AMONG_LETTERS.search(value))


def is_generated(value: str) -> bool:
    """Random in both cases and with digits, which no commit hash, UUID or name in code is."""
    has_all = all(re.search(kind, value) for kind in ("[a-z]", "[A-Z]", "[0-9]"))
    parts = words_of(value[:_LONGEST_JUDGED])
    is_choppy = sum(map(len, parts)) < 3.2 * len(parts)
    return has_all and is_choppy and bool(re.fullmatch(r"[A-Za-z0-9+/=_.-]{8,}", value))


def is_like_a_password(value: str) -> bool:
    """Letters with a digit or a symbol that no name in code has."""
    return bool(re.search(r"[A-Za-z]", value) and re.search(r"[0-9!@#$%^&+]", value))


def is_stand_in(value: str) -> bool:
    """Such as `${TOKEN}`, `<password>`, `your-key-here` or `****`."""
    return len(value) <= _LONGEST_JUDGED and bool(_STAND_IN.search(value))
