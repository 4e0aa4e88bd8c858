"""One session in two stores, before anything has been indexed."""

import pytest

from dsh_tui.core import QueryError, SessionQuery, open_store
from tests.builders import Session


@pytest.mark.parametrize("has_diverged", [False, True])
def test_only_copies_that_differ_conflict(tmp_path, has_diverged):
    Session("a").turn("hi").save(tmp_path / "one")
    Session("a").turn("other" if has_diverged else "hi").save(tmp_path / "two")
    with SessionQuery(open_store(tmp_path / "one", tmp_path / "two"), ":memory:") as query:
        if has_diverged:
            with pytest.raises(QueryError, match="2 sessions have the id"):
                query.list_events("a")
        else:
            assert query.list_events("a")
