"""JSON as JavaScript writes it: strings may hold lone surrogates, which msgspec refuses."""

import re
from typing import Any, TypeVar, get_args, get_origin

import msgspec
from msgspec import Raw

T = TypeVar("T")

_decode = msgspec.json.Decoder().decode
_skim = msgspec.json.Decoder(Raw).decode
_encode = msgspec.json.Encoder().encode
_ESCAPES = rb"(?i)\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2}))"


def mend(text: bytes | Raw) -> bytes:
    """The same JSON with U+FFFD for each lone surrogate and each byte that is not UTF-8."""
    valid = bytes(text).decode(errors="replace").encode()
    return re.sub(_ESCAPES, lambda found: rb"\ufffd" if found[1] else found[0], valid)


def loads(text: bytes | Raw) -> Any:
    """The exact value. Raises ValueError if `text` is not JSON."""
    try:
        return _decode(text)
    except msgspec.DecodeError:
        import json

        _skim(mend(text))  # `json` alone would also accept NaN and Infinity
        return json.loads(bytes(text).decode(errors="replace"))


def dumps(value: Any) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:
        import json

        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="backslashreplace")


def checked(text: bytes) -> Raw:
    """`text`, undecoded. Raises ValueError if it is not JSON."""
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
