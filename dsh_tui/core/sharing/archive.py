"""An export as a ZIP, laid out as the harness's web app lays out its own."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import chain

from ..log.encoding import header_line, row_line
from ..stores.opener import file_pieces
from ..transcript.attachment_files import attachments_in
from ..transcript.attachments import Attachment
from .bundle import Bundle, LogCopy, Member

_MISSING_LIST = "attachments-missing.txt"
_BYTES_PER_PIECE = 2**16
_LONGEST_NAME = 100


def zip_archive(bundle: Bundle, members: list[Member]) -> Iterator[bytes]:
    """One session lies at the top. Of several, each has a folder of its own."""
    packed = _Outlet()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, pieces in _entries(bundle, members):
            # It is dated 1980, since the time of export is nobody's business.
            info = zipfile.ZipInfo(name)
            info.compress_type, info.external_attr = zipfile.ZIP_DEFLATED, 0o100600 << 16
            with archive.open(info, "w", force_zip64=True) as file:
                for piece in pieces:
                    file.write(piece)
                    if packed.waiting >= _BYTES_PER_PIECE:
                        yield packed.take()
    yield packed.take()


def _entries(bundle: Bundle, members: list[Member]) -> Iterator[tuple[str, Iterable[bytes]]]:
    taken = {"media", "files", "subagents", "damaged"}
    attached: dict[str, tuple[Attachment, Member]] = {}
    for member in members:
        for session in member.family:
            log = bundle.log(session)
            name = _safe_name(log.header.id if log.header else log.entry.name, taken)
            if session is member:
                top = folder = f"{name}/" if len(members) > 1 else ""
            else:
                folder = f"{top}subagents/{name}/"
            version = f".v{log.header.version}" if log.header and log.header.version else ""
            yield f"{folder}session{version}.jsonl", _lines(log)
            if bundle.exact and log.findings.damage and log.entry.container == "jsonl":
                # What cannot be read today is still part of a backup.
                yield f"damaged/{name}.original", file_pieces(log.entry.path)
            for attachment in attachments_in(chain(log.rows, log.findings.stranded)):
                if attachment.in_export:
                    attached.setdefault(attachment.in_export, (attachment, session))
    missing = []
    for name, (attachment, session) in attached.items():
        if (pieces := bundle.content_of(attachment, session)) is None:
            missing.append(f"{name}\t{'not found' if bundle.takes(attachment) else 'left out'}\n")
        else:
            yield name, pieces
    if missing:
        yield _MISSING_LIST, (line.encode() for line in missing)


def _lines(log: LogCopy) -> Iterator[bytes]:
    """Stranded rows follow the readable ones, so that they are stranded again when it is read."""
    rows = map(row_line, chain(log.rows, log.findings.stranded))
    return chain([header_line(log.header)] if log.header else [], rows)


def _safe_name(session_id: str, taken: set[str]) -> str:
    """The harness's rule, and a number where two would share a folder on some system."""
    name = stem = re.sub(r"[^A-Za-z0-9_-]", "_", session_id)[:_LONGEST_NAME]
    while name.lower() in taken:
        name = f"{stem}-{len(taken)}" if name == stem else f"{name}_"
    taken.add(name.lower())
    return name


class _Outlet(BytesIO):
    """Collects what `zipfile` writes. It cannot seek, so the ZIP can go straight into a pipe."""

    @property
    def waiting(self) -> int:
        return super().tell()

    def tell(self) -> int:
        raise OSError("not seekable")

    def take(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written
