"""Passwords of several words, and how they are told from a sentence about a password."""

import re

from .secret import Secret, is_like_a_password, is_stand_in

_NAME = re.compile(
    "(?i)password|passwd|passphrase|pwd(?==)|(?<!修改|忘记|重置|找回|确认|更改)(?:密码|密碼|口令)"
)
_ENDS_A_CLAUSE = re.compile(
    r"""(?x) ["'*]{0,2}+ [ ]? (?: [:：=是为]{1,2}+ | is(?=[ ]["“]|(?:[ ][a-z]++){4}) )
    [ *]{0,8}+ ["“]?
    (?P<phrase> [一-鿿][一-鿿!@\#$%&0-9A-Za-z]{2,23}+ (?=[ ]*+(?:$|[\r\n"'”，。；,;]))
              | (?: (?<==)[A-Za-z] | [a-z]{1,10}+[ ] ) [a-z]{1,10}+ (?:[ ][A-Za-z0-9!]{1,16}+){1,6}+
                (?=\.?[ ]*+(?:$|[\r\n"”，。])) )""",
    re.ASCII,
)
"""Only its own words tell such a password from prose: see `_DESCRIBES`."""
_DESCRIBES = re.compile(
    r"""(?ix) \b(?: the|an?|of|to|is|are|be|for|if|or|not|no|and|in|on|at|by|as|with|from|your|this
                  |that|when|must|should|will|can|too|only|now|still|pass\w*|str|string|text|value
                  |field|user|chars|characters|optional|none|null|new|await|npm|node|python3?|psql
                  |link|input|reset
                  |docker|make|never|always|being|then|but|so|it|\w{3,}(?:ed|ly) )\b
    | [请您你的了吗呢不无未已必需可应将在和或与及用同见空位]|输入|然后|至少|字符|加密|明文|哈希
    | 长度|敏感|安全|信息|保护|保存|账号|通过|环境|变量|配置|文件|复杂|简单|一样|一个|自动|生成|临时
    | 登录|错误|正确|忘记|设置|修改|重置|默认|随机|密码|什么|多少|选填|数字|字母|存储|验证
    | 如下|[这那]"""
)
"""Words of a sentence about a password, or of a command that follows it."""
_WORDS = r"(?P<phrase> \w[\w!?,.'@-]{0,31}+ (?:[ ][\w!?&][\w!?,.'@-]{0,31}+){1,23}+ )"
_IN_XML = re.compile(rf"(?x) > {_WORDS} </[\w:-]{{0,40}}?(?i:pass)")
_IN_QUOTES = re.compile(rf"""(?x) [ ]?[:：=是为]{{1,2}}+[ ]? ["`“「] {_WORDS} ["`”」]""")
_BEFORE_A_FIELD = re.compile(rf"(?x) = {_WORDS} ;[\w ]{{1,30}}+=")
_AFTER_A_FIELD = re.compile(rf"""(?x) = {_WORDS} (?:$|[\r\n";])""")
"""These two are of a connection string."""
_ENV_LINE = re.compile(
    rf"(?x) (?<=[A-Z]) (?:=|(?<!\w[ ]PASSWORD)(?P<colon>:[ ])) {_WORDS} [ ]*+ (?:$|[\r\n])"
)
_YAML_LINE = re.compile(rf"(?x) :[ ] {_WORDS} (?<!,) [ ]*+ (?:$|[\r\n])")
_LOGIN_LINE = re.compile(r"(?m)^[ -]*+\w*?(?:user|username|login|email|host): [\w.@-]++\r?$")
_NEIGHBOURHOOD = 120
_LINE_NUMBER = re.compile(r"(?m)^ *\d+(?:: ?|[→\t])")
_LEAD = re.compile(r"(?P<indent>[ ]*+)(?:- )?(?P<words>(?:[\w-]++ ){0,3}+)(?:[a-z]++[_.-])*+")
"""What may stand before `password:` in its line: `- `, `wifi ` or `db_`, but no code."""
_SECTION = re.compile(r"[a-z][\w.-]*+:\s*")
_ABOUT_A_FIELD = re.compile(
    r"""(?ix) \b(?: enter|type[ds]?|please|confirm\w*|repeat|forgot\w*|reset|change[ds]?|choose|set
                  |invalid|incorrect|wrong|bad|required|missing|empty|blank|optional|must|should
                  |cannot|least|too|your|users?|use[ds]|same|see|ask|default|none|null|str|string
                  |characters|fail\w*|error|denied|refused|expired|unchanged|not|no|if|whatever
                  |hash\w*|stored|sent|generated|provided|authenticat\w*|log[ ]?in|param )\b
    | \b(?:the|an?|this|that)(?:[ ]\w+){0,2}[ ]password | ^password"""
)
"""Words of a prompt, an error or a manual."""
_COMMAND = re.compile(
    r"""(?x) \S+[ ] (?: (?:npm|npx|pnpm|yarn|node|python3?|pytest|psql|mysql|docker|make|go|cargo
                         |java|bash|sh|sudo|uv|in|to|and|or|for|as|is|was) \b | \S*[_.]\w )"""
)
"""`PASSWORD=word` before a command, or in the middle of a sentence."""
_ABOUT_A_SECRET = re.compile(r"(?i)pass(?:word|phrase)|secret|密码|密碼|口令|密钥")
_LABEL_WORDS = re.compile(
    r"""(?ix) \b(?: enter|type|please|confirm\w*|repeat|retype|forgot\w*|reset|change|choose|set
                  |show|hide|new|old|current|invalid|incorrect|wrong|required|missing|empty|blank
                  |optional|must|should|cannot|match\w*|least|too|your|the|user|for|of|to|used )\b
    | [:：]$ | [请您你不新旧原]|输入|确认|错误|忘记|修改|重置|设置|必|至少"""
)
_NAME_OF_A_FIELD = re.compile(r"[A-Z]\w* (?:[Pp]assword|[Ss]ecret)|[Pp]assword \S+|\w{0,4}密码")


def is_label(value: str) -> bool:
    """Text for the user of a form, such as "Enter your password", where its value might stand."""
    value = value[:200]
    if value != value.strip() or (" " in value and value[0] in ",;)]}+"):
        return True  # the code between two strings
    if not _ABOUT_A_SECRET.search(value) or (" " not in value and value.isascii()):
        return False
    return bool(_LABEL_WORDS.search(value) or _NAME_OF_A_FIELD.fullmatch(value))


def phrase_after(text: str, at: int) -> Secret | None:
    """A password of several words, or in Chinese characters, whose name starts at `at`."""
    if not (name := _NAME.match(text, at)):
        return None
    found = _ENDS_A_CLAUSE.match(text, name.end())
    if not found or _DESCRIBES.search(found["phrase"]):
        found = _delimited(text, at, name.end())
    if not found:
        return None
    return Secret("password", found["phrase"], text[at : found.start("phrase")])


def _delimited(text: str, at: int, end: int) -> re.Match[str] | None:
    """Where the syntax marks both ends of the value, any words will do."""
    if not text[at].isascii():
        found = _IN_QUOTES.match(text, end)
    elif text[at - 1 : at] == ";":
        found = _AFTER_A_FIELD.match(text, end)
    else:
        found = _IN_XML.match(text, end) or _BEFORE_A_FIELD.match(text, end)
        found = found or _rest_of_a_setting(text, end) or _rest_of_a_line(text, at, end)
    is_text = found and not (is_label(found["phrase"]) or is_stand_in(found["phrase"]))
    return found if is_text else None


def _rest_of_a_setting(text: str, end: int) -> re.Match[str] | None:
    """After a name in capitals, as in an env file or in the `environment` of a YAML file."""
    line = _ENV_LINE.match(text, end)
    if not line or _COMMAND.match(line["phrase"]):
        return None
    if line["colon"] and _LABEL_WORDS.search(line["phrase"].replace("the ", "")):
        return None  # a manual's list of variables
    # Such a first word is a password by itself, and what follows is a command or a remark.
    return None if is_like_a_password(line["phrase"].partition(" ")[0]) else line


def _rest_of_a_line(text: str, at: int, end: int) -> re.Match[str] | None:
    """After a lower-case `password:`, unless it may be a docstring's list of arguments."""
    if not text[at].islower() or not (line := _YAML_LINE.match(text, end)):
        return None
    if is_like_a_password(line["phrase"].partition(" ")[0]):
        return None
    start = max(0, at - _NEIGHBOURHOOD)
    nearby = text[start : line.end() + _NEIGHBOURHOOD]
    whole_lines = nearby if line.end() + _NEIGHBOURHOOD >= len(text) else nearby.rpartition("\n")[0]
    if _LOGIN_LINE.search(whole_lines):  # such as `user: bob`, which no docstring has
        return line
    is_given = _starts_a_setting(text[start:at]) and not _ABOUT_A_FIELD.search(line["phrase"])
    return line if is_given else None


def _starts_a_setting(before: str) -> bool:
    """Whether the line that `before` ends in is not indented, or is under a key such as `db:`."""
    *above, own = _LINE_NUMBER.sub("", before).split("\n")
    if not (lead := _LEAD.fullmatch(own)) or _ABOUT_A_FIELD.search(lead["words"]):
        return False
    outer = (
        line for line in reversed(above) if line.strip() and not line.startswith(lead["indent"])
    )
    return not lead["indent"] or bool(_SECTION.fullmatch(next(outer, "").lstrip(" -")))
