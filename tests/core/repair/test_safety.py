"""A repair destroys nothing, can be taken back, and leaves alone what it should."""

import errno
import os
import random
import shutil
import sys
import time
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_tui.core import DshError
from dsh_tui.core.repair.locking import session_lock
from tests.builders import Session, fingerprint, frame, lines
from tests.core.recovery.cases import collided, crashed, report_on, surveyed
from tests.core.recovery.test_opening import MISPLACED
from tests.core.repair import damage
from tests.core.repair.stores import apply, contents, plan, undo
from tests.core.repair.test_mending import story

needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, flock or symbolic links")


@pytest.fixture
def root(tmp_path):
    return tmp_path / "sessions"


def with_zero_tail(session, root):
    with (log := session.save(root)).open("ab") as file:
        file.write(bytes(64))
    return log


def statuses(repairs):
    return {id: repair.status for id, repair in repairs.items()}


def originals_survive(before, home):
    return {data for data in before.values() if data} <= set(contents(home).values())


@settings(max_examples=40)
@given(
    st.integers(0, 10**9),
    st.sampled_from([0, 3, 4]),
    st.booleans(),
    st.sampled_from([None, *MISPLACED]),
)
def test_repair_is_idempotent_and_undo_restores_every_byte(
    tmp_path_factory, seed, version, compressed, misplace
):
    home, session = tmp_path_factory.mktemp("home"), story(version)
    root = home / "sessions"
    Session("well").turn("hi").save(root, compressed)
    log, stored = session.save(root, compressed), session.text().splitlines(keepends=True)
    log.write_bytes(damage.damaged(stored, random.Random(seed), compressed=compressed))
    if misplace:
        MISPLACED[misplace][0](log)
    before, untouched = contents(home), fingerprint(home)
    planned = plan(root)
    assert fingerprint(home) == untouched
    done = apply(root)
    assert [one.mends for one in planned.values()] == [one.mends for one in done.values()]
    assert originals_survive(before, home)
    assert surveyed(root)[0].faults == [] or "needs-id" in statuses(done).values()
    after = fingerprint(home)
    assert "repaired" not in statuses(apply(root)).values()
    assert fingerprint(home) == after
    undo(root)
    assert contents(home) == before


def faulty_root(root):
    """A log to replace, one to upgrade, and a fuller copy in the wrong place."""
    with_zero_tail(Session("replaced").turn("hi"), root)
    collided(root)
    session = Session("copied").turn("hi")
    log = session.save(root)
    shutil.copytree(log.parent, copy := root / "--other--" / "copied")
    session.turn("more")
    (copy / log.name).write_bytes(log.read_bytes() + frame(lines(session.events[6:])))


def interrupted_at(step, action, root, *, killed):
    """Run `action` in a child that dies, or finds the disk full, at its nth change to a file."""
    if (child := os.fork()) == 0:
        changes = count()

        def interrupt(event, arguments):
            writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
            needs_room = writes or event in ("os.rename", "os.mkdir")
            if (needs_room or (killed and event in ("os.remove", "os.rmdir"))) and next(
                changes
            ) == step:
                if killed:
                    os._exit(1)
                raise OSError(errno.ENOSPC, "No space left on device")

        try:
            sys.addaudithook(interrupt)
            action(root)
            os._exit(int(next(changes) > step))
        finally:
            os._exit(3)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status != 3
    return status == 1


def logs_in(root):
    return {name: data for name, data in contents(root).items() if name.endswith(".zstd")}


@needs_posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("killed", [True, False], ids=["killed", "disk-full"])
@pytest.mark.parametrize("action", [apply, undo], ids=["apply", "undo"])
@pytest.mark.parametrize("disks", [1, 2], ids=["one-disk", "two-disks"])
def test_an_interruption_at_any_moment_loses_nothing(tmp_path, monkeypatch, action, killed, disks):
    def between_disks(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    if disks == 2:  # the root is a mounted volume, so the folder beside it is on another disk
        monkeypatch.setattr(os, "rename", between_disks)
    faulty_root(whole := tmp_path / "whole/sessions")
    before = logs_in(whole)
    apply(whole)
    after = logs_in(whole)
    for step in count():
        faulty_root(root := tmp_path / f"{step}/sessions")
        if action is undo:
            apply(root)
        if not interrupted_at(step, action, root, killed=killed):
            break
        assert all(
            data in (before.get(name), after.get(name)) for name, data in logs_in(root).items()
        )
        assert originals_survive(before, root.parent)
        assert {name.split(os.sep)[1] for name in logs_in(root)} == {
            "replaced",
            "session-collided",
            "copied",
        }
        if action is apply and step % 2:
            apply(root)
            assert logs_in(root) == after
        assert set(statuses(undo(root)).values()) <= {"undone"}
        assert logs_in(root) == before
    assert step > 5


@pytest.mark.parametrize("case", MISPLACED)
def test_faults_of_the_whole_root_are_mended(root, case):
    Session("well").turn("hi").save(root)
    MISPLACED[case][0](Session().turn("hi").save(root))
    apply(root)
    survey, attention = surveyed(root)
    assert (survey.faults, attention) == ([], [])
    assert Session().path_in(root).exists()
    assert Session("well").path_in(root).exists()


@needs_posix
def test_a_folder_under_another_path_is_mended_where_it_is(root):
    log = with_zero_tail(Session().turn("hi"), root)
    (project := log.parents[1]).rename(elsewhere := root.parent / "elsewhere")
    project.symlink_to(elsewhere)
    assert statuses(apply(root)) == {"session-a": "repaired"}
    assert (project.is_symlink(), plan(root)) == (True, {})


@pytest.mark.parametrize("copy_is_fuller", [False, True])
def test_of_two_copies_the_fuller_stays(root, tmp_path, copy_is_fuller):
    short, full = Session().turn("only here", "Hm."), Session().title("x").turn("one").turn("two")
    log = (short if copy_is_fuller else full).save(root)
    copy = (full if copy_is_fuller else short).save(tmp_path / "other")
    shutil.copytree(copy.parent, root / "backup" / short.id)
    (repair,) = apply(root).values()
    assert damage.speech_in(damage.events_of(log)) == {"one", "two", "Done."}
    assert repair.lost == ["2 messages that only the other copy holds."]


def test_what_is_sound_interrupted_or_newer_is_left_alone(root):
    Session("sound", version=0).turn("hi").save(root)  # this format needs no system prompt
    crashed(version=0).save(root)
    Session("newer").turn("hi").add("team/mode", {"enabled": True}).save(root)
    Session("doubtful").turn("hi").add("session/novel", {}).save(root)
    Session("hopeless").save(root).write_bytes(bytes(100))
    before = fingerprint(root.parent)
    assert statuses(apply(root)) == {"doubtful": "needs-id", "hopeless": "hopeless"}
    named = statuses(apply(root, ["sound", "crashed", "newer"]))
    assert named == {"sound": "sound", "session-crashed": "sound", "newer": "newer"}
    assert fingerprint(root.parent) == before
    assert statuses(apply(root, ["doubt", "hopeless"])) == {
        "doubtful": "repaired",
        "hopeless": "hopeless",
    }
    with pytest.raises(DshError, match="No session has the id"):
        apply(root, ["absent"])


def test_the_events_that_a_resume_would_cut_off_are_kept_on_request(root):
    log = Session().turn("hi").begin("last words").save(root, compressed=False)
    log.write_bytes(log.read_bytes()[:-1])
    assert plan(root) == {}
    assert statuses(apply(root, ["a"])) == {"session-a": "repaired"}
    assert log.read_bytes().endswith(b"\n")


def test_a_missing_system_prompt_is_supplied_on_request(root):
    log = Session().turn("hi").save(root)
    assert "repair ID --apply" in " ".join(report_on(root).notes)
    assert statuses(apply(root, ["a"])) == {"session-a": "repaired"}
    assert "system/message" in [event["type"] for event in damage.events_of(log)]
    assert statuses(apply(root, ["a"])) == {"session-a": "sound"}


def test_turns_behind_a_cut_frame_are_saved_before_a_resume_deletes_them(root):
    session = Session().turn("hi")
    log = session.save(root)
    noise = frame(random.Random(1).randbytes(50_000))[:100]
    log.write_bytes(log.read_bytes() + noise + frame(lines(session.turn("later").events[6:])))
    report = report_on(root)
    assert (report.refusals, report.dropped) == ([], 6)
    assert statuses(apply(root)) == {"session-a": "repaired"}
    assert "later" in damage.speech_in(damage.events_of(log))


def test_a_copy_leaves_the_root_though_the_session_may_be_newer(root):
    log = Session().turn("hi").add("session/novel", {}).save(root)
    stored = log.read_bytes()
    MISPLACED["copied"][0](log)
    assert statuses(apply(root)) == {"session-a": "repaired"}
    assert (surveyed(root)[0].faults, log.read_bytes()) == ([], stored)
    assert statuses(plan(root)) == {"session-a": "needs-id"}


def test_a_preset_is_missing_unless_the_home_names_it(root):
    Session(agentPreset="reviewer").turn("hi").save(root)
    assert statuses(plan(root)) == {"session-a": "planned"}
    (profile := root.parent / "profiles/web").mkdir(parents=True)
    (profile / "cordis.patch.yml").write_text("- id: preset-reviewer\n")
    assert plan(root) == {}


def test_a_loaded_session_is_skipped(root):
    log = with_zero_tail(Session().turn("hi"), root)
    with session_lock(str(log.parent), create=True):
        before = contents(root.parent)
        assert statuses(apply(root)) == {"session-a": "in-use"}
        assert contents(root.parent) == before
    apply(root)
    with session_lock(str(log.parent), create=True):
        assert statuses(undo(root)) == {"session-a": "in-use"}


def test_a_log_without_a_lock_is_skipped_while_it_is_fresh(root):
    with_zero_tail(Session(version=0, time=int(time.time() * 1000) - 20_000).turn("hi"), root)
    assert statuses(apply(root)) == {"session-a": "in-use"}


@needs_posix
def test_without_locks_the_harness_must_be_closed(root, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    with_zero_tail(Session().turn("hi"), root)
    monkeypatch.setattr("fcntl.flock", no_locks)
    assert "--harness-closed" in apply(root)["session-a"].note
    assert statuses(apply(root, harness_closed=True)) == {"session-a": "repaired"}


def test_undo_refuses_a_continued_session_and_undoes_the_rest(root):
    log = with_zero_tail(Session().turn("hi"), root)
    with_zero_tail(Session("other").turn("hi"), root)
    apply(root)
    log.write_bytes(continued := log.read_bytes() + frame(b"{}\n"))
    assert statuses(undo(root)) == {"session-a": "continued", "other": "undone"}
    assert log.read_bytes() == continued


@pytest.mark.parametrize("version", [0, 4])
@pytest.mark.parametrize("misplace", [None, "moved"])
def test_undo_never_deletes_the_only_copy(root, version, misplace):
    log = with_zero_tail(Session(version=version).turn("hi"), root)
    original = log.read_bytes()
    if misplace:
        MISPLACED[misplace][0](log)
    apply(root)
    (kept,) = (name for name, data in contents(root.parent).items() if data == original)
    (root.parent / kept).unlink()
    before = contents(root.parent)
    (repair,) = undo(root).values()
    assert (repair.status, contents(root.parent)) == ("failed", before)
    assert "is gone or changed" in repair.note


def test_a_session_that_was_upgraded_and_continued_during_the_run_is_skipped(root):
    for id in "ab":
        with_zero_tail(Session(id, version=0).turn("hi"), root)
    continued = {}

    def meanwhile(_):
        for id in apply(root):
            log = Session(id).turn("hi").turn("more").save(root)
            continued[log] = log.read_bytes()

    assert sorted(statuses(apply(root, on_result=meanwhile)).values()) == ["in-use", "repaired"]
    ((log, data),) = continued.items()
    assert log.read_bytes() == data


@needs_posix
@pytest.mark.parametrize("level", [0, 1], ids=["session", "project"])
@pytest.mark.parametrize("name", ["--a--", "--z--"])
@pytest.mark.parametrize("link_is_in_place", [False, True])
def test_a_link_to_a_folder_is_no_second_copy(root, level, name, link_is_in_place):
    log = with_zero_tail(Session().turn("hi"), root)
    real, link = log.parents[level], root / name if level else root / name / "session-a"
    link.parent.mkdir(exist_ok=True)
    if link_is_in_place:
        real, link = real.rename(link), real
    link.symlink_to(real)
    assert statuses(apply(root)) == {"session-a": "repaired"}
    assert (link.is_symlink(), log.exists(), plan(root)) == (True, True, {})


@pytest.mark.parametrize("event", ["team/mode", "session/novel"])
@pytest.mark.parametrize("misplace", ["moved", "renamed", "flat"])
def test_a_misplaced_log_that_may_be_newer_goes_to_its_place_unchanged(root, event, misplace):
    Session("well").turn("hi").save(root)
    log = Session().turn("hi").add(event, {"enabled": True}).save(root)
    stored = log.read_bytes()
    MISPLACED[misplace][0](log)
    before = contents(root.parent)
    assert statuses(apply(root)) == {"session-a": "repaired"}
    assert (surveyed(root)[0].faults, log.read_bytes()) == ([], stored)
    undo(root)
    assert contents(root.parent) == before


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="needs to change owners")
def test_under_sudo_the_files_stay_the_user_s(root):
    MISPLACED["moved"][0](with_zero_tail(Session().turn("hi"), root))
    for path in (root.parent, *root.parent.rglob("*")):
        os.chown(path, 1234, 1234)
    assert statuses(apply(root)) == {"session-a": "repaired"}
    assert {path.stat().st_uid for path in root.parent.rglob("*")} == {1234}


def test_undo_names_the_log_that_is_back(root):
    log = Session().turn("hi").save(root)
    renamed = log.rename(log.with_name("copy.jsonl.zstd"))
    assert statuses(apply(root)) == {"session-a": "repaired"}
    assert undo(root)["session-a"].path == str(renamed)


def test_undo_takes_last_as_repair_does(root):
    with_zero_tail(Session("old", time=1_000).turn("hi"), root)
    with_zero_tail(Session("new").turn("hi"), root)
    apply(root)
    assert statuses(undo(root, "last")) == {"new": "undone"}


def test_undo_restores_the_mode_and_time(root):
    log = with_zero_tail(Session().turn("hi"), root)
    log.chmod(0o640)
    before = log.stat()
    apply(root)
    undo(root)
    assert (log.stat().st_mode, log.stat().st_mtime_ns) == (before.st_mode, before.st_mtime_ns)


@pytest.mark.parametrize("project", ["--a--", "--z--"])
def test_the_plan_for_a_copied_folder_names_the_copy(root, project):
    log = Session().turn("hi").save(root)
    shutil.copytree(log.parent, root / project / "session-a")
    (repair,) = plan(root).values()
    (fault,) = repair.faults
    assert (repair.path, project in fault, len(repair.mends)) == (str(log), True, 2)


@pytest.mark.parametrize(
    ("code", "advice"),
    [(errno.ENOSPC, "make room"), (errno.EACCES, "writable"), (errno.EROFS, "writable")],
)
def test_a_disk_that_takes_no_writes_gets_advice(root, monkeypatch, code, advice):
    def refuse(source, _):
        raise OSError(code, os.strerror(code), source)

    with_zero_tail(Session().turn("hi"), root)
    before = contents(root.parent)
    monkeypatch.setattr(os, "replace", refuse)
    (repair,) = apply(root).values()
    assert (repair.status, contents(root.parent)) == ("failed", before)
    assert advice in repair.note
