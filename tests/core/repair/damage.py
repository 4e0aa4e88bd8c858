"""Seeded random damage to a log, and what can still be read of it. No product code is used."""

import io
import json

import zstandard

from tests.builders import frame

KINDS = ("dropped", "repeated", "moved", "zeroed", "cut", "flipped")
MAGIC = b"\x28\xb5\x2f\xfd"


def text_of(data):
    if not data.startswith(MAGIC):
        return data
    reader = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(data), read_across_frames=True)
    return reader.read()


def events_of(path):
    return [json.loads(line) for line in text_of(path.read_bytes()).splitlines()[1:]]


def with_id(text, id):
    """The same log as another session."""
    header, *lines = text.splitlines(keepends=True)
    old = json.dumps(json.loads(header)["id"], ensure_ascii=False).encode()
    return [line.replace(old, json.dumps(id).encode()) for line in (header, *lines)]


def in_frames(lines, rng):
    frames, at = [frame(lines[0])], 1
    while at < len(lines):
        count = rng.randint(1, 6)
        frames.append(frame(b"".join(lines[at : at + count])))
        at += count
    return b"".join(frames)


def _hurt(items, kind, rng, first, longest):
    """`items` is a list of lines, or a bytearray."""
    start = rng.randrange(min(first, len(items) - 1), len(items))
    stop = min(len(items), start + rng.randint(1, rng.choice((1, longest // 4, longest))))
    stretch = items[start:stop]
    if kind in ("dropped", "cut", "moved"):
        del items[start:stop]
    if kind in ("repeated", "moved"):
        place = rng.choice((stop, rng.randint(min(first, len(items)), len(items))))
        items[place:place] = stretch
    elif kind == "zeroed":
        items[start:stop] = bytes(stop - start)
    elif kind == "flipped":
        for _ in range(rng.randint(1, 4)):
            items[rng.randrange(start, stop)] ^= 1 << rng.randrange(8)


def damaged(lines, rng, *, compressed=True):
    """One to three injuries, to whole lines or to the bytes of the file."""
    lines, kinds = list(lines), rng.choices(KINDS, k=rng.choice((1, 1, 2, 3)))
    to_lines = [kind for kind in kinds if kind in KINDS[:3] and rng.random() < 0.8]
    for kind in to_lines:
        _hurt(lines, kind, rng, 1, 24)
        kinds.remove(kind)
    data = bytearray(in_frames(lines, rng) if compressed else b"".join(lines))
    for kind in kinds:
        _hurt(data, kind, rng, 0, min(4096, len(data) // 4))
    return bytes(data)


def readable_speech(data):
    """The prompts and replies in the frames that pass their checksums, or in whole lines."""
    texts = [] if MAGIC in data else [data]
    for part in data.split(MAGIC)[1:]:
        decompressor = zstandard.ZstdDecompressor().decompressobj()
        try:
            texts.append(decompressor.decompress(MAGIC + part) if part else b"")
        except zstandard.ZstdError:
            continue
        if not decompressor.eof:
            texts.pop()
    events = []
    for line in b"\n".join(texts).split(b"\n"):
        try:
            events.append(json.loads(line))
        except ValueError:
            continue
    return speech_in(events)


def speech_in(events):
    found = set()
    for event in events:
        match event:
            case {
                "type": "user/message",
                "data": {"source": {"kind": "user"}, "content": [*blocks]},
            } | {"type": "assistant/message", "data": {"message": {"content": [*blocks]}}} if {
                "seq",
                "time",
            } <= event.keys():
                texts = (one.get("text") for one in blocks if isinstance(one, dict))
                found |= {_whole_characters(text) for text in texts if isinstance(text, str)}
    return found


def _whole_characters(text):
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
