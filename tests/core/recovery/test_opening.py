"""Whether the harness would open a session, and what it would keep."""

import shutil

import pytest

from dsh_tui.core.recovery.verdict import verdict_of
from tests.builders import Session, frame, lines
from tests.core.recovery.cases import CALLS, crashed, report_on, reports, surveyed
from tests.core.stores.samples import header_line

# Six events of a closed turn, then three of an open one.
TAILS = {
    "clean": lambda rows: b"".join(rows),
    "crlf": lambda rows: b"".join(rows).replace(b"\n", b"\r\n"),
    "unended": lambda rows: b"".join(rows)[:-1],
    "unended-turn-end": lambda rows: b"".join(rows[:6])[:-1],
    "cut": lambda rows: b"".join(rows)[:-9],
    "early-blank": lambda rows: b"".join([*rows[:2], b"\n", *rows[2:]]),
    "late-blank": lambda rows: b"".join([*rows[:7], b"\n", *rows[7:]]),
    "early-junk": lambda rows: b"".join([*rows[:2], b"junk\n", *rows[2:]]),
    "late-junk": lambda rows: b"".join([*rows[:7], b"junk\n", *rows[7:]]),
}
REFUSED = None
PLAIN_RULES = {
    "clean": 9,
    "crlf": 9,
    "unended": 8,
    "unended-turn-end": 5,
    "cut": 8,
    "early-blank": REFUSED,
    "late-blank": 7,
    "early-junk": REFUSED,
    "late-junk": 7,
}


def handled(root, case, version=4, compressed=False):
    session = Session(version=version).turn("hi").begin("again")
    body = TAILS[case]([lines([event]) for event in session.events])
    pack = frame if compressed else bytes
    path = session.save(root, compressed)
    path.write_bytes(pack(header_line(session)) + pack(body))
    return path


def kept(report):
    return REFUSED if report.refusals else report.kept


def kinds(report):
    return [cause.kind for _, cause in report.refusals]


@pytest.mark.parametrize("case", TAILS)
def test_closers_follow_what_the_harness_keeps_of_a_plain_log(tmp_path, case):
    handled(tmp_path, case)
    report = report_on(tmp_path)
    assert kept(report) == PLAIN_RULES[case]
    assert report.closers[0].seq == report.kept
    assert report.dropped or report.refusals or report.is_damaged or case in ("clean", "crlf")


def test_crlf_does_no_harm(tmp_path):
    path = handled(tmp_path, "clean")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert verdict_of(report_on(tmp_path)).headline == "This session stopped in turn 2."


@pytest.mark.parametrize("case", TAILS)
def test_complete_frames_must_be_faultless_unless_they_are_converted(tmp_path, case):
    handled(tmp_path / "new", case, 4, compressed=True)
    handled(tmp_path / "old", case, 3, compressed=True)
    assert kept(report_on(tmp_path / "new")) == (9 if case in ("clean", "crlf") else REFUSED)
    mid_line = case.startswith(("unended", "cut"))
    assert kept(report_on(tmp_path / "old")) == (REFUSED if mid_line else PLAIN_RULES[case])


def test_a_torn_frame_follows_the_plain_rules(tmp_path):
    path = handled(tmp_path, "late-junk", compressed=True)
    path.write_bytes(path.read_bytes()[:-2])
    report = report_on(tmp_path)
    assert (kept(report), report.dropped) == (7, 2)


@pytest.mark.parametrize("start", [b"\xef\xbb\xbf", b"\n"], ids=["bom", "blank"])
def test_anything_before_the_header(tmp_path, start):
    path = handled(tmp_path, "clean")
    path.write_bytes(start + path.read_bytes())
    assert kinds(report_on(tmp_path)) == ["header"]


def test_a_repacked_log(tmp_path):
    session = Session().turn("hi")
    session.save(tmp_path).write_bytes(frame(session.text()))
    report = report_on(tmp_path)
    assert verdict_of(report).headline == "Harness 0.2.1 will not open this session."
    assert kinds(report) == ["framing"]


def test_a_log_unpacked_under_its_old_name(tmp_path):
    session = Session().turn("hi")
    session.save(tmp_path).write_bytes(session.text())
    assert kinds(report_on(tmp_path)) == ["wrong-name"]


def test_a_renamed_log_is_told_where_it_belongs(tmp_path):
    (tmp_path / "mine.jsonl").write_bytes(crashed().text())
    report = report_on(tmp_path / "mine.jsonl")
    assert "session-crashed" in report.notes[-1]
    assert (report.refusals, verdict_of(report).command[3]) == ([], "--output")


@pytest.mark.parametrize("keep_original", [False, True])
def test_a_log_renamed_in_its_folder_is_hidden_unless_it_is_a_copy(tmp_path, keep_original):
    log = Session().turn("hi").save(tmp_path)
    backup = log.with_name("backup.jsonl.zstd")
    (shutil.copy if keep_original else shutil.move)(log, backup)
    expected = [] if keep_original else ["renamed"]
    assert kinds(report_on(backup)) == expected
    survey, attention = surveyed(tmp_path)
    assert (len(attention), survey.faults) == (len(expected), [])


COMPACTION = {"compactionId": "k", "turn": None}


def with_data(session, seq, **fields):
    session.events[seq]["data"] |= fields
    return session


def test_a_missing_system_prompt_is_a_refusal_once_the_model_was_asked(tmp_path):
    Session().turn("hi").save(tmp_path / "made")
    assert "resumes once" in report_on(tmp_path / "made").notes[0]
    request = {"header": {"config": {"provider": "p", "model": "m"}}, "reason": "initial"}
    Session().begin("hi").add("request/header", request).reply("Hi.").end().save(tmp_path / "run")
    assert kinds(report_on(tmp_path / "run")) == ["bracketing"]


def old():
    return Session(version=0).begin("hi")


@pytest.mark.parametrize(
    ("session", "kind"),
    [
        (Session().add("mine/x", {}), "unknown-type"),
        (Session().add("mine/x", {}, ignorable=True), None),
        (Session().begin("hi").add("user/message", {}, surfaceOp="append"), "invalid-event"),
        (Session(seedLength=0), "header"),
        (Session().add("turn/start", {"turn": 2}), "bracketing"),
        (Session().begin("hi").add("step/start", {"turn": 1, "step": 3}), "bracketing"),
        (Session().begin("hi").call(*CALLS[0]), "bracketing"),
        (Session().begin("hi").reply(calls=CALLS).end(), "bracketing"),
        (Session().add("compaction/start", COMPACTION).turn("hi"), "bracketing"),
        (
            Session().add("compaction/start", COMPACTION).turn("hi").add("session/end-seed", {}),
            None,
        ),
        (with_data(Session().turn("hi"), 3, usage={"inputTokens": None}), "invalid-event"),
        (with_data(Session().turn("hi"), 3, step=2), "bracketing"),
        (old(), None),
        (old().add("mine/x", {}, ignorable=True), "unknown-type"),
        (old().add("permission/preset", {"preset": "a", "origin": "b"}), "conversion"),
        (old().add("subagent/descriptor", {"version": 2}), "conversion"),
        (old().say("x", {"kind": "made-up"}), "conversion"),
        (old().say("x", {"kind": "plugin", "plugin": "p", "summary": "s"}), "conversion"),
        (
            old().add(
                "user/message",
                old().message("user", [{"type": "x"}], {"kind": "user"}),
                surfaceOp="append",
            ),
            "conversion",
        ),
        (Session(version=0).say("early").turn("hi"), "bracketing"),
    ],
)
def test_events_that_the_harness_refuses(tmp_path, session, kind):
    session.save(tmp_path)
    assert kinds(report_on(tmp_path))[:1] == ([kind] if kind else [])


def copy_folder(log):
    shutil.copytree(log.parent, log.parents[2] / "--other--" / log.parent.name)


MISPLACED = {
    "copied": (copy_folder, {"wrong-folder", "duplicate-id"}),
    "moved": (lambda log: log.parent.rename(log.parent.with_name("x")), {"wrong-folder"}),
    "renamed": (lambda log: log.rename(log.with_name("session.v3.jsonl.zstd")), {"wrong-name"}),
    "flat": (lambda log: log.rename(log.parents[1] / "a.jsonl.zstd"), {"flat-layout"}),
    "flat-named": (lambda log: log.rename(log.parents[1] / log.name), {"flat-layout"}),
    "flat-junk": (lambda log: (log.parents[1] / "a.jsonl").touch(), {"flat-layout"}),
    "plain": (lambda log: Session("b").save(log.parents[2], False), {"mixed-encodings"}),
    "unpacked": (lambda log: log.with_suffix("").touch(), {"mixed-encodings"}),
    "retired": (lambda log: Session("b", sandboxMode="x").save(log.parents[2]), {"retired-field"}),
    "backup": (lambda log: shutil.copy(log, log.with_name("old.jsonl.zstd")), set()),
}


@pytest.mark.parametrize("case", MISPLACED)
def test_faults_that_break_the_whole_list(tmp_path, case):
    change, expected = MISPLACED[case]
    Session("well").turn("hi").save(tmp_path)
    change(Session().turn("hi").save(tmp_path))
    found, attention = surveyed(tmp_path)
    assert {fault.flaw.rule for fault in found.faults} == expected
    assert "well" not in [info.id for info in attention]
    assert reports(tmp_path)["well"].faults == found.faults


def test_the_worst_come_first(tmp_path):
    Session("well").turn("hi").save(tmp_path)
    crashed(id="older", time=1).save(tmp_path)
    crashed(id="newer").save(tmp_path)
    Session("empty").save(tmp_path).write_bytes(b"")
    torn = Session("torn").turn("hi").save(tmp_path)
    torn.write_bytes(torn.read_bytes()[:-20])
    _, attention = surveyed(tmp_path)
    assert [info.id for info in attention] == ["empty", "torn", "newer", "older"]
