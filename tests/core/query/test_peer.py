"""The harness's own search gives the same pages."""

import random
import shutil

from dsh_tui.core import SessionQuery, open_store
from tests.builders import START, Session
from tests.core.query.support import clause
from tests.reference import Peer

WORDS = [
    "la",
    "la",
    "La",
    "cat",
    "café",
    "CAFE\u0301",
    "foo_bar",
    "foo",
    "bar",
    "x1",
    "straße",
    "Ωμέγα",
]
GAPS = [" ", " ", " ", "  ", "\n", ". ", "-", "\xa0", " 😀 ", "\x85", "\ufeff", '"', "\0"]
TYPES = ["user/message", "assistant/message", "tool/call", "tool/result", "turn/end"]
REQUESTS = 1000


def some_text(pick, words, gaps=GAPS):
    return "".join(pick.choice(WORDS) + pick.choice(gaps) for _ in range(words))


def make_store(pick, path):
    def text():
        return some_text(pick, pick.choice([1, 2, 2, 5, 30, 90]))

    for number in range(24):
        parent = {"parentSession": "s0"} if number % 5 == 1 else {}
        cwd, time = pick.choice(["/a", "/b", None]), START + number % 4 * 500
        session = Session(f"{'sSé'[number % 3]}{number}", 0, cwd, time, **parent)
        for _ in range(pick.randint(1, 3)):
            session.begin(text()).tool("bash", {"command": text()}, text())
            if pick.random() < 0.4:
                session.compact(text())
            session.reply(text(), reasoning=text()).end()
        if number % 6 == 0:
            session.begin(text())
        session.save_sqlite(path)


def some_request(pick, ids):
    def some(values):
        return pick.sample(values, pick.randint(1, len(values)))

    low = pick.randrange(20)
    events = [
        clause("surface", *some(["current", "shadowed", "log-only"])),
        clause("type", *some(TYPES)),
        {"kind": "seq", "from": low / 2, "to": low + pick.randrange(30)},
        {"kind": "time", pick.choice(["from", "to"]): START + low * 500},
    ]
    sessions = [
        clause("id", *some(ids)),
        clause("cwd", *some(["/a", "/b", None])),
        clause("parent", *some(["s0", None])),
        {"kind": "created-at", "to": START + low * 100},
    ]
    text = some_text(pick, pick.choice([1, 1, 2, 2, 3]), GAPS[:-1])
    chosen = (pick.sample(kinds, pick.choice([0, 0, 1, 2])) for kinds in (events, sessions))
    return text if pick.random() < 0.98 else "interrupted", *chosen, pick.choice([3, 7, 20])


def plain(hit):
    return {
        "sessionId": hit.session_id,
        **{name: getattr(hit, name) for name in ("seq", "type", "time", "surface", "snippet")},
    }


def test_random_requests_give_the_same_pages(reference, tmp_path):
    pick, hits = random.Random(1), 0
    make_store(pick, ours := tmp_path / "ours.db")
    theirs = shutil.copy(ours, tmp_path / "theirs.db")
    with (
        Peer("--store", theirs, "--query-config", '{"snippetChars": 60}') as peer,
        SessionQuery(open_store(ours), ":memory:", snippet_chars=60) as query,
    ):
        ids = [one.header.id for one in query.list_sessions()]
        for number in range(REQUESTS):
            text, events, sessions, limit = some_request(pick, ids)
            id, cursor, their_cursor = pick.choice(ids), None, {}
            while True:
                asked = {"query": text, "limit": limit, **their_cursor}
                paging = {"limit": limit, "cursor": cursor}
                if number % 3:
                    filters = {"eventFilters": events, "sessionFilters": sessions}
                    expected = peer.call("searchSessions", **asked, **filters)
                    expected["items"] = [item["bestMatch"] for item in expected["items"]]
                    page = query.search_sessions(
                        text, event_filters=events, session_filters=sessions, **paging
                    )
                    found = [item.best_match for item in page.items]
                else:
                    expected = peer.call("searchEvents", **asked, sessionId=id, filters=events)
                    page = query.search_events(id, text, filters=events, **paging)
                    found = page.items
                assert list(map(plain, found)) == expected["items"], (text, events, sessions)
                cursor = page.next_cursor
                assert bool(cursor) == ("nextCursor" in expected)
                hits += len(found)
                if not cursor:
                    break
                their_cursor = {"cursor": expected["nextCursor"]}
    assert hits > 5 * REQUESTS
