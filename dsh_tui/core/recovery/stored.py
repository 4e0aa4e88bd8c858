"""A log as the checks see it: its rows, what the reader found, and the file around them."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from ..log.model import Event, Header
from ..stores.findings import Findings
from ..stores.jsonl.files import open_log
from ..stores.jsonl.frames import MAGIC, Frames, frame_end, is_zstd
from ..stores.protocol import Batch, Entry

Container = Literal["zstd", "plain", "sqlite", "segments", "zip"]

_SPEECH = ("user/message", "assistant/message")
_SKIPPABLE_MAGIC = b"\x2a\x4d\x18"


class StoredLog(Struct):
    entry: Entry
    header: Header | None
    rows: Sequence[Event]
    """Those before any damage."""
    findings: Findings
    data: bytes = b""
    """The file of a JSONL log."""
    subagents: Sequence[Header] = ()
    """Its direct ones. A log that is upgraded gains a list of them."""

    @property
    def container(self) -> Container:
        """What it is stored in. A file is `zstd` or `plain` by its bytes, not by its name."""
        kind = self.entry.container
        if kind == "jsonl":
            return "zstd" if is_zstd(self.data[:4]) else "plain"
        return "sqlite" if kind == "memory" else kind

    @property
    def has_skippable_frame(self) -> bool:
        """Valid Zstandard, which `pzstd` writes and the harness refuses."""
        if self.container != "zstd" or _SKIPPABLE_MAGIC not in self.data:
            return False
        at = 0
        with suppress(ValueError):
            while self.data.startswith(MAGIC, at):
                at = frame_end(self.data, at)
        return is_zstd(self.data[at : at + 4])

    @property
    def has_broken_frame(self) -> bool:
        """Whether the harness meets a frame that does not decompress. It stops at a torn one."""
        spans = Frames(self.data).spans() if self.container == "zstd" else ()
        return next((span.fault for span in spans if span.fault), None) == "bad-frame"

    @property
    def has_stranded_speech(self) -> bool:
        return any(row.type in _SPEECH for row in self.findings.stranded)


def stored_log(
    entry: Entry, header: Header | None, rows: Sequence[Event], findings: Findings
) -> StoredLog:
    """Add the file's bytes to a log whose rows have been read already."""
    log = StoredLog(entry, header, rows, findings)
    is_readable = not findings.damage or findings.damage.kind not in ("unreadable", "over-limit")
    if entry.container == "jsonl" and is_readable:
        with suppress(OSError), open_log(entry.path) as (file, stat):
            log.data = file.read(stat.st_size)
    return log


def read_stored(
    entry: Entry, batches: Iterable[Batch], data: bytes = b""
) -> Generator[None, None, StoredLog]:
    """Gather the batches, in short slices. `data` has the bytes of a log that is in no file."""
    header, findings = None, Findings()
    rows: list[Event] = []
    for batch in batches:
        if batch.fresh:
            rows = []
        rows += batch.rows
        header, findings = batch.header or header, batch.findings or findings
        yield
    if data:
        return StoredLog(entry, header, rows, findings, data)
    return stored_log(entry, header, rows, findings)
