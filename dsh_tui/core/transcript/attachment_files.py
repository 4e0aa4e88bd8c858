"""The attachments that a log names, and their bytes: for exports and for repaired copies."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from ..log import payloads as p
from ..log.model import Event
from ..stores.archive import member_pieces
from ..stores.opener import file_pieces
from ..stores.protocol import Entry
from .attachments import Attachment, attachments_of, locate


def attachments_in(rows: Iterable[Event]) -> Iterator[Attachment]:
    """From any event: a queued prompt or a plugin's record can hold one too."""
    for row in rows:
        if b'"attachment"' in bytes(row.raw):
            yield from attachments_below(row.data)


def attachments_below(value: Any) -> Iterator[Attachment]:
    """At any depth of a JSON value."""
    if type(value) is dict and type(value.get("attachment")) is dict:
        yield from attachments_of([p.Block(str(value.get("type")), attachment=value["attachment"])])
    elif type(value) in (dict, list):
        for item in value.values() if type(value) is dict else value:
            yield from attachments_below(item)


def content_of(attachment: Attachment, entry: Entry) -> Iterator[bytes] | None:
    """From the home or the export that holds the session. None if it cannot be read there."""
    if entry.container == "zip":
        return member_pieces(entry.path, attachment.in_export) if attachment.in_export else None
    path = locate(attachment, entry)
    return file_pieces(path) if path and os.access(path, os.R_OK) else None
