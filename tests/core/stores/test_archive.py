import zipfile

import pytest

from dsh_tui.core import StoreError, open_store
from dsh_tui.core.stores import archive
from tests.builders import frame
from tests.core.stores.samples import chat, logs_of, stored


def export(folder, members, method=zipfile.ZIP_DEFLATED):
    path = folder / "dsh-session-root.zip"
    with zipfile.ZipFile(path, "w", method) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return path


def test_an_export_holds_its_subagents_but_not_its_uploads(tmp_path):
    root, child = chat(id="root"), chat(id="kid", turns=1)
    members = {
        "session.v4.jsonl": root.text(),
        "subagents/kid/session.v4.jsonl": child.text(),
        "files/ab/abcd/session.v4.jsonl": root.text(),
        "media/sha256:ab.png": b"png",
    }
    logs = logs_of(export(tmp_path, members))
    assert {name: stored(log) for name, log in logs.items()} == {
        "root": root.events,
        "kid": child.events,
    }


def test_a_zip_packed_by_hand(tmp_path):
    session = chat()
    members = {
        "top\\a~0020b\\session.jsonl": chat(0, turns=1).text(),
        "top\\a~0020b\\session.v4.jsonl.zstd": frame(session.text()),
        "top/files/ab/abcd/session.jsonl": session.text(),
        "top/renamed.jsonl": session.text(),
        "top/data.jsonl": b'{"not": "a log"}\n',
        "__MACOSX/top/._renamed.jsonl": b"\0\5",
    }
    logs = logs_of(export(tmp_path, members))
    assert {name: stored(log) for name, log in logs.items()} == dict.fromkeys(
        ["a b", "renamed.jsonl"], session.events
    )


def test_a_damaged_member_keeps_its_start_and_its_neighbours(tmp_path):
    long, other = chat(turns=600), chat(id="kid")
    path = export(
        tmp_path, {"session.jsonl": long.text(), "subagents/kid/session.jsonl": other.text()}
    )
    with zipfile.ZipFile(path) as file:
        end = file.infolist()[1].header_offset
    content = path.read_bytes()
    path.write_bytes(content[: end - 200] + b"\xff" * 200 + content[end:])
    logs = logs_of(path)
    events = stored(logs["root"])
    assert len(events) > 1000
    assert (events, logs["root"].findings.verdict) == (long.events[: len(events)], "corrupt")
    assert stored(logs["kid"]) == other.events


def test_a_method_without_a_memory_bound_is_named(tmp_path):
    log = logs_of(export(tmp_path, {"session.jsonl": chat().text()}, zipfile.ZIP_BZIP2))["root"]
    assert "unpack the ZIP first" in log.findings.damage.detail


def test_refusals(tmp_path, monkeypatch):
    path = export(tmp_path, {"session.jsonl": chat().text()})
    monkeypatch.setattr(archive, "MAX_ZIP_BYTES", 100)
    with pytest.raises(StoreError, match="more than the limit"):
        open_store(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(StoreError, match="download it again"):
        open_store(path)
