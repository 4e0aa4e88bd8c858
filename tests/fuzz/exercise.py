"""Puts any bytes through the readers, and what they accept through a report and the index."""

import io
import json
import zipfile

import msgspec

from dsh_tui.core import SessionQuery
from dsh_tui.core.catalog.listing import Listing
from dsh_tui.core.catalog.loaded import SessionLog
from dsh_tui.core.errors import StoreError
from dsh_tui.core.log import jsontext
from dsh_tui.core.log.model import expand
from dsh_tui.core.recovery.report import build_report
from dsh_tui.core.recovery.survey import survey_files
from dsh_tui.core.repair.mending import mend, remaining_flaws
from dsh_tui.core.reports.calls import call_record, find_calls
from dsh_tui.core.reports.sessions import session_record
from dsh_tui.core.slices import finish
from dsh_tui.core.stores.archive import ZipStore
from dsh_tui.core.stores.findings import Scan
from dsh_tui.core.stores.jsonl.folder import FileStore
from dsh_tui.core.stores.sqlite.rows import scan_rows
from dsh_tui.core.transcript.session import OpenSession
from dsh_tui.render.recovery.records import report_record, stranded_lines
from dsh_tui.render.recovery.session import report_sheet
from tests.builders import dumps, frame, lines
from tests.core.stores.samples import chat, framed, packed

FILE, LINES_IN_FRAMES, ZIP, SQLITE_ROW = range(4)
"""The first byte of an input says what the rest is."""


def exercise_file(path, store=None, *, indexed=False):
    store = store or FileStore(str(path))
    now = None
    for entry in store.entries():
        now = OpenSession.read(store, entry).now
        seqs = [event.to_dict()["seq"] for event in now.events_from(0)]
        assert seqs[: now.events] == list(range(now.events))
        listing = Listing({entry.key: now.info}, frozenset())
        report = finish(build_report(now, listing, finish(survey_files([now.info]))))
        if (mended := mend(store, entry)).header:
            assert remaining_flaws(mended) == []
        assert len(list(stranded_lines(report))) == report.stranded_events
        assert as_printed(report_record(report))["verdict"]
        assert all(entry.card for entry in report_sheet(report, 80))
    if indexed:
        exercise_index(store)
    return now


def as_printed(record):
    return json.loads(jsontext.dumps(record).decode())


def exercise_index(store):
    """The index turns any failure into damage, so it must agree with a plain read."""
    with SessionQuery(store, ":memory:") as query:
        hits = query.search_sessions("prompt", mode="words").items
        as_printed([msgspec.to_builtins(hit) for hit in hits])
        as_printed([call_record(call) for call in find_calls(query)])
        for info in query.sessions():
            as_printed(session_record(info, query.families()))
            whole = SessionLog.read(store, info.entry).summary()
            assert (info.summary.damage, info.summary.events) == (whole.damage, whole.events)


def exercise(data, folder):
    """Whether anything was readable."""
    kind, content, path = data[0] % 4 if data else FILE, data[1:], folder / "session.jsonl"
    if kind == SQLITE_ROW:
        tag, payload, sources, op = [*content.split(b"\n", 3), None, None, None][:4]
        ignorable = 0 if tag.endswith(b"-chunks") else None
        row = (9, tag.decode(errors="replace"), 1, payload or b"", sources, op, ignorable)
        rows = scan_rows([row], 15, Scan(9)) + scan_rows([row], 17, Scan(9))
        return [event.to_dict() for event in expand(rows)]
    if kind == LINES_IN_FRAMES:
        content = b"".join(map(frame, content.splitlines(keepends=True)))
    path.write_bytes(content)
    try:
        now = exercise_file(path, ZipStore(str(path)) if kind == ZIP else None, indexed=True)
    except StoreError:
        return False
    return now and now.events


def seeds():
    for version in (0, 4):
        call = ("c", "bash", {"command": "make"})
        session = chat(version, turns=1).compact("s").begin("go").reply(calls=[call]).call(*call)
        session.add("approval/asked", {"id": "a"}).add("compaction/start", {"compactionId": "k"})
        seq = len(session.events)
        ranged = {"type": "x", "seq": seq + 2, "time": 1, "data": 0, "sourceEventSeqs": [[0, 3]]}
        text = session.text() + lines([packed(seq, ["a", "\ud83d"]), ranged])
        yield bytes([FILE]) + text
        yield bytes([LINES_IN_FRAMES]) + text + lines(session.events[5:])
        yield bytes([FILE]) + b"".join(framed(chat(version, turns=1)))
    with zipfile.ZipFile(packed_zip := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("session.v4.jsonl", chat(turns=1).text())
    yield bytes([ZIP]) + packed_zip.getvalue()
    yield bytes([SQLITE_ROW]) + b"text-chunks\n" + dumps(packed(0, ["a", "b"])["data"])
    yield bytes([SQLITE_ROW]) + b'user/message\n{"a":1}\n[1,[2,4]]\n"append"'
    yield bytes([SQLITE_ROW]) + b"user/message\n" + frame(b"{}") + b'\n\x05\x02\x03\n{"op":1}'
