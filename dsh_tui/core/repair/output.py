"""Writes mended sessions into a new sessions root, with the files attached to them."""

import os
from collections.abc import Iterator

from ..errors import DshError
from ..language import tr, tr_count
from ..log import jsontext
from ..recovery.placement import harness_path
from ..stores.guard import is_in_a_store
from ..stores.homes import SESSIONS_FOLDER
from ..transcript.attachment_files import attachments_below, content_of
from ..transcript.attachments import Attachment
from .files import digest_of_pieces, write_whole
from .mending import MendedLog
from .plan import Repair


class NewRoot:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = os.path.abspath(os.path.expanduser(folder))
        is_free = not os.path.lexists(self.folder) or (
            os.path.isdir(self.folder) and not os.listdir(self.folder)
        )
        if is_in_a_store(self.folder) or not is_free:
            raise DshError(
                tr(
                    "{path} is not empty, or is part of a store. Give a new folder elsewhere.",
                    path=self.folder,
                )
            )
        # The harness looks for attachments in its home, which is the folder above `sessions`.
        is_in_home = os.path.basename(self.folder) == SESSIONS_FOLDER
        self._home = os.path.dirname(self.folder) if is_in_home else f"{self.folder}-home"
        self._written: dict[str, tuple[str, int]] = {}

    def add(self, repair: Repair, mended: MendedLog) -> None:
        """Write a mended session. Of two with one id, only the fuller is kept."""
        assert mended.header
        log = os.path.join(self.folder, harness_path(mended.header, compressed=True))
        other, its_messages = self._written.get(repair.id, (log, -1))
        if its_messages >= len(mended.message_ids):
            repair.declined("sound", tr("A copy of it is already at {path}.", path=other))
            return
        self._copy_attachments(repair, mended)
        write_whole(log, mended.pieces(compressed=True))
        if other != log:
            os.unlink(other)
            os.rmdir(os.path.dirname(other))
        self._written[repair.id] = log, len(mended.message_ids)
        repair.status, repair.log = "written", log

    def _copy_attachments(self, repair: Repair, mended: MendedLog) -> None:
        copied = missing = 0
        for attachment in dict.fromkeys(_attachments(mended)):
            pieces, place = content_of(attachment, mended.entry), attachment.in_home
            if pieces is None or place is None or digest_of_pieces(pieces) != attachment.digest:
                missing += 1
                continue
            path = os.path.join(self._home, *place.split("/"))
            if not os.path.exists(path) and (pieces := content_of(attachment, mended.entry)):
                write_whole(path, pieces)
            copied += 1
        if copied:
            repair.mends.append(
                tr_count(
                    "Copy {count:,} attachment to {path}, which belongs in the harness's home.",
                    "Copy {count:,} attachments to {path}, which belongs in the harness's home.",
                    copied,
                    path=os.path.join(self._home, "attachments"),
                )
            )
        if missing:
            repair.lost.append(
                tr_count(
                    "{count:,} attachment that is not stored with the session.",
                    "{count:,} attachments that are not stored with the session.",
                    missing,
                )
            )


def _attachments(mended: MendedLog) -> Iterator[Attachment]:
    for text in mended.pieces(compressed=False):
        for line in text.split(b"\n") if b'"attachmentId"' in text else ():
            if b'"attachmentId"' in line:
                found = attachments_below(jsontext.loads(line))
                yield from (one for one in found if one.kind in ("image", "file"))
