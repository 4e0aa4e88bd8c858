from dsh_tui.core import SessionQuery, open_store
from dsh_tui.core.engine import search
from dsh_tui.core.query.packing import Unpacking
from tests.builders import Session


def test_advice_reads_in_slices_and_then_only_the_log_that_grew(tmp_path, monkeypatch):
    sessions = [Session(f"s{number}").turn("Nothing here") for number in range(12)]
    for session in sessions:
        session.save(tmp_path)
    frames, read = Unpacking.frames, []

    def advise():
        slices = search.helpful_changes(query, search.Search("serName"))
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

    with SessionQuery(open_store(tmp_path), ":memory:", index_everything=True) as query:
        query.search_sessions("warm")
        assert advise() == ([], [1] * 12)
        assert advise() == ([], [])
        sessions[3].turn("Call getUserName").save(tmp_path)
        query.search_sessions("warm")
        assert advise() == (["substring"], [2])
