"""Values that are given to a secret's name, in env files, JSON, YAML, code, commands or prose."""

import re
from collections.abc import Iterator
from functools import lru_cache

from .phrases import is_label, phrase_after
from .secret import (
    Secret,
    SecretKind,
    is_generated,
    is_like_a_password,
    is_stand_in,
    looks_random,
    words_of,
)

_CHINESE_NAMES: dict[str, SecretKind] = {
    **dict.fromkeys(("密码", "密碼", "口令", "授权码"), "password"),
    **dict.fromkeys(("密钥", "秘钥", "密鑰", "金鑰", "私钥"), "key"),
    **dict.fromkeys(("令牌", "凭证", "凭据"), "token"),
}
NAME_TRIGGERS = (
    *("pass", "pwd", "_pw", "pw:", "pw=", "pw =", 'pw"', "psk"),
    *("secret", "token", "key", "credential", "auth"),
    *_CHINESE_NAMES,
)

_SUFFIX = (
    r"(?:_(?:[0-9]+|b|base|value|str|plain|prod|production|dev|test|live|staging|old|new|db|admin"
    r"|root|for_\w+))*$"
)
_NAMES: dict[SecretKind, re.Pattern[str]] = {
    "password": re.compile(
        rf"(?:password|passwd|pass_?phrase|passcode|(?:^|_|db|store|key)(?:pass|pwd?|psk)){_SUFFIX}"
    ),
    "key": re.compile(
        "(?:api|secret|access|private|auth|app|signing|encryption|master|licen[cs]e|account"
        rf"|subscription|admin|role|client|shared)_?key(?:_data)?{_SUFFIX}"
    ),
    "secret": re.compile(rf"(?:secret|credentials?|(?:^|_)auth){_SUFFIX}"),
    "token": re.compile(
        rf"(?<!page_)(?<!next_)(?<!continuation_)(?<!idempotency_)(?<!cancellation_)token{_SUFFIX}"
    ),
}
_HINT = re.compile(r"(?:^|_)(?:password|(?:api)?keys?|secrets?|token)(?:_|$)")
_NO_HINT = re.compile(
    "cache|primary|foreign|public|pub_|idempoten|page|next|continuation|cancel|gpg|ssh|host|sort"
    "|partition|object|row|hash|sha|fingerprint|file|path|dir|url|uri|name|type|_id$|websocket"
    "|regex|pattern|policy"
)
_CREDENTIAL = "access|auth|api|bearer|bot|refresh|secret|private"
_ENV_KEY = re.compile(r"[A-Z0-9_]*(?<!PUBLIC)(?<!PRIMARY)(?<!CACHE)(?<!GPG)_KEY")

_VALUE = r"""(?: "(?P<double>(?:[^"\\\n]|\\.){1,512}+)"
               | [`'‘“「【](?P<single>[^`'’”」】\n]{1,512}+)[`'’”」】]
               | ["'（]?(?P<bare>(?:[!#-&(-\[\]-_a-~À-ӿ]|\\(?![nrt"'\s])){1,512}+) )"""
_AFTER_NAME = re.compile(
    rf"""(?x) (?P<name>[A-Za-z0-9_-]{{0,40}}+) (?:
      # A list of {{name, value}} in YAML, JSON or XML; a setter; a default.
        (?: ["']?,?\s{{1,40}}+["']?value["']?[:=][ ]? | ",\s{{0,40}}+"value":[ ]?
          | (?<=[Pp]assword)\((?=["'][^"'\n]{{1,128}}+["']\))
          | ["'\])]{{0,2}}+[ ](?:\|\||\?\?|or)[ ](?=["']) )
      | ["'`*\]]{{0,3}}+ (?: :[ ]?(?:str|string|String)(?=[ ]?=) )?
        (?P<sign> [ \t]{{0,40}}+ (?: :=|=>|\?=|=(?![=~])|:(?!:)|：|>(?=[^<\n]{{1,200}}+</) )
                  (?:\*\*)?[ \t]{{0,40}}+
                  (?: (?<=:[ ])[|>]-?\r?\n[ ]{{1,40}}+ | \[(?=["']) )? )
      | (?P<call> ["'],[ ]?(?=["']) )
      | [`*]{{0,2}}+ (?P<prose>
            (?:[ ](?:for|of|on|to)(?:[ ][\w.@-]{{1,30}}+){{1,4}}?)?
            (?:(?:[ ](?:is|was|has[ ]been))?[ ](?:set|reset|changed)[ ]to
              | [ ](?:is|was|to|will[ ]be)\b:? | 's | : )
            (?:[ ](?:now|still))? \s{{1,4}}+
          | [ ]?(?:[就还]?[是为為]|[改设换][成为]|设置[成为])[:：]?[ ]?
          | [ \t]{{1,40}}+(?:\|[ ]{{1,40}}+)? )
    ) (?:\*\*|[bru](?=["']))? {_VALUE}"""
)
_AFTER_CHINESE_NAME = re.compile(
    rf"""(?x) ["'`*]{{0,2}}+ (?:[（(][^)）\n]{{1,20}}+[)）])?
    (?P<sign> [ ]?(?:(?:已经?|就|还|都|应该)?(?:[是为為]|(?:修?改|设置?|换|重置)[成为]了?|用|如下)
                     [ ]?[:：]?|[:：=]) (?:\*\*)?\s{{0,4}}+ )?
    [ |]{{0,8}}+ (?:\*\*)? {_VALUE}"""
)
_LATER_IN_CHINESE = re.compile(
    rf"(?x) [:：]?[一-鿿]{{1,10}}+ (?:[:：]|(?<=[是为成了])) [ ]? (?:\*\*)? {_VALUE}"
)
"""As in "密码我已经改成了…"."""
_ALGORITHM = re.compile(r"(?i)sha-?\d|md5|argon|pbkdf|base64|aes|rsa|hmac|utf|[ehr]s256|ed25519")
_NAME_START = re.compile(r"[A-Za-z0-9_-]*")
_REST_OF_A_VALUE = re.compile(r"[A-Za-z0-9+/=_.%-]*")
_NEXT_FIELD = re.compile(r"[,;&][\w .-]{1,30}+=|</|&&|\*\*$")
_CODE = re.compile(r"[&*@!]?[A-Za-z_]\w*+(?:(?:\??\.|->|::)[A-Za-z_]\w*+)*+(?P<opener>[(\[<])?")
_NUMBERED = re.compile(r"[0-9][0-9a-z]")
_CODE_WORD = re.compile(r"(?i)^(?:self|this)\.|_|password|secret|token|key|sha\d|base\d|b64|utf")
_PATH = re.compile(r"[~.]{1,2}/|/(?:[a-z._-]+|Users|Volumes)(?:/|$)|[A-Za-z]:[\\/]|\w+://")
_LINE_END = re.compile(r"""[ \t]{0,40}+(?:$|[\r\n"'#]|\\n)""")
_NOT_A_VALUE = re.compile(
    r"(?i)(?:str|string|text|bytes|int|bool|boolean|any|optional|object|varchar|yes|no|ok|empty"
    r"|wrong|weak|strong|set|blank|short|long|same|secure|safe|fine|good|bad|right|read|write"
    r"|inherit|include|omit|unknown|insecure|hidden|public|private|secret|present|value|pass|self|this|[a-z]+(?:ed|ing|ble|ect|ent|lid|ary|al))"
)
_TEST_RESULT = re.compile(r"(?i)\b(?:pass(?:ed|es|ing)?|fail\w*|tests?|checks?|ok)\b|[%{]")
_LONG_FIRST_WORD = re.compile(r"[!-~]{6,}+ ")
_BEFORE_KEY = ("api ", "secret ", "access ", "my ")
_TYPE_ENDINGS = ("Str", "String", "Field", "Type", "Input", "Password")
_LONGEST_NAME = 48


@lru_cache(maxsize=4096)
def kind_named(name: str) -> SecretKind | None:
    """The kind of secret that a variable, a field or an option of this name holds."""
    if len(name) > 2 * _LONGEST_NAME:
        return None
    snake = "_".join(words_of(name)).lower()
    named = (kind for kind, pattern in _NAMES.items() if pattern.search(snake))
    chinese = (kind for word, kind in _CHINESE_NAMES.items() if name.endswith(word))
    return next(named, None) or next(chinese, "key" if _ENV_KEY.fullmatch(name) else None)


@lru_cache(maxsize=4096)
def may_name_a_secret(name: str) -> bool:
    """Also for a name that only hints at one, such as `maps_key` or `TOKEN_GITHUB`."""
    snake = "_".join(words_of(name[: 2 * _LONGEST_NAME])).lower()
    return bool(kind_named(name) or (_HINT.search(snake) and not _NO_HINT.search(snake)))


def _hinted_secret(name: str, value: str, before: str) -> Secret | None:
    """A name that only hints at a secret needs a value that can hardly be anything else."""
    if len(value) < 8 or not may_name_a_secret(name) or is_stand_in(value):
        return None
    if name.isupper() and "PASSWORD" in name:
        is_password = is_like_a_password(value) and not _is_code(value)
        return Secret("password", value, before) if is_password else None
    is_hex_key = name.lower() != "key" and re.fullmatch("[0-9a-f]{32}", value)
    is_key = is_hex_key or (len(value) >= 20 and is_generated(value) and not _is_code(value))
    return Secret("key", value, before) if is_key else None


def field_secret(name: str, value: str) -> Secret | None:
    """The secret in a field of a JSON object."""
    if (kind := kind_named(name)) is None:
        return _hinted_secret(name, value, f"{name}: ")
    if "\n" not in value and _is_literal_secret(kind, name, value):
        return Secret(kind, value, f"{name}: ")
    return None


def named_secrets(text: str, at: int) -> Iterator[Secret]:
    """`at` is the place of one of `NAME_TRIGGERS`."""
    if phrase := phrase_after(text, at):
        yield phrase
        # In `PASSWORD=swordfish deploy now` the first word may be all of it.
        if not (phrase.before.endswith("=") and _LONG_FIRST_WORD.match(phrase.value)):
            return
    if not text[at].isascii():
        yield from _after_chinese_name(text, at)
        return
    found = _AFTER_NAME.match(text, at)
    if found is None:
        return
    backwards = _NAME_START.match(text[max(0, at - _LONGEST_NAME) : at][::-1])
    start = at - (backwards.end() if backwards else 0)
    lead, name = text[max(0, start - 8) : start], text[start : found.end("name")]
    if lead.endswith("\\"):  # the letter of an escaped line break
        lead, name = "\n", name[1:]
    is_spoken_key = name.lower() == "key" and lead.lower().endswith(_BEFORE_KEY)
    kind = "key" if is_spoken_key else kind_named(name)
    value, start = _value_of(found, in_link=lead.endswith(("?", "&")))
    if kind is None and name.lower().endswith("key") and not lead.isascii():
        kind = "key"  # Chinese borrows the word
    if kind is None and (hinted := _hinted_secret(name, value, text[at:start])):
        yield hinted
    if kind is None or not value or is_stand_in(value):
        return
    if found["prose"] or found["call"]:
        is_secret = _is_spoken_secret(kind, name, value, found)
    elif found["bare"]:
        is_secret = _is_bare_secret(kind, name, value, found, lead)
    else:
        is_secret = _is_literal_secret(kind, name, value)
    if is_secret:
        yield Secret(kind, _to_its_end(value, text, start), text[at:start])


def _to_its_end(value: str, text: str, start: int) -> str:
    """Only the start of a long value is judged, which keeps each attempt short."""
    rest = _REST_OF_A_VALUE.match(text, start + len(value)) if len(value) > 500 else None
    return value + rest[0] if rest else value


def _value_of(found: re.Match[str], *, in_link: bool = False) -> tuple[str, int]:
    """The value without the punctuation that follows it, and where it starts."""
    group = "bare" if found["bare"] else "double" if found["double"] else "single"
    value = found[group]
    if group == "bare":
        value = _NEXT_FIELD.split(value, maxsplit=1)[0]
        value = re.split(r"[&#>]", value)[0] if in_link else value
        value = value.rstrip(",;.:)]}|\\")
    return value, found.start(group)


def _after_chinese_name(text: str, at: int) -> Iterator[Secret]:
    name = next(name for name in _CHINESE_NAMES if text.startswith(name, at))
    end = at + len(name)
    told = _AFTER_CHINESE_NAME.match(text, end)
    if (found := told or _LATER_IN_CHINESE.match(text, end)) is None:
        return
    value, start = _value_of(found)
    kind = _CHINESE_NAMES[name]
    if is_stand_in(value) or _PATH.match(value) or _is_code(value) or len(value) < 4:
        return
    if _ALGORITHM.match(value) and re.fullmatch(r"[\w-]{,16}", value):
        return
    is_told = bool(told and told["sign"]) and (kind == "password" or len(value) >= 12)
    is_unusual = len(value) >= 7 and (looks_random(value) or is_like_a_password(value))
    is_unusual |= kind == "password" and len(value) >= 6 and value.isdigit()
    if (is_told or is_unusual) and name not in value:
        yield Secret(kind, value, text[at:start])


def _is_literal_secret(kind: SecretKind, name: str, value: str) -> bool:
    """For a value that is surely text, and not code."""
    if is_stand_in(value) or _PATH.match(value) or _is_a_name(value):
        return False
    if kind == "password" and name.lower() not in ("pass", "pwd", "pw"):
        return len(value) >= 3 and not is_label(value)
    if " " in value:
        return _may_be_a_phrase(kind, name, value) and not is_label(value)
    if not value.isascii():
        return False
    if name.lower().endswith("auth"):  # mostly the name of a method
        return len(value) >= 12 and looks_random(value) and is_like_a_password(value)
    is_any_key = kind == "key" and name.isupper() and not _NAMES["key"].search(name.lower())
    if is_any_key and re.fullmatch(r"_*[a-z]+\d*(?:_[a-z]+\d*)+", value):
        return False  # `AES_KEY = aes_key_st`
    if looks_random(value) or (len(value) >= 8 and (is_like_a_password(value) or value.isdigit())):
        return True
    # Parsers have tokens and tables have keys, so a plain word needs a more telling name.
    if is_any_key:
        return False
    if name.isupper() and "_" in name:
        return len(value) >= 6 and value.upper() not in name
    is_telling = len(words_of(name)) > 1 and (
        kind != "token" or re.search(_CREDENTIAL, name.lower())
    )
    return len(value) >= 8 and (name.lower() == "secret" or bool(is_telling))


def _may_be_a_phrase(kind: SecretKind, name: str, value: str) -> bool:
    """People choose passwords and signing secrets. Keys and tokens are made, without spaces."""
    if name.lower() == "pass":
        return not _TEST_RESULT.search(value)
    return kind == "password" or (kind != "token" and "secret" in name.lower())


def _is_bare_secret(
    kind: SecretKind, name: str, value: str, found: re.Match[str], lead: str
) -> bool:
    """Without quotes it may be code, as in `password = request.form`."""
    sign = found["sign"] or ":"
    is_setting = sign in ("=", ">") and (
        name.isupper() or name[0] == "-" or lead.endswith(("?", "&", ";", "<"))
    )
    if name.lower() == "pass" and ":" in sign and (name.isupper() or sign == ":"):
        return False  # a test's result, or `user:pass:host`
    if lead.endswith(("?", "&")) and len(value) >= 8 and not _is_a_name(value):
        return True  # in a link
    is_env_line = is_setting and (not lead or lead.endswith(("\n", "export ")))
    may_be_code = not (is_env_line or (is_setting and is_like_a_password(value)))
    if value[0] in "([{" or (may_be_code and _is_code(value)):
        return False
    if not _is_literal_secret(kind, name, value):
        return False
    if is_setting or looks_random(value):
        return True
    if _is_secret_word(value):
        return False  # `password=password`, `password = password2`
    if is_like_a_password(value) or value.isdigit():
        return len(value) >= 6
    # A plain word counts where a line of YAML or INI ends with it.
    ends_line = _LINE_END.match(found.string, found.start("bare") + len(value))
    is_config = ":" in sign or "：" in sign or not lead or lead[-1] in "\n."
    is_config = is_config and not lead.endswith(("self.", "this."))
    is_type = value[0].isupper() and (kind != "password" or value.endswith(_TYPE_ENDINGS))
    return bool(ends_line) and is_config and not is_type and not _NOT_A_VALUE.fullmatch(value)


def _is_spoken_secret(kind: SecretKind, name: str, value: str, found: re.Match[str]) -> bool:
    """After "the password is", `--password` or `define("PASSWORD",`."""
    if name.lower() in ("pass", "auth") or not _is_literal_secret(kind, name, value):
        return False
    if found["call"]:
        return name.isupper() and not value.isupper()
    is_option, is_told = name.startswith("--"), found["prose"].strip(" |") != ""
    is_stated = is_option or bool(re.search(r" (?:is|to)\W*$", found["prose"])) or name.isupper()
    if " " in value:  # in quotes
        return is_stated and not _NOT_A_VALUE.fullmatch(value.partition(" ")[2])  # "too short"
    if _is_code(value) or value[0] in "([{":
        return False
    if value[0] == "-" and not is_generated(value):
        return False  # the next option
    if looks_random(value) and len(value) >= 16:
        return not (value.isalpha() and value.islower()) or found["prose"] == " is "
    if kind != "password":
        return (is_option or is_told) and len(value) >= 8 and is_like_a_password(value)
    if len(value) >= 6 and (is_like_a_password(value) or value.isdigit()):
        return True
    if not found["bare"]:
        return is_stated and "passw" in name.lower() and not _NOT_A_VALUE.fullmatch(value)
    if value.count("-") >= 2 or (len(value) >= 12 and looks_random(value)):
        return is_stated
    # A plain word counts where it ends the sentence: "My password is swordfish."
    is_last = found["bare"].endswith(".") or _LINE_END.match(found.string, found.end())
    is_word = len(value) >= 6 and value.isalpha() and not _NOT_A_VALUE.fullmatch(value)
    return (is_option or found["prose"] == " is ") and bool(is_last) and is_word


def _is_a_name(value: str) -> bool:
    """The name of a variable that holds a secret, such as `OPENAI_API_KEY` or `new_password`."""
    is_compound = "_" in value or (value != value.lower() and value.isalpha())
    return is_compound and value.isidentifier() and bool(kind_named(value)) and value[-1].isalpha()


def _is_secret_word(value: str) -> bool:
    return bool(re.fullmatch(r"(?i)(?:\w*_)?(?:passw(?:or)?d|pwd|secret|token|key)[0-9]?", value))


def _is_too_random_for_a_name(word: str) -> bool:
    """Code has names such as `b64encode`, but few with several numbers or of great length."""
    has_numbers = len(re.findall("[0-9]+", word)) > 1
    return looks_random(word) and "_" not in word and (has_numbers or len(word) >= 12)


def _is_code(value: str) -> bool:
    """An attribute, a call or a subscript."""
    found = _CODE.match(value)
    if found is None or not (found["opener"] or found.end() == len(value)):
        return False
    if not found["opener"] and _NUMBERED.search(value) and not _CODE_WORD.search(value):
        return False  # `Blue.Horse42`
    names = re.split(r"\W+", found[0])
    is_expression = bool(found["opener"]) or len(list(filter(None, names))) > 1
    return is_expression and not any(_is_too_random_for_a_name(name) for name in names)
