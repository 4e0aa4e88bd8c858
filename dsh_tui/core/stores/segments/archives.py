"""The compressed file to which the harness moves the events of a session that has lain idle."""

import os
from collections.abc import Iterator
from io import BufferedReader

import zstandard

from ...language import tr_later
from ...limits import MAX_LINE_BYTES
from ...log.model import Header
from ..jsonl.files import open_log
from ..jsonl.frames import decompressor
from ..jsonl.reader import LogReader
from ..protocol import Batch, Position


def read_archive(path: str, sha256: str, header: Header | None) -> Iterator[Batch]:
    """Read an archived session. `header` is the database's, and replaces the first line."""
    from hashlib import file_digest

    log, fresh = LogReader(path, Position(0, "", "")), True
    name = os.path.basename(path)
    try:
        with open_log(path) as (file, _):
            is_intact = file_digest(file, "sha256").hexdigest() == sha256  # type: ignore[call-overload]
            file.seek(0)
            text = BufferedReader(decompressor().stream_reader(file))
            text.readline(MAX_LINE_BYTES)
            for batch in log.batches(text, compressed=False):
                yield Batch(header, batch.rows, fresh)
                fresh = False
        if not is_intact:
            log.fail(
                tr_later("the archive {name} is not the one that the database names", name=name)
            )
    except (OSError, zstandard.ZstdError) as error:
        log.fail(
            tr_later(
                "cannot read the archive {name}: {cause}",
                name=name,
                cause=getattr(error, "strerror", error),
            )
        )
    last = log.last_batch()
    yield Batch(header, last.rows, fresh, last.findings)
