import pytest

from dsh_tui.core import Cancel, QueryError, SessionQuery, open_store
from dsh_tui.core.index.packing import Unpacking
from dsh_tui.core.reports import search
from tests.builders import Session


def test_advice_reads_in_slices_and_then_only_the_log_that_grew(tmp_path, monkeypatch):
    sessions = [Session(f"s{number}").turn("Nothing here") for number in range(12)]
    for session in sessions:
        session.save(tmp_path)
    frames, read = Unpacking.frames, []

    def advise():
        slices = search.helpful_changes(query, search.Search("serName", "phrase"))
        blocks_per_slice = []
        with monkeypatch.context() as patch:
            patch.setattr(search, "_SCAN_SECONDS", -1)
            patch.setattr(Unpacking, "frames", lambda *block: read.append(1) or frames(*block))
            while True:
                read.clear()
                try:
                    next(slices)
                except StopIteration as stop:
                    return list(stop.value), list(filter(None, blocks_per_slice))
                blocks_per_slice.append(len(read))

    with SessionQuery(open_store(tmp_path), ":memory:") as query:
        query.search_sessions("warm")
        assert advise() == ([], [1] * 12)
        assert advise() == ([], [])
        sessions[3].turn("Call getusername").save(tmp_path)
        query.search_sessions("warm")
        assert advise() == (["substring"], [2])


def test_advice_ends_though_every_log_grows_between_its_slices(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "_SCAN_SECONDS", -1)
    sessions = [Session(f"s{number}").turn("Nothing here") for number in range(3)]
    with SessionQuery(open_store(tmp_path), ":memory:") as query:
        slices = search.helpful_changes(query, search.Search("serName", "phrase"))
        with pytest.raises(StopIteration) as stop:
            for _ in range(20):
                for session in sessions:
                    session.turn("Call getusername").save(tmp_path)
                query.search_sessions("warm")
                next(slices)
    assert list(stop.value.value) == ["substring"]


def test_advice_is_cancelled_inside_a_log(tmp_path, monkeypatch):
    session = Session("long")
    frames, read, cancel = Unpacking.frames, [], Cancel()

    def cancelling(*block):
        read.append(block)
        cancel.cancel()
        return frames(*block)

    with SessionQuery(open_store(tmp_path), ":memory:") as query:
        for _ in range(3):  # each update is a block
            session.turn("Nothing here").save(tmp_path)
            query.search_sessions("warm")
        monkeypatch.setattr(Unpacking, "frames", cancelling)
        with pytest.raises(QueryError, match="cancel"):
            list(search.helpful_changes(query, search.Search("serName", "phrase"), cancel))
    assert len(read) == 1
