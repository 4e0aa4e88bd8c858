"""Finds and masks secrets in a log's events, before anything is made of them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Any

from msgspec import DecodeError, Raw
from msgspec.json import Decoder
from msgspec.structs import replace

from ..log import jsontext
from ..log.model import CHUNK, Event, Json
from ..log.text import unescaped, without_escapes
from ..log.vocabulary import known_types
from .masker import Masker
from .named import field_secret, may_name_a_secret
from .rules import may_hold_a_secret, secrets_in
from .secret import Secret

_STRUCTURE = frozenset(
    """append arguments assistant attachment block callId chunk code command completed content cwd
    data description developer diffs error file id image index input isError kind lines message
    meta model name path provider reason reasoning role source status step stream summary system
    subagent text texts title todos tool tool-call tool-result turn type usage user""".split()  # noqa: SIM905
)
"""The harness's own field names and tags. A log that lost one of them could not be read."""
_HARNESS_TYPES = known_types(0) | known_types(4)
_STREAM_ENDS = frozenset(("assistant/message", "llm/retry", "step/start", "step/end", "turn/end"))
_INLINE_IMAGE = re.compile(r"(data:image/[a-z+]{2,10};base64,)[A-Za-z0-9+/]{64,}+={0,2}")
_JSON_ESCAPE = re.compile(r'\\(?:["/]|u[0-9a-fA-F]{4})')
_HEADER_NAME = re.compile("(?i)authorization$|cookie$|webhook")
_MOST_WORDS = 40
_MOST_ESCAPINGS = 3
_GROUPS_PER_SLICE = 500
_decode_fields = Decoder(dict[str, Raw]).decode

_Slot = tuple[Any, str | int]
"""Where a chunk's text is: an object or a list, and the key in it."""


class SecretFinder:
    """Collects the secrets of any number of logs. `words` count wherever they occur."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        self.secrets: dict[Secret, None] = {}
        """In the order of their first appearance."""
        stripped = filter(None, map(str.strip, words))
        self._words = [re.compile(re.escape(word), re.IGNORECASE) for word in stripped]
        self._seen: set[int] = set()

    def read_rows(self, rows: Iterable[Event]) -> Iterator[None]:
        """Works in short slices."""
        for count, group in enumerate(_groups(rows), 1):
            if not count % _GROUPS_PER_SLICE:
                yield
            if not (self._words or _needs_decoding(group, may_hold_a_secret)):
                continue
            payloads = [row.data for row in group]
            for slots in _streams(group, payloads):
                self._read_text(_take_text(slots), may_be_cut=True)
            for row, payload in zip(group, payloads, strict=True):
                if type(payload) is dict and type(payload.get("title")) is str:
                    self._read_text(payload.pop("title"), may_be_cut=True)
                self.read_value(payload)
                if row.extra:
                    self.read_value(row.extra)
                if row.type not in _HARNESS_TYPES:
                    self.read_value(row.type)

    def read_value(self, value: Any) -> None:
        if type(value) is str and value not in _STRUCTURE:
            # A log repeats most of its text, and its field names without end.
            if (mark := hash(value)) not in self._seen:
                self._seen.add(mark)
                self._read_text(value)
        elif type(value) is dict:
            for key, item in value.items():
                if key not in _STRUCTURE:
                    self.read_value(key)
                    self._read_field(_field_name(value, key), item)
                if type(item) is not int:
                    self.read_value(item)
        elif type(value) is list:
            for item in value:
                if type(item) is not int:
                    self.read_value(item)
            if any(type(item) is str and item.startswith("-") for item in value[1:_MOST_WORDS]):
                self.read_value(" ".join(map(str, value[:_MOST_WORDS])))  # a command's words

    def _read_field(self, name: str, item: Any) -> None:
        if _HEADER_NAME.search(name) and type(item) is str:
            self.read_value(f"{name}: {item}")  # their rules need the name beside the value
        if may_name_a_secret(name):
            for one in item if type(item) is list else [item]:
                if type(one) in (str, int) and (secret := field_secret(name, str(one))):
                    self.secrets[secret] = None

    def _read_text(self, text: str, *, may_be_cut: bool = False) -> None:
        if (inner := _inner_json(text)) is not None:
            with suppress(RecursionError):
                return self.read_value(inner)
        text = without_escapes(text).replace("\\\n", "")  # a backslash joins two lines
        for _ in range(_MOST_ESCAPINGS):
            for secret in secrets_in(text):
                is_cut = may_be_cut and text.endswith(secret.value)
                self.secrets[replace(secret, may_be_cut=True) if is_cut else secret] = None
            for word in self._words:
                self.secrets.update((Secret("word", one), None) for one in word.findall(text))
            # JSON that was cut short, or that stands in a command, does not parse.
            if not _JSON_ESCAPE.search(text):
                break
            text = "\n".join(map(unescaped, filter(_JSON_ESCAPE.search, text.split("\n"))))
        return None


class EventMasker:
    """Masks what a `SecretFinder` found. Events keep their seqs, their times and their shape."""

    def __init__(self, secrets: Iterable[Secret], *, keep_images: bool = False) -> None:
        self.masker = Masker(secrets)
        self._keep_images = keep_images

    def mask_rows(self, rows: Iterable[Event]) -> Iterator[Event]:
        for group in _groups(rows):
            if not _needs_decoding(group, self.masker.may_be_in):
                yield from group
                continue
            payloads = [row.data for row in group]
            changed = [self._mask_stream(slots) for slots in _streams(group, payloads)]
            for row, payload in zip(group, payloads, strict=True):
                masked = self.mask_value(payload)
                if type(masked) is dict and type(title := masked.get("title")) is str:
                    masked = masked | {"title": self.masker.mask(title, may_be_cut=True)}
                if any(changed) or masked != payload:
                    row = replace(row, raw=Raw(jsontext.dumps(masked)))
                if row.type not in _HARNESS_TYPES:  # a plugin's may hold a company's name
                    row = replace(row, type=self.masker.mask(row.type))
                yield replace(row, extra=self.mask_value(row.extra)) if row.extra else row

    def _mask_stream(self, slots: list[_Slot]) -> bool:
        """Mask the chunks as one text, and cut it again at the same lengths."""
        chunks = [holder[key] for holder, key in slots]
        text = "".join(chunks)
        masked = self.masker.mask(self.mask_value(text), may_be_cut=True)
        if masked == text:
            return False
        cuts = [0, *accumulate(map(len, chunks[:-1])), len(masked)]
        for (holder, key), (start, end) in zip(slots, pairwise(cuts), strict=True):
            holder[key] = masked[start:end]
        return True

    def mask_value(self, value: Any) -> Any:
        if type(value) is str:
            return value if value in _STRUCTURE else self._mask_text(value)
        if type(value) is list:
            return [item if type(item) is int else self.mask_value(item) for item in value]
        if type(value) is not dict:
            return value
        masked = {}
        for key, item in value.items():
            if key in _STRUCTURE:
                masked[key] = item if type(item) is int else self.mask_value(item)
            else:
                is_named = type(item) in (str, int) and may_name_a_secret(_field_name(value, key))
                placeholder = is_named and self.masker.placeholders.get(str(item))
                masked[self.masker.mask(key)] = placeholder or self.mask_value(item)
        if value.get("type") == "image" and "data" in value and not self._keep_images:
            masked["data"] = ""
        return masked

    def _mask_text(self, text: str) -> str:
        if not self._keep_images and "data:image/" in text:
            text = _INLINE_IMAGE.sub(r"\1‹image-left-out›", text)
        masked = self.masker.mask(text)
        if (inner := _inner_json(text)) is not None:
            # Masking it as text keeps its layout, but may miss or break an escape.
            with suppress(RecursionError):
                wanted = self.mask_value(inner)
                if wanted != (inner if masked is text else _inner_json(masked)):
                    return jsontext.dumps(wanted).decode()
        return masked


def _inner_json(text: str) -> Any:
    """The value of a string that holds JSON, as a call's arguments do."""
    if text.startswith(('{"', "{\n", '["', "[{", "[\n")):
        with suppress(ValueError, RecursionError):
            return jsontext.loads(text.encode(errors="backslashreplace"))
    return None


def _field_name(fields: Json, key: str) -> str:
    """Its key, or the name beside it in `{"name": "TOKEN", "value": ...}`."""
    name = fields.get("name", fields.get("key")) if key == "value" else key
    return name if type(name) is str else key


def _groups(rows: Iterable[Event]) -> Iterator[list[Event]]:
    """Single rows, but the chunks of one stream together with whatever lies among them."""
    group: list[Event] = []
    for row in rows:
        if group and (group[0].type != CHUNK or row.type in _STREAM_ENDS):
            yield group
            group = []
        group.append(row)
    if group:
        yield group


def _needs_decoding(group: list[Event], is_suspect: Callable[[bytes], bool]) -> bool:
    """False only if the stored bytes show all that the decoded text would."""
    row = group[0]
    is_usual = row.type != CHUNK and row.type in _HARNESS_TYPES and not row.extra
    return not is_usual or is_suspect(bytes(row.raw))


def _streams(rows: Sequence[Event], payloads: Sequence[Any]) -> Iterable[list[_Slot]]:
    """For each streamed block, where its pieces are."""
    blocks: dict[tuple[str, int], list[_Slot]] = {}
    attempt = 0
    for row, payload in zip(rows, payloads, strict=True):
        if type(payload) is not dict:
            continue
        entries = [payload] if row.type == CHUNK else payload.get("stream")
        for entry in entries if type(entries) is list else ():
            piece = entry.get("chunk", entry) if type(entry) is dict else None
            if type(piece) is not dict:
                continue
            attempt += piece.get("type") == "finish"
            slots = blocks.setdefault((str(piece.get("index")), attempt), [])
            slots += [(piece, key) for key in ("text", "argumentsDelta") if key in piece]
            for texts in (piece.get("texts"), piece.get("args")):
                slots += [(texts, at) for at in range(len(texts))] if type(texts) is list else ()
    strings = ([slot for slot in one if type(slot[0][slot[1]]) is str] for one in blocks.values())
    return filter(None, strings)


def _take_text(slots: list[_Slot]) -> str:
    """The joined text. The chunks are emptied, since half a value must not pass for a secret."""
    text = "".join([holder[key] for holder, key in slots])
    for holder, key in slots:
        holder[key] = ""
    return text


def without_settled_chunks(rows: Sequence[Event]) -> list[Event]:
    """Without the streams that a reply repeats, which are half a log and in no document."""
    kept, is_settled = [], False
    for row in reversed(rows):
        if row.type != CHUNK:
            is_settled = row.type == "assistant/message" and b'"usage"' in bytes(row.raw)
            kept.append(_without_stream(row) if is_settled else row)
        elif not is_settled:
            kept.append(row)
    return kept[::-1]


def _without_stream(reply: Event) -> Event:
    with suppress(DecodeError, UnicodeError):
        fields = _decode_fields(reply.raw)
        if "usage" in fields and "stream" in fields:
            del fields["stream"]
            return replace(reply, raw=Raw(jsontext.dumps(fields)))
    return reply
