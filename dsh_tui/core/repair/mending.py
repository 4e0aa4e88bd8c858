"""Makes the mended log, in memory, and checks it as the harness would."""

from collections.abc import Iterator, Sequence
from io import BytesIO

import zstandard
from msgspec import Struct

from ..log import jsontext
from ..log.encoding import header_line
from ..log.model import CHUNK, Header, Json
from ..recovery.check import check_log, mend_log
from ..recovery.flaws import NEWER, Flaw
from ..recovery.rules.output import AUTHOR
from ..recovery.stored import read_stored
from ..slices import finish
from ..stores.jsonl.reader import LogReader
from ..stores.protocol import Batch, Entry, Store

_FRAME_BYTES = 2**18
"""Small frames, so that later damage to one costs little."""


class MendedLog(Struct):
    """One copy of a session: what was wrong with it, and its mended bytes."""

    entry: Entry
    """What it was made from."""
    stored_version: int
    flaws: list[Flaw]
    is_accepted: bool
    """The harness opens the stored log as it is, and keeps all its events."""
    is_torn: bool
    """The harness opens the stored log, but a resume would cut events off."""
    has_stranded_speech: bool
    has_chunks: bool
    last_time: int
    header: Header | None
    """None if nothing can be made of the log."""
    frames: list[bytes]
    message_ids: set[str]
    """Of the messages that were not made up."""

    def pieces(self, *, compressed: bool) -> Iterator[bytes]:
        """The contents of the file."""
        decompressor = zstandard.ZstdDecompressor()
        return iter(self.frames) if compressed else map(decompressor.decompress, self.frames)


class _Encoder:
    def __init__(self) -> None:
        self.frames: list[bytes] = []
        self.message_ids: set[str] = set()
        self._compress = zstandard.ZstdCompressor(write_checksum=True).compress
        self._text = bytearray()

    def add(self, event: Json) -> None:
        if "surfaceOp" in event:
            message = event["data"] if event["type"] == "user/message" else event["data"]["message"]
            if not message["id"].startswith(AUTHOR):
                self.message_ids.add(f"{event['type']} {message['id']}")
        self._text += jsontext.dumps(event)
        self._text += b"\n"
        if len(self._text) > _FRAME_BYTES:
            self._end_frame()

    def finish(self, header: Header) -> None:
        """The header is a frame of its own."""
        self._end_frame()
        self.frames.insert(0, self._compress(header_line(header)))

    def _end_frame(self) -> None:
        if self._text:
            self.frames.append(self._compress(self._text))
            self._text = bytearray()


def mend(
    store: Store, entry: Entry, subagents: Sequence[Header] = (), *, is_named: bool = False
) -> MendedLog:
    log, encoder = finish(read_stored(entry, store.read(entry))), _Encoder()
    log.subagents = subagents
    checked = finish(mend_log(log, encoder.add))
    if checked.header:
        encoder.finish(checked.header)
    readable = log.rows[-1].end if log.rows else 0
    is_cut = log.findings.damage is not None or checked.framing.kept < readable
    # Mending a torn tail counts as a flaw, though the harness would simply cut it off.
    opens = not (finish(check_log(log)).flaws if is_cut else checked.flaws)
    if is_named and checked.lacks_system_prompt and not checked.flaws:
        opens, checked.flaws = False, [Flaw("system-prompt")]
    drops_events = bool(log.findings.stranded) or checked.framing.kept < readable
    return MendedLog(
        entry,
        checked.stored_version,
        checked.flaws,
        is_accepted=opens and not drops_events,
        is_torn=opens and drops_events,
        has_stranded_speech=log.has_stranded_speech,
        has_chunks=any(row.type == CHUNK for row in log.rows),
        last_time=checked.last_time,
        header=checked.header,
        frames=encoder.frames,
        message_ids=encoder.message_ids,
    )


def remaining_flaws(mended: MendedLog) -> list[Flaw]:
    """What our own check finds in the very bytes that would be written."""
    entry = Entry("", "session.v4.jsonl.zstd", "", "", 0, container="jsonl")
    data = b"".join(mended.frames)

    def batches() -> Iterator[Batch]:
        reader = LogReader(entry.path)
        yield from reader.batches(BytesIO(data), compressed=True)
        yield reader.last_batch()

    log = finish(read_stored(entry, batches(), data))
    flaws = finish(check_log(log)).flaws
    if log.findings.damage and not flaws:
        return [Flaw("unreadable-bytes")]
    return [flaw for flaw in flaws if flaw.rule not in NEWER]
