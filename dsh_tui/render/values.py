"""JSON values of any shape, for reading: no braces, no quotes and no escapes."""

from collections.abc import Iterator
from typing import Any

from ..core.log import jsontext
from ..core.log.model import Json
from ..core.log.tools import as_text

_DEEPEST_OUTLINE = 12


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


def _lines(value: Any, depth_left: int) -> Iterator[str]:
    if not value or not depth_left or not isinstance(value, dict | list):
        text = value if value and isinstance(value, str) else jsontext.dumps(value).decode()
        yield from text.split("\n")
    elif isinstance(value, list):
        for member in value:
            first, *rest = _lines(member, depth_left - 1)
            yield f"- {first}"
            yield from (f"  {line}" for line in rest)
    else:
        for key, member in value.items():
            lines = list(_lines(member, depth_left - 1))
            if len(lines) == 1 and not (member and isinstance(member, dict | list)):
                yield f"{key}: {lines[0]}"
            else:
                yield f"{key}:"
                yield from (f"  {line}" for line in lines)
