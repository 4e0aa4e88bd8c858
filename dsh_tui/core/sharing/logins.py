"""Passwords that are known by their place: beside a user, in a column, or before their name."""

import re
from collections.abc import Iterator

from .secret import Secret, is_like_a_password, is_stand_in

_PAIR = re.compile(
    r"""(?ix) (?<![a-z0-9_])
    (?: (?<![./\\-]) (?:admin|root)
      | (?:log[ ]?in|sign[ ]in|credentials|account|password|账号|帐号|账户|密码)
        [^\n/]{0,24}?[ :：是`*] [a-z][a-z0-9_.@-]{1,40}+ (?!/(?-i:[a-z0-9]++)(?![!-&@^a-z])) )
    [`*]{0,2}+ [ ]?/[ ]? [`*]{0,2}+
    (?P<secret> (?=[a-z!@\#%^&]{0,32}+\d) [a-z0-9][a-z0-9!@\#$%^&]{5,63}+ ) (?![/(_=-]|\.\w)""",
    re.ASCII,
)
_TABLE_HEAD = re.compile(
    r"(?i)(?:password|密码)[ *]{0,40}+\|[^\n]{0,200}+\n[ ]*+\|?[ :]*+-[ :|-]*+\r?\n"
)
_TABLE_ROWS = re.compile(r"(?:[ ]*+\|[^\n]{1,400}+\n?){1,100}+")
_LOOK_BACK = 200
_BEFORE_A_TRIGGER = re.compile(
    r"""(?x) (?P<before>\b\w{1,32}:) (?P<go>[^\s"'`]{1,128}) @tcp\($
    | echo[ ](?P<quote>["'])? (?:\w++:)?
      (?P<piped>(?(quote)[^\n"']{3,128}+|[^\s"'|]{3,128}+)) ["']?[ ]?\|[ ]?
      (?:sudo[ ]-S|(?:sudo[ ])?chpasswd)$
    | (?<![!-~]) ["'`]? (?P<spoken>[!#-&(-_a-~]{6,64}+) ["'`]?[ ](?:as|is)[ ]\w++[ ]password$"""
)
_ENDINGS = re.compile(r"@tcp\(|sudo -S|chpasswd| \w+ password")
_PGPASS_LINE = re.compile(
    r"""(?mx) (?: ^[ ]*+ (?:\d++[:→\t][ ]?|[+>-][ ]?)? | (?P<quote>["']) )
    (?P<before> (?P<host>[\w./-]{1,128}+|\*) : (?:\d{2,5}+|\*) (?!:(?:DEBUG|INFO|WARN|ERROR))
                (?: :(?:[A-Za-z_][\w.@$-]{0,63}+|\*) ){2} : )
    (?P<secret> (?:\\[:\\]|(?!(?P=quote))[^\s:\\]|[ ](?=\w)){1,128}+ )
    (?=[ \r]*+$|(?P=quote)|\\n)"""
)
"""`host:port:database:user:password`, in a file, a numbered listing, a diff or a command."""
_PGPASS_SIGN = re.compile(r"(?i)pgpass|(?::(?:\\.|[^\s:\\]){1,128}+){2,4}+(?!:)")
_PGPASS_REACH = 1000
PGPASS_MIDDLE = r":[0-9]{2,5}+:[A-Za-z_*][\w.@$-]{0,63}+:[A-Za-z_*][\w.@$-]{0,63}+:"
"""Port, database and user. No trigger word can stand for every port."""
_PGPASS_MIDDLE = re.compile(PGPASS_MIDDLE)
_HOST = re.compile(
    r"""(?x) (?! .*\.(?: py[ix]?|[cm]?[jt]sx?|java|kt|go|rs|rb|php|[ch](?:pp)?|cs|sh|sql|md|rst|txt
                      |log|out|csv|tsv|jsonl?|ya?ml|toml|ini|cfg|conf|lock|xml|html?|s?css|po )$ )
    [a-z0-9][a-z0-9._-]* | /[\w./-]*(?:postgresql|/tmp)"""
)
"""A host or a socket's folder, and not the file that starts a line of `grep -n`."""


def _pair(text: str, at: int) -> Iterator[Secret]:
    """As in `admin / Winter2026!`."""
    if (found := _PAIR.match(text, at)) and not is_stand_in(found["secret"]):
        yield Secret("password", found["secret"], text[at : found.start("secret")])


def _column(text: str, at: int) -> Iterator[Secret]:
    """The cells below "Password" in a Markdown table."""
    head = _TABLE_HEAD.match(text, at)
    if not head or not (rows := _TABLE_ROWS.match(text, head.end())):
        return
    column = text[max(0, at - _LOOK_BACK) : at].rpartition("\n")[2].count("|")
    for row in rows[0].splitlines():
        value = "".join(row.split("|")[column : column + 1]).strip(" `*")
        is_word = re.fullmatch("[!-~]{6,}", value) and not is_stand_in(value)
        if is_word and (is_like_a_password(value) or value.isdigit()):
            yield Secret("password", value, "| ")


def _before_its_trigger(text: str, at: int) -> Iterator[Secret]:
    """As in `root:…@tcp(host)`, `echo … | sudo -S` and "use … as the password"."""
    ending = _ENDINGS.match(text, at)
    found = ending and _BEFORE_A_TRIGGER.search(text, max(0, at - _LOOK_BACK), ending.end())
    if not found or is_stand_in(value := found["go"] or found["piped"] or found["spoken"]):
        return
    if not found["spoken"] or (is_like_a_password(value) and not re.search(r"[(_]", value)):
        yield Secret("password", value, found["before"] or found[0].partition(value)[0])


def _pgpass(text: str, at: int) -> Iterator[Secret]:
    """The lines near the file's name, a usual port or a wildcard; they may have any port."""
    if not _PGPASS_SIGN.match(text, at):
        return
    start, end = max(0, at - _PGPASS_REACH), at + _PGPASS_REACH
    for line in _PGPASS_LINE.finditer(text, start, end):
        if line.end() < end and not is_stand_in(line["secret"]):  # else the reach has cut it
            yield from _pgpass_password(line)


def lone_pgpass_lines(text: str) -> Iterator[Secret]:
    """With nothing nearby to say what it is, a line needs a likely host and a single word."""
    for line in _PGPASS_LINE.finditer(text) if _PGPASS_MIDDLE.search(text) else ():
        secret = line["secret"]
        if _HOST.fullmatch(line["host"]) and " " not in secret and not is_stand_in(secret):
            yield from _pgpass_password(line)


def _pgpass_password(line: re.Match[str]) -> Iterator[Secret]:
    yield Secret("password", line["secret"], line["before"])
    if "\\" in line["secret"]:
        yield Secret("password", re.sub(r"\\(.)", r"\1", line["secret"]), line["before"])


LOGIN_RULES = (
    ("admin/|admin /|admin` /|root/|root /|login|log in|sign in|credentials|account:", _pair),
    ("password|账号|帐号|账户|密码", _pair),
    ("password|密码", _column),
    (
        "pgpass|:*:|:postgres:|:5432:|:15432:|:6432:|:5433:|:5434:|:5439:|:6543:|:25060:|:26257:",
        _pgpass,
    ),
    ("@tcp(|sudo -s|chpasswd| the password| my password| your password", _before_its_trigger),
)
"""Trigger words in lower case with | between, and the rule to try where one stands."""
