import pytest

from tests.builders import Session, fingerprint
from tests.cli.running import dsh_tui, records
from tests.spending import OTHER, configure, spend, utc


@pytest.fixture
def store(tmp_path):
    tokens = {"input": 10**6, "cacheRead": 10**7, "cacheWrite": 10**6, "output": 10**5}
    session = spend(Session("shop"), utc("2026-09-12T23:59"), prompt="\x1b[31m[/x]", **tokens)
    spend(session, utc("2026-09-13T00:00"), OTHER, input=500).save(tmp_path / "store")
    return tmp_path / "store"


def test_json_has_a_line_for_each_day(store):
    before = fingerprint(store)
    same = {"requests": 1, "currency": "USD", "pricesAsOf": "2026-09"}
    assert records("usage", "--store", store) == [
        same
        | {"key": "2026-09-12", "cost": 0.39, "unpricedTokens": 0}
        | {"input": 10**6, "cacheRead": 10**7, "cacheWrite": 10**6, "output": 10**5},
        same
        | {"key": "2026-09-13", "cost": None, "unpricedTokens": 500}
        | {"input": 500, "cacheRead": 0, "cacheWrite": 0, "output": 0},
    ]
    assert fingerprint(store) == before


def test_the_table_has_a_total_and_says_what_it_leaves_out(store):
    lines = [
        " ".join(line.split()) for line in dsh_tui("usage", "--store", store).stdout.split("\n")
    ]
    assert lines[1:7] == [
        "2026-09-12 1 2.0M 10M 100k $0.39",
        "2026-09-13 1 500 0 0 unpriced",
        "total 2 2.0M 10M 100k $0.39+",
        "",
        "Costs are estimates, at the prices of 2026-09.",
        "500 tokens have no known price: big-model (elsewhere).",
    ]
    by_session = dsh_tui("usage", "--by", "session", "--store", store).stdout
    assert "[/x]" in by_session
    assert "\x1b" not in by_session


def test_filters_and_exit_status(store):
    [model] = records("usage", "--by", "model", "--until", "2026-09-12", "--store", store)
    assert model["key"] == "deepseek-v4-flash"
    assert records("usage", "--since", "2026-09-14", "--store", store, status=1) == []
    configure("currency = 'EUR'")
    failed = dsh_tui("usage", "--store", store)
    assert (failed.returncode, failed.stdout) == (2, "")
    assert "per_dollar" in failed.stderr
