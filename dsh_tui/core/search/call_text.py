"""A tool call's text as a snippet shows it: its values, without the JSON around them.

The index holds the arguments with their escapes resolved, which is no longer JSON that a library
could read. Braces inside a value, as in `curl -d '{"a": 1, "b": 2}'`, are the user's text and stay.
"""

import re

_TOOL_NAME = re.compile(r'\S+ (?=\{ ?"[\w-]+":)')
_KEY = re.compile(r'(?P<before>\[?\{ ?|"?[\]}]{0,3}, ?\{? ?)"(?P<name>[\w-]+)": ?(?P<quote>"?)')
_END = re.compile(r'" ?[\]}]+$|[\]}]+$')
_OBVIOUS_KEYS = ("command", "file_path", "path", "pattern", "url", "code", "input")


def readable_call(text: str) -> str:
    """`bash {"command": "ls", "timeout": 5}` as `ls · timeout: 5`."""
    if not (tool := _TOOL_NAME.match(text)):
        return text
    pieces: list[str] = []
    value_start, is_string = tool.end(), False
    for key in _KEY.finditer(text, value_start):
        value = text[value_start : key.start()]
        if is_string and (key["before"][0] != '"' or _is_inside_an_object(value)):
            continue
        separator = " · " if value or is_string else ""
        label = "" if key["name"] in _OBVIOUS_KEYS else f"{key['name']}: "
        pieces += value, separator, label
        value_start, is_string = key.end(), bool(key["quote"])
    last = text[value_start:]
    end = _END.search(last)
    if end and end[0].startswith('"') == is_string:
        last = last[: end.start()]
    return "".join((*pieces, last)) or text


def _is_inside_an_object(value: str) -> bool:
    """Whether the last `{"` of this text is yet to be closed."""
    start = max(value.rfind('{"'), value.rfind('{ "'))
    return start >= 0 and value.count("{", start) > value.count("}", start)
