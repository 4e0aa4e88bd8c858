from contextlib import closing

import pytest

from dsh_tui.core import QueryError, SessionQuery, open_store
from tests.builders import START, Session


def test_last_is_the_session_with_the_latest_event_that_is_no_subagent(tmp_path):
    Session("session-old").turn("early").save(tmp_path)
    Session("session-new", time=START + 60_000).turn("late").save(tmp_path)
    child = Session("child", time=START + 90_000, parentSession="session-old", origin="subagent")
    child.turn("later").save(tmp_path)
    with closing(open_store(tmp_path)) as store, SessionQuery(store, ":memory:") as query:
        for typed in ("last", "ne"):
            assert query.read_session(typed).session.id == "session-new"
            assert query.search_events(typed, "late").items


def test_an_empty_store_has_no_last_session(tmp_path):
    with (
        closing(open_store(tmp_path)) as store,
        SessionQuery(store, ":memory:") as query,
        pytest.raises(QueryError, match="no session has the id 'last'"),
    ):
        query.read_session("last")
