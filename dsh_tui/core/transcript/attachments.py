"""Images and uploaded files. A log holds only their digests; the bytes lie beside the store."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from msgspec import Struct

from ..log import payloads as p
from ..log.tools import as_text
from ..stores.protocol import Entry

_ID = re.compile(r"sha256:([0-9a-f]{64})")
_FILE_NAME = re.compile(r"(?!\.+\Z)(?![A-Za-z]:)[^/\\\x00\ud800-\udfff]+")
_EXTENSIONS = {"image/jpeg": "jpg", "image/png": "png", "image/webp": "webp", "image/gif": "gif"}


class Attachment(Struct, frozen=True):
    kind: str
    """The type of its block: `image` or `file`."""
    name: str
    digest: str
    """SHA-256 in hex; empty if the log has none."""
    media_type: str
    size: int | None

    @property
    def in_home(self) -> str | None:
        """Its path in the harness's home. None if the log gives none that stays inside it."""
        if self.kind == "image" and self.digest:
            return f"attachments/v1/objects/{self.digest[:2]}/{self.digest}"
        return f"attachments/v1/{path}" if (path := self.in_export) else None

    @property
    def in_export(self) -> str | None:
        """Its path in one of the harness's export ZIPs."""
        if not self.digest:
            return None
        if self.kind == "image":
            return f"media/sha256:{self.digest}.{_EXTENSIONS.get(self.media_type, 'png')}"
        is_safe = _FILE_NAME.fullmatch(self.name)
        return f"files/{self.digest[:2]}/{self.digest}/{self.name}" if is_safe else None


def attachments_of(blocks: Iterable[p.Block]) -> Iterator[Attachment]:
    for block in blocks:
        if (fields := block.attachment) is not None:
            found, size = _ID.fullmatch(as_text(fields.get("attachmentId"))), fields.get("bytes")
            yield Attachment(
                block.type,
                as_text(fields.get("name")),
                found[1] if found else "",
                as_text(fields.get("mediaType")),
                size if type(size) is int and size >= 0 else None,
            )


def locate(attachment: Attachment, entry: Entry) -> str | None:
    """The file with its bytes, in the home or the unpacked export that holds the session."""
    # An export keeps them at its top, up to three folders above a subagent's log.
    for root in (entry.home, *PurePath(entry.path).parents[:4]):
        for place in (attachment.in_home, attachment.in_export):
            if root and place and os.path.isfile(path := os.path.join(root, *place.split("/"))):
                return path
    return None
