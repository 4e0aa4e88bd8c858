"""The table of rules that recognise secrets.

One pass finds the rules' trigger words, and a rule is tried only where one stands. Every pattern
looks a bounded way ahead or else consumes what it looked at, so the time is linear in the text.
"""

import re
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache

from ahocorasick_rs import AhoCorasick, BytesAhoCorasick, Implementation, MatchKind

from .accounts import ACCOUNT_TRIGGERS, account_names
from .home_names import HOME_TRIGGERS, home_names
from .logins import LOGIN_RULES, PGPASS_MIDDLE, lone_pgpass_lines
from .named import NAME_TRIGGERS, named_secrets
from .secret import OBSCURING, Secret, SecretKind, is_generated, is_stand_in, looks_random

Recogniser = Callable[[str, int], Iterator[Secret]]
"""Given a text and the place of a trigger word in it."""

_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_PLAIN, _DASHED = "[A-Za-z0-9]{20,512}+", r"[\w-]{20,512}+"
_PROVIDERS: dict[str, tuple[SecretKind, str, str]] = {
    # Prefixes: the kind, what else all such keys start with, and the rest.
    "sk-": ("key", r"(?:ant-[a-z]{3,5}\d\d-|proj-|svcacct-|admin-|or-v1-)?", r"[\w-]{16,512}+"),
    "sk_live_ sk_test_ rk_live_ rk_test_ whsec_": ("key", "", "[A-Za-z0-9]{16,512}+"),
    "gsk_ xai- pplx- r8_ sk_": ("key", "", "[A-Za-z0-9]{30,512}+"),
    "AIza GOCSPX- nvapi- tvly- lsv2_ AGE-SECRET-KEY-": ("key", "", _DASHED),
    "AKIA ASIA": ("key", "", "[A-Z0-9]{16}(?![A-Za-z0-9])"),
    "LTAI AKID AKLT": ("key", "", "[A-Za-z0-9]{12,64}+"),
    "SG.": ("key", "", r"[\w-]{16,64}+\.[\w-]{16,64}+"),
    "ghp_ gho_ ghu_ ghs_ ghr_ hf_ npm_ ntn_ sbp_ shpat_ dop_v1_ lin_api_": ("token", "", _PLAIN),
    "github_pat_ glpat- glrt- dckr_pat_ pypi-AgE hvs. ya29.": ("token", "", _DASHED),
    "xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp-": ("token", "", r"[\w-]{16,512}+"),
    "eyJ": ("token", "", r"[\w-]{8,512}+\.[\w-]{8,8192}+\.[\w-]{8,2048}+"),
}
_KEY_LENGTHS = {"sk-": (32, 48, 64, 95, 156), "ghp_": (36,), "github_pat_": (82,), "AIza": (35,)}
"""After the prefix. They tell whether a key goes on in the next line."""
_NEXT_LINE = re.compile(r"\r?\n[ \t│>]{0,16}+([\w-]{1,200}+)(?![=:/]|\.\w)", re.ASCII)
_MOST_KEY_LINES = 4
_STARTS_A_KEY = re.compile("|".join(map(re.escape, " ".join(_PROVIDERS).split())))
_TAIL = r"(?P<secret>[\w/@-]{16,512}+)"
_QUOTED_OR_BARE = (
    r"""(?P<secret>(?(quote)(?:(?u:\w)(?:(?!(?P=quote))[^\n\\]){2,256}+(?=(?P=quote))|{word})|{word}))"""
).replace("{word}", r"""[^\s"'`\\]{3,256}+""")
"""Only the quote that opened a value lets it have spaces."""
_ARGUMENT = rf"""(?P<quote>["'])?{_QUOTED_OR_BARE}"""
_OPTIONS = r"[^\n|;&]{0,200}?(?<= )"
_PLACES: list[tuple[SecretKind, str, str]] = [
    # The kind, trigger words in lower case with | between, and what stands from the trigger on.
    ("password", "://", r"""://[^\s/:"'\[]{0,128}+:(?P<secret>[^\s/"'`]{1,256})@[\w\[$]"""),
    (
        "password",
        "://",
        r"""://[\w.-]{0,128}+:(?!\d*+[/?#,;)]|[$<{])(?=[^\s@/]{0,256}+/)"""
        r"""(?P<secret>[^\s"'`@]{1,256}+)@\w""",
    ),
    ("token", "://", r"://(?P<secret>[\w-]{20,256}+)(?::x-oauth-basic)?@\w"),
    (
        "authorization",
        "authorization",
        r"""(?i)authorization["'\]]{0,2} ?[:=,] ?["']?(?:[a-z-]{3,12} )?"""
        r"(?P<secret>[\w.~+/=:-]{8,8192}+)(?![(\[])",
    ),
    ("authorization", "bearer", r"(?i)bearer (?P<secret>[\w.~+/=-]{16,8192}+)"),
    (
        "token",
        "cookie",
        r"""(?i)cookie["']?: ?["']?[\w.-]{1,64}+=(?P<secret>[^\r\n"'\\]{16,4096}+)""",
    ),
    (
        "token",
        "sig=|signature=|key=|code=|ticket=|jwt=",
        r"(?i)(?:(?<=[?&])|(?<=x-amz-)|(?<=x-goog-)|(?<=, )(?=signature))"
        r"[a-z]++=(?P<secret>[\w%.~+/=-]{16,2048}+)",
    ),
    ("token", ":aa", r"(?<=\d{8}):(?P<secret>AA[\w-]{32,34}+)"),
    ("webhook", "hooks.slack.com/|hooks.zapier.com/", rf"[a-z.]++/[a-z]{{1,12}}+/{_TAIL}"),
    (
        "webhook",
        "webhook",
        r"""(?i)webhook(?:_?ur[il])?["']? ?[:=] ?["']?https?://[\w.:-]{1,128}+/(?:[a-z_-]{1,16}/){0,8}+"""
        r"(?P<secret>(?=[\w/-]{0,64}?\d)[\w/-]{16,512}+)",
    ),
    ("webhook", "/api/webhooks/", r"/api/webhooks/(?P<secret>\d{6,24}+/[\w-]{16,512}+)"),
    ("webhook", "/bot/v2/hook/|/webhookb2/", rf"(?:/bot/v2/hook/|/webhookb2/){_TAIL}"),
    (
        "password",
        "curl",
        r"""curl [^\n]{0,200}?(?<= )(?:-u|--user)[ =]?(?:[\w.@-]*+:(?=["']))?(?P<quote>["'])?"""
        rf"(?:(?<=:.)|[\w.@-]*+:){_QUOTED_OR_BARE}",
    ),
    ("password", "mysql|mariadb", rf"[a-z]{{5,10}} {_OPTIONS}-p{_ARGUMENT}"),
    (
        "password",
        "machine ",  # .netrc
        rf"machine [\w.:-]{{1,128}}+\s{{1,16}}+login \S{{1,128}}+\s{{1,16}}+password {_ARGUMENT}",
    ),
    ("password", "sshpass", rf"sshpass -p ?{_ARGUMENT}"),
    ("password", "redis-cli", rf"redis-cli {_OPTIONS}-a {_ARGUMENT}"),
    (
        "password",
        " login |mongo",
        rf" ?[a-z]{{5,12}}+ {_OPTIONS}-u \S{{1,64}}+ {_OPTIONS}-p {_ARGUMENT}",
    ),
    ("password", "sqlcmd|zip -", rf"(?:sqlcmd|zip) {_OPTIONS}-P ?{_ARGUMENT}"),
    ("password", "sqlplus", r"sqlplus (?:-\w )?\w++/(?P<secret>[^\s@]{3,128}+)"),
    ("password", " pass:", rf"(?:(?<=-passin)|(?<=-passout)|(?<=-pass)) pass:{_ARGUMENT}"),
    ("password", "-securestring", r"""-SecureString (?:-String )?["'](?P<secret>[^"'\n]++)["']"""),
    (
        "password",
        "auth=(|auth = (|basicauth(|.login(",
        r"""(?i)[a-z. =]{1,10}+\([^\s,()]{1,80}+, ?["'](?P<secret>[^"'\n]{6,128}+)["']\)""",
    ),
    ("key", "sk=|sk:|sk =", r"""(?i)(?<![a-z])sk ?[=:] ?["']?(?P<secret>[a-z0-9/+]{24,128}+)"""),
    ("password", "requirepass", r"requirepass [\"']?(?P<secret>(?![a-z]++ )[!#-&(-~]{6,256}+)"),
    (
        "password",
        "identified",
        r"(?i)identified (?:with \w{1,40} )?by '(?P<secret>[^'\n]{3,256}+)'",
    ),
]
_HARMLESS = (
    *("  pass\\n", "passed", "passes", "passing", "author", "tokeniz", "msg."),
    *('tokens":', "keyword", "keyerror", "keyboard", "keys("),
)
"""Common in stored code and prose. Each holds a trigger, but introduces no secret."""

_KEY_MARKER = re.compile(r"PRIVATE KEY(?: BLOCK)?-----")
_KEY_LINE = re.compile(r"[A-Za-z0-9+/]{20,}+={0,2}")
_LAST_KEY_LINE = re.compile(r"[\s\d:|>+\"',]{0,40}?\s[+-]?([A-Za-z0-9+/=]{4,20})[\s\"',]")
_LONGEST_KEY = 20_000
_LONGEST_KEY_GAP = 200


def _provider(kind: SecretKind, prefix: str, public: str, rest: str) -> Recogniser:
    start = "" if len(prefix) > 3 and prefix[-1] in "_-" else _WORD_START
    pattern = re.compile(f"{start}{re.escape(prefix)}{public}(?P<rest>{rest})", re.ASCII)
    first_line = re.compile(rf"{start}{re.escape(prefix)}{public}([\w-]{{0,512}}+)", re.ASCII)

    def recognise(text: str, at: int) -> Iterator[Secret]:
        if not (begun := first_line.match(text, at)):
            return
        tail = _wrapped_tail(begun[1], text, begun.end(), _KEY_LENGTHS.get(prefix, ()))
        found = (tail and pattern.match(begun[0] + tail)) or pattern.match(text, at)
        if found and not is_stand_in(rest := found["rest"]):
            is_phrase = re.fullmatch(r"[a-z]{1,14}(?:[_-][a-z]{1,14}|[_-]\d{1,4})+", rest)
            if not is_phrase:
                yield Secret(kind, found[0], public=len(found[0]) - len(rest))

    return recognise


def _wrapped_tail(head: str, text: str, end: int, lengths: tuple[int, ...]) -> str:
    """What the lines after `end` add to a key, of which `head` is the part after its prefix."""
    tail = likely = ""
    for _ in range(_MOST_KEY_LINES):
        if len(head + tail) in lengths or not (line := _NEXT_LINE.match(text, end)):
            break
        if likely == tail and is_generated(line[1]) and not _STARTS_A_KEY.match(line[1]):
            likely += line[1]
        tail, end = tail + line[1], line.end()
    is_whole = len(head + tail) in lengths and looks_random(head + tail)
    return tail if is_whole and not _STARTS_A_KEY.match(tail) else likely


def _place(kind: SecretKind, source: str) -> Recogniser:
    pattern = re.compile(source, re.ASCII)

    def recognise(text: str, at: int) -> Iterator[Secret]:
        found = pattern.match(text, at)
        if found is None or is_stand_in(value := found["secret"]):
            return
        has_scheme = kind == "authorization" and re.search(r"(?i)(?:bearer|basic) ", found[0])
        is_word = re.fullmatch(r"[A-Za-z][a-z_.]{0,13}|[A-Z_]+", value)
        if kind in ("password", "webhook") or looks_random(value) or (has_scheme and not is_word):
            before = text[at : found.start("secret")]
            yield Secret(kind, value if kind == "password" else value.rstrip("."), before)
            if before.lower().endswith("basic "):
                with suppress(ValueError):
                    user, _, password = b64decode(value).decode().partition(":")
                    if password:
                        yield Secret("password", password, f"{user}:")

    return recognise


def _private_key(text: str, at: int) -> Iterator[Secret]:
    """From either of its markers, since `head` and `tail` show only one."""
    marker = _KEY_MARKER.match(text, at)
    dashes = text.rfind("-----", max(0, at - 30), at)
    if marker is None or dashes < 0:
        return
    if text.startswith("BEGIN", dashes + 5):
        start = marker.end()
        end = text.find("-----", start, start + _LONGEST_KEY)
        body = text[start : end if end >= 0 else start + _LONGEST_KEY]
    else:
        earliest = max(0, dashes - _LONGEST_KEY)
        body = text[max(earliest, text.rfind("-----", earliest, dashes)) : dashes]
    body = re.sub(r"\\+[nr]", "\n", body) + "\n"
    lines, end = list[str](), 0
    for line in _KEY_LINE.finditer(body):
        if line.start() - end > _LONGEST_KEY_GAP and (lines or text[dashes + 5] == "B"):
            break
        if looks_random(line[0]) or lines or len(line[0]) >= 40:
            lines.append(line[0])
            end = line.end()
    if lines:
        last = _LAST_KEY_LINE.match(body, end)
        if last and (last[1].endswith("=") or len(body) - last.end() < 20):
            lines.append(last[1])
        yield Secret("private-key", "".join(lines), lines=tuple(lines))


@cache
def _rules_by_trigger() -> dict[str, list[Recogniser]]:
    rules: list[tuple[str, Recogniser]] = [(word, named_secrets) for word in NAME_TRIGGERS]
    rules += [(word, home_names) for word in HOME_TRIGGERS]
    rules += [(word, account_names) for word in ACCOUNT_TRIGGERS]
    rules += [(word, rule) for words, rule in LOGIN_RULES for word in words.split("|")]
    rules.append(("private key", _private_key))
    for prefixes, (kind, public, rest) in _PROVIDERS.items():
        rules += [(one.lower(), _provider(kind, one, public, rest)) for one in prefixes.split()]
    for kind, triggers, source in _PLACES:
        rules += [(word, _place(kind, source)) for word in triggers.split("|")]
    by_trigger: dict[str, list[Recogniser]] = {}
    for word, recognise in rules:
        by_trigger.setdefault(word, []).append(recognise)
    return by_trigger


@cache
def _table() -> tuple[AhoCorasick, list[list[Recogniser]]]:
    by_trigger = _rules_by_trigger()
    return AhoCorasick(by_trigger, implementation=Implementation.DFA), list(by_trigger.values())


def searchable(text: str) -> str:
    """Of the same length, without the lone surrogates that the matcher refuses."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def lower_case(text: str) -> str:
    """Of the same length: only this one capital grows in lower case."""
    return searchable(text).replace("İ", "I").lower()


@cache
def _stored_triggers() -> BytesAhoCorasick:
    words = (*_HARMLESS, *OBSCURING, *_rules_by_trigger())
    return BytesAhoCorasick(
        [word.encode() for word in words], MatchKind.LeftmostLongest, Implementation.DFA
    )


def may_hold_a_secret(stored: bytes) -> bool:
    """A quick test on undecoded JSON, which spares most events a closer look."""
    found = _stored_triggers().find_matches_as_indexes(stored.lower())
    has_trigger = bool(found) and max(found)[0] >= len(_HARMLESS)
    return has_trigger or re.search(PGPASS_MIDDLE.encode(), stored) is not None


def secrets_in(text: str) -> Iterator[Secret]:
    triggers, recognisers = _table()
    done: dict[Recogniser, int] = {}  # no rule looks again inside what it has recognised
    for index, at, _ in triggers.find_matches_as_indexes(lower_case(text), overlapping=True):
        for recognise in recognisers[index]:
            if at >= done.get(recognise, 0):
                for secret in recognise(text, at):
                    if not secret.lines and text.startswith(secret.before, at):
                        done[recognise] = at + len(secret.before) + len(secret.value)
                    yield secret
    yield from lone_pgpass_lines(text)
