"""JSON as JavaScript writes it: strings may hold lone surrogates, which msgspec refuses."""

import re
from itertools import accumulate
from typing import Any, TypeVar, get_args, get_origin

import msgspec
from msgspec import Raw

from ..language import tr_later
from ..limits import MAX_NESTING

T = TypeVar("T")

_decode = msgspec.json.Decoder().decode
_skim = msgspec.json.Decoder(Raw).decode
_encoder = msgspec.json.Encoder()
_ESCAPES = rb"(?i)\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2}))"
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_LEVELS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # +1 and -1, as signed bytes
_LONGEST_INTEGER = 300

TOO_DEEP = tr_later("JSON is nested deeper than the limit of {limit} levels", limit=MAX_NESTING)


def check_nesting(text: bytes) -> None:
    """Raise RecursionError past MAX_NESTING, before code that recurses over the value could."""
    # `replace` finds a rare byte eight times faster than `count` does.
    if len(text) - len(text.replace(b"{", b"").replace(b"[", b"")) <= MAX_NESTING:
        return
    marks = text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_LEVELS, _NOT_STRUCTURE)
    outside_strings = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    if max(accumulate(memoryview(outside_strings).cast("b")), default=0) > MAX_NESTING:
        raise RecursionError(TOO_DEEP)


def mend(text: bytes | Raw) -> bytes:
    """The same JSON with U+FFFD for each lone surrogate and each byte that is not UTF-8."""
    valid = bytes(text).decode(errors="replace").encode()
    return re.sub(_ESCAPES, lambda found: rb"\ufffd" if found[1] else found[0], valid)


def loads(text: bytes | Raw) -> Any:
    """The exact value. Raises ValueError if `text` is not JSON."""
    try:
        return _decode(text)
    except ValueError:
        import json

        _skim(mend(text))  # `json` alone would also accept NaN and Infinity
        return json.loads(bytes(text).decode(errors="replace"), parse_int=_integer)


def _integer(digits: str) -> int | float:
    """Python refuses very long integers, so round them as JavaScript does."""
    return int(digits) if len(digits) <= _LONGEST_INTEGER else float(digits)


def dumps(value: Any) -> bytes:
    """UTF-8, with an escape for each lone surrogate."""
    try:
        return _encoder.encode(value)
    except UnicodeEncodeError:
        import json

        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_as_builtins)
        return text.encode(errors="backslashreplace")


def _as_builtins(value: Any) -> Any:
    """What `json` can encode in place of a struct, or anything else that only msgspec knows."""
    return msgspec.to_builtins(value, enc_hook=_decode_raw)


def _decode_raw(value: Any) -> Any:
    if not isinstance(value, Raw):
        raise TypeError(f"a {type(value).__name__} has no JSON form")
    return loads(value)


def checked(text: bytes) -> Raw:
    """`text`, undecoded. Raises ValueError if it is not JSON, RecursionError if too deep."""
    if len(text) > 2 * MAX_NESTING:
        check_nesting(text)
    try:
        return _skim(text)
    except msgspec.DecodeError:
        _skim(mend(text))
        return Raw(text)


def salvage(value: Any, kind: type[T]) -> T | None:
    """`value` as `kind`, without the fields and list items that have the wrong type."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError:
        pass
    for option in (kind, *get_args(kind)):
        if get_origin(option) is list and isinstance(value, list):
            items = (salvage(item, get_args(option)[0]) for item in value)
            return [item for item in items if item is not None]  # type: ignore[return-value]
        if get_origin(kind) is not list and isinstance(value, dict) and _is_struct(option):
            return option(**_salvage_fields(value, option))
    return None


def _is_struct(kind: Any) -> bool:
    return hasattr(kind, "__struct_fields__")


def _salvage_fields(value: dict[str, Any], kind: Any) -> dict[str, Any]:
    present = (field for field in msgspec.structs.fields(kind) if field.encode_name in value)
    kept = {field.name: salvage(value[field.encode_name], field.type) for field in present}
    return {name: item for name, item in kept.items() if item is not None}
