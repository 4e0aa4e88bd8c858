"""Crashed and damaged sessions, and their reports."""

from contextlib import closing

from dsh_tui.core import SessionQuery, open_store
from dsh_tui.core.recovery.report import build_report
from dsh_tui.core.recovery.survey import check_contents, survey_of
from dsh_tui.core.slices import finish
from dsh_tui.core.transcript.session import OpenSession
from tests.builders import Session, connect, frame, lines, text_block

CALLS = [
    ("a", "read", {"file_path": "db/schema.sql"}),
    ("b", "bash", {"command": "./migrate.sh --all 订单", "description": "Run the migration"}),
    ("c", "edit", {"file_path": "README.md", "old_string": "v1", "new_string": "v2"}),
]


def crashed(version=4, id="session-crashed", **header):
    """It was repaired once. Then it died in the second of three calls, with a prompt queued."""
    session = Session(id, version, **header).begin("Plan the migration").end("interrupted")
    session.title("迁移订单表").begin("Migrate the orders").reply("Starting.", calls=CALLS)
    session.call(*CALLS[0]).result("a", "CREATE TABLE orders;").call(*CALLS[1])
    prompt = session.message("user", [text_block("Then update [/the] docs")], {"kind": "user"})
    return session.add(
        "agent/inbox/spliced", {"target": "next-turn", "start": 0, "inserted": [prompt]}
    )


def collided(root):
    """A second writer closed the open turn, and the first went on. Returns the stranded events."""
    first = Session("session-collided", 0).title("Two writers").begin("Fix the cart")
    second = Session("session-collided", 0).title("Two writers").begin("Fix the cart")
    start = len(first.events)
    first.tool("bash", {"command": "pytest"}, "3 passed").reply("The **cart** is fixed.").end()
    first.turn("Now the coupons", "Coupons work.")
    with second.end("interrupted").save(root).open("ab") as log:
        log.write(frame(lines(first.events[start:])))
    return first.events[start:]


SQLITE_DAMAGE = {
    # What is done to the second of two turns, the state, the readable events, the kind of damage.
    "torn-tail": (
        "UPDATE events SET data = '{\"tu' WHERE {own} AND seq = 11",
        "torn",
        11,
        "bad-row",
    ),
    "gap": ("DELETE FROM events WHERE {own} AND seq = 8", "corrupt", 8, "seq-gap"),
    "broken-json": (
        "UPDATE events SET data = '{]' WHERE {own} AND seq = 9",
        "corrupt",
        9,
        "bad-row",
    ),
    "bad-header": (
        "UPDATE sessions SET version = -1 WHERE id = 'hurt'",
        "corrupt",
        0,
        "bad-header",
    ),
    "truncated": (None, "torn", 12, "bad-row"),
}


def damaged_database(folder, case):
    """`hurt` has the word quillwort before its damage, and `well` has the word fennel."""
    path, sql = folder / "sessions.db", SQLITE_DAMAGE[case][0]
    Session("well", 0).turn("fennel").save_sqlite(path)
    hurt = Session("hurt", 0).turn("quillwort").turn("more")
    if sql is None:
        hurt.title("long " * 20_000).save_sqlite(path)
        path.write_bytes(path.read_bytes()[:-50_000])
    else:
        with closing(connect(hurt.save_sqlite(path))) as db, db:
            db.execute(sql.replace("{own}", "session_id = 'hurt'"))
    return path


def moments(path):
    with closing(open_store(path)) as store:
        return [OpenSession.read(store, entry).now for entry in store.entries()]


def all_reports(store):
    with SessionQuery(store, ":memory:") as query:
        catch_up(query)
        listing, survey = query.listing(), finish(survey_of(query))
        found = [
            OpenSession.read(query.store_of(key), one.entry).now
            for key, one in listing.everything.items()
        ]
        return [finish(build_report(now, listing, survey)) for now in found]


def reports(path):
    with closing(open_store(path)) as store:
        return {report.info.id: report for report in all_reports(store)}


def catch_up(query):
    query.refresh()
    while query.work(1):
        pass


def surveyed(path):
    """The survey of a store whose logs have all been checked, and what needs attention."""
    with closing(open_store(path)) as store, SessionQuery(store, ":memory:") as query:
        catch_up(query)
        survey, sessions = finish(survey_of(query)), query.listing().everything.values()
        finish(check_contents(query, survey, sessions))
        return survey, survey.attention(sessions)


def report_on(path):
    (report,) = reports(path).values()
    return report
