"""Usage in every store of the reference material, against a sum that is made apart from it."""

import json
import re
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest
import zstandard

from dsh_tui.core import SessionQuery, find_usage, open_store
from dsh_tui.core.catalog.loaded import SessionLog
from dsh_tui.core.reports.usage import GROUPINGS, group_record
from tests.reference import REFERENCE
from tests.spending import added_up, own_requests, total_of

LOG_NAME = re.compile(r"session(?:\.v(\d+))?\.jsonl(\.zstd)?(\.bak)?|.*_\.jsonl\.zstd")
STORES = sorted(
    path.relative_to(REFERENCE).as_posix()
    for kind in ("cases", "corpus", "damaged", "newer", "refused", "relevance")
    for path in REFERENCE.glob(f"{kind}/*")
    if path.is_dir()
)


def unpacked(data):
    """As far as it can be."""
    text = b""
    with suppress(zstandard.ZstdError):
        while data:
            frame = zstandard.ZstdDecompressor().decompressobj()
            text += frame.decompress(data)
            data = frame.unused_data
    return text


def readable(rows):
    """The events up to the first gap. Packed rows hold only text, so they are just counted."""
    events, count = [], 0
    for row in rows:
        if row.get("seq", row.get("seq0")) != count:
            break
        events += [row] if "seq" in row else []
        count += 1 if "seq" in row else len(row["data"].get("texts") or row["data"]["args"])
    return events


def logs_in_files(folder):
    newest = {}
    for path in folder.rglob("*.jsonl*"):
        if (name := LOG_NAME.fullmatch(path.name)) and "original" not in path.parts:
            rank = not name[3], int(name[1] or 0), path.suffix == ".zstd", path
            newest[path.parent] = max(newest.get(path.parent, rank), rank)
    for *_, path in newest.values():
        rows, data = [], path.read_bytes()
        with suppress(ValueError):
            for line in (unpacked(data) or data).split(b"\n"):
                rows.append(json.loads(line.decode("utf-8-sig", errors="replace")))
        if rows and rows[0].get("version", 9) <= 4:
            yield rows[0], readable(rows[1:])


def logs_in_database(path):
    with closing(sqlite3.connect(path)) as db:
        for id, seed in db.execute("SELECT id, seed_length FROM sessions").fetchall():
            sql = "SELECT seq, type, time, data FROM events WHERE session_id = ? ORDER BY seq"
            events = [
                {"seq": seq, "type": kind, "time": time, "data": json.loads(data)}
                for seq, kind, time, stored in db.execute(sql, [id])
                for data in [unpacked(stored) if isinstance(stored, bytes) else stored]
            ]
            yield {"id": id, "version": 0, "seedLength": seed}, events


def logs_in_segments(store):
    """The one layout whose events come from the product's reader."""
    for entry in store.entries():
        log = SessionLog.read(store, entry)
        yield {"id": log.header.id, "version": 4}, [event.to_dict() for event in log.rows]


@pytest.mark.parametrize("name", [*STORES, "public-logs"])
def test_each_grouping_adds_up_to_an_independent_sum(reference, tmp_path, name):
    copy = shutil.copytree(reference / name, tmp_path / "store", copy_function=shutil.copyfile)
    database = next(copy.rglob("sessions.db"), None)
    roots = (
        [database]
        if database
        else sorted(copy.rglob("sessions")) or [next(copy.glob("disk/*"), copy)]
    )
    totals = {by: [] for by in GROUPINGS}
    logs = []
    for root in roots:
        with closing(open_store(root)) as store, SessionQuery(store, ":memory:") as query:
            for by, records in totals.items():
                report = find_usage(query, by=by)
                records += [group_record(group, report) for group in report.groups]
            if "segments" in name:
                logs += logs_in_segments(store)
            else:
                logs += logs_in_database(root) if database else logs_in_files(root)
    fullest = {
        header["id"]: (header, events)
        for header, events in sorted(logs, key=lambda log: len(log[1]))
    }
    expected = added_up(one for log in fullest.values() for one in own_requests(*log))
    assert fullest
    for by, records in totals.items():
        assert total_of(records) == pytest.approx(expected, rel=1e-12, abs=1e-9), by
