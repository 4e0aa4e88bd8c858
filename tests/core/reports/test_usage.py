import random
import shutil
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones

import pytest

from dsh_tui.core import DshError, Scope, SessionQuery, find_usage, open_store
from dsh_tui.core.reports.usage import GROUPINGS, group_record
from tests.builders import Session
from tests.spending import (
    FLASH,
    OTHER,
    PRO,
    added_up,
    configure,
    own_requests,
    spend,
    total_of,
    utc,
)

NOON = utc("2026-09-14T12:00")


@contextmanager
def querying(path):
    with closing(open_store(path)) as store, SessionQuery(store, ":memory:") as query:
        yield query


def records(query, *args, **options):
    report = find_usage(query, *args, **options)
    return {group.name: group_record(group, report) for group in report.groups}


@pytest.fixture(params=["UTC", "Asia/Kathmandu", "Australia/Lord_Howe", "America/Santiago"])
def zone(request):
    """Offsets of a quarter and a half of an hour, and summer time that begins at midnight."""
    if not hasattr(time, "tzset") or request.param not in available_timezones():
        pytest.skip("needs to set the time zone")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield ZoneInfo(request.param)
    time.tzset()


def test_each_group_equals_a_sum_of_single_requests(tmp_path, zone):
    chance, sessions = random.Random(1), []
    edges = "08-16T16", "08-22T16", "09-06T04", "09-10T00", "09-30T18", "10-03T15", "12-31T13"
    for number in range(21):
        session = Session(f"s{number}", chance.choice([0, 3, 4]), cwd=f"/p/{number % 4}")
        now = utc(f"2026-{edges[number % 7]}:00") - 3 * 3_600_000
        for _ in range(60):
            now += chance.choice([1, 2, 12]) * 300_000
            tokens = {name: chance.randrange(9999) for name in ("input", "cacheRead", "cacheWrite")}
            route = chance.choice([FLASH, PRO, OTHER])
            spend(session, now - chance.randrange(2), route, output=7, **tokens)
        session.save(tmp_path, compressed=False)
        sessions.append(session)
    with querying(tmp_path) as query:
        for by in GROUPINGS:
            expected = defaultdict(list)
            for session in sessions:
                for request in own_requests(session.header, session.events):
                    local = datetime.fromtimestamp(request[0] / 1000, zone)
                    names = [local.strftime(form) for form in ("%Y-%m-%d", "%G-W%V", "%Y-%m")]
                    names += [session.header["cwd"], request[2], session.id]
                    expected[names[GROUPINGS.index(by)]].append(request)
            found = records(query, by=by)
            assert found.keys() == expected.keys()
            for name, requests in expected.items():
                assert total_of([found[name]]) == pytest.approx(added_up(requests), abs=1e-11)


def test_a_price_may_change_at_any_minute(tmp_path):
    configure(
        "[[prices]]\nmodel = 'big-model'\ninput = 1\noutput = 0\nsince = 2026-09-14T12:07:00Z"
    )
    session = spend(Session(), NOON + 60_000, OTHER, input=5)
    spend(session, NOON + 7 * 60_000, OTHER, input=2_000_000).save(tmp_path)
    with querying(tmp_path) as query:
        [day] = records(query).values()
    assert (day["cost"], day["unpricedTokens"]) == (2, 5)


def test_a_fork_a_subagent_and_a_backup_add_only_what_they_spent(tmp_path):
    source = spend(Session("source", 0), NOON, input=1000)
    source.save(tmp_path / "live")
    shutil.copytree(tmp_path / "live/--home-dev-shop--", tmp_path / "live/--backup--")
    fork = Session("fork", 0, parentSession="source", seedLength=len(source.events))
    fork.events, fork.turn_number = list(source.events), 1
    spend(fork, NOON + 9000, input=30).save(tmp_path / "live")
    child = Session("child", parentSession="source", origin="subagent")
    spend(child, NOON, input=200).save(tmp_path / "live")
    spend(source, NOON + 9000, input=4).save(tmp_path / "live")
    with querying(tmp_path / "live") as query:
        found = [(id, one["input"]) for id, one in records(query, by="session").items()]
    assert found == [("source", 1004), ("child", 200), ("fork", 30)]


def test_filters_apply_to_requests_and_a_group_narrows_a_report(tmp_path):
    long = spend(Session("long", cwd=r"D:\Code\shop"), NOON, input=1)
    spend(long, NOON + 86_400_000, PRO, input=20).save(tmp_path)
    spend(Session("short", cwd="d:/code/shop"), NOON, input=300).save(tmp_path)
    spend(Session("other", cwd=None), NOON, input=4000).save(tmp_path)

    def inputs(*args, **options):
        return {name: one["input"] for name, one in records(query, *args, **options).items()}

    with querying(tmp_path) as query:
        assert sorted(inputs(by="project").values()) == [321, 4000]
        assert inputs(Scope(since=NOON + 1), by="session") == {"long": 20}
        assert inputs(Scope("shop", until=NOON)) == {"2026-09-14": 301}
        day = find_usage(query).groups[0]
        assert inputs(by="session", within={"day": day.key}) == {
            "other": 4000,
            "short": 300,
            "long": 1,
        }
        assert inputs(by="session", within={"project": None}) == {"other": 4000}
        with pytest.raises(DshError, match=r"day, week.*not by 'year'"):
            find_usage(query, by="year")


def test_a_time_that_no_calendar_has_still_counts(tmp_path):
    spend(spend(Session(), NOON, input=1), 2**52, input=20).save(tmp_path)
    with querying(tmp_path) as query:
        found = {name: one["input"] for name, one in records(query).items()}
    assert found == {None: 20, "2026-09-14": 1}
