"""JSON values of any shape, for reading: no braces, no quotes and no escapes."""

import re
from collections.abc import Iterator
from typing import Any

from ..core.log import jsontext
from ..core.log.model import Json
from ..core.log.text import unescaped
from ..core.log.tools import as_text, parse_arguments

_DEEPEST_OUTLINE = 12
_JSON_START = re.compile(r'\s*[{\["]')
_CODE_POINT = re.compile(r"\\u[0-9a-fA-F]{4}")
_FIRST_KEY = re.compile(r'[\s\[]*\{\s*"')


def fields_of(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def members_of(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def words_of(value: Any, *keys: str) -> str:
    """Those of these fields that the value has."""
    return " ".join(filter(None, (as_text(fields_of(value).get(key)).strip() for key in keys)))


def outline(value: Any) -> str:
    """One field or member a line, indented by depth."""
    return "\n".join(_lines(value, _DEEPEST_OUTLINE))


def readable_json(text: str) -> str | None:
    """None unless the text is JSON. JSON that was cut short, or has several values, counts too."""
    if not _JSON_START.match(text):
        return None
    if (value := parse_arguments(text)) is not text:
        return outline(value)
    if not _FIRST_KEY.match(text):
        return None
    # Other lines may be no JSON, such as a notice with a Windows path.
    lines = text.split("\n")
    return "\n".join(unescaped(one) if _CODE_POINT.search(one) else one for one in lines)


def _unwrapped(value: Any) -> Any:
    """Some MCP servers put JSON inside a string, where its escapes would hide its words."""
    is_hidden = isinstance(value, str) and _FIRST_KEY.match(value) and _CODE_POINT.search(value)
    return parse_arguments(value) if is_hidden else value


def _lines(value: Any, depth_left: int) -> Iterator[str]:
    if not value or not depth_left or not isinstance(value, dict | list):
        text = value if value and isinstance(value, str) else jsontext.dumps(value).decode()
        yield from text.split("\n")
    elif isinstance(value, list):
        for member in value:
            first, *rest = _lines(_unwrapped(member), depth_left - 1)
            yield f"- {first}"
            yield from (f"  {line}" for line in rest)
    else:
        for key, stored in value.items():
            member = _unwrapped(stored)
            lines = list(_lines(member, depth_left - 1))
            if len(lines) == 1 and not (member and isinstance(member, dict | list)):
                yield f"{key}: {lines[0]}"
            else:
                yield f"{key}:"
                yield from (f"  {line}" for line in lines)
