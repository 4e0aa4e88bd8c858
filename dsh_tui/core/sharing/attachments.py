"""The attachments that a log names, and their bytes."""

import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

from ..log import payloads as p
from ..log.model import Event
from ..stores.protocol import Entry
from ..transcript.attachments import Attachment, attachments_of, locate

_BYTES_PER_PIECE = 2**16


def attachments_in(rows: Iterable[Event]) -> Iterator[Attachment]:
    """From any event: a queued prompt or a plugin's record can hold one too."""
    for row in rows:
        if b'"attachment"' in bytes(row.raw):
            yield from attachments_of(_blocks_in(row.data))


def _blocks_in(value: Any) -> Iterator[p.Block]:
    if type(value) is dict and type(value.get("attachment")) is dict:
        yield p.Block(str(value.get("type")), attachment=value["attachment"])
    elif type(value) in (dict, list):
        for item in value.values() if type(value) is dict else value:
            yield from _blocks_in(item)


def content_of(attachment: Attachment, entry: Entry) -> Iterator[bytes] | None:
    """From the home or the export that holds the session. None if they are not there."""
    if entry.container == "zip":
        with zipfile.ZipFile(entry.path) as archive:
            is_there = (name := attachment.in_export or "") in archive.namelist()
        return _unpacked_pieces(entry.path, name) if is_there else None
    path = locate(attachment, entry)
    return file_pieces(path) if path else None


def file_pieces(path: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        while piece := file.read(_BYTES_PER_PIECE):
            yield piece


def _unpacked_pieces(path: str, name: str) -> Iterator[bytes]:
    with zipfile.ZipFile(path) as archive, archive.open(name) as file:
        while piece := file.read(_BYTES_PER_PIECE):
            yield piece
