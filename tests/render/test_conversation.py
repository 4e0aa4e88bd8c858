"""Made-up sessions, as a reader sees them."""

import time
from contextlib import closing

import pytest

from dsh_tui.core import open_store
from dsh_tui.core.log.vocabulary import known_types
from dsh_tui.core.sharing.bundle import Bundle
from dsh_tui.core.stores.findings import STRANDED
from dsh_tui.render.export import export
from dsh_tui.render.values import outline
from tests.builders import Session
from tests.core.transcript.samples import kinds, moment
from tests.render.looking import cards_of, conversation, overview, said
from tests.ui.driving import press, screen_text
from tests.ui.reader.steering import at_cursor, go_to, in_loop, reading


def test_settings_and_context_share_one_line_below_the_prompt(tmp_path):
    session = Session().add("sandbox/mode", {"mode": "read-only"}).add("turn/start", {"turn": 1})
    session.say("Be brief.", {"kind": "agent-instructions"}).say("Go")
    now = moment(session.say("Noon", {"kind": "time-context"}).reply("Done").end(), tmp_path)
    assert conversation(now)[1:] == [
        "You Go",
        "▸ context sandbox read-only · project instructions · time",
        "● Done",
    ]
    assert "Be brief." in cards_of(now)[2].text()
    assert [now.timeline.locate(seq) for seq in (0, 2, 4)] == [[2]] * 3


def test_no_type_of_the_harness_shows_under_its_raw_name(tmp_path):
    types = known_types(0) | known_types(4) | {"team/mode", "action-cards/decision"}
    session = Session().turn("Go")
    for type in sorted(types):
        session.add(type, {"retry": 1, "name": "x", "todos": []})
    cards = cards_of(moment(session, tmp_path))
    assert not {card.label for card in cards} & types
    assert not [card.summary for card in cards if card.summary.startswith("{")]


def test_a_job_that_fails_in_a_later_turn_fails_its_call(tmp_path):
    session = Session().begin("Go").tool("bash", {"command": "make"}, "started background job j1")
    assert "▸ bash make background ? outcome unknown" in conversation(
        moment(session.end(), tmp_path)
    )
    session.turn("And?").add(
        "job/settled", {"jobId": "j1", "status": "completed", "detail": "exit code: 2"}
    )
    now = moment(session, tmp_path)
    assert "▸ bash make ✗ exit 2 background" in conversation(now)
    assert [turn.failures for turn in now.turns] == [1, 0]


def test_calls_with_one_id_get_their_results_in_order(tmp_path):
    calls = [("same", "bash", {"command": command}) for command in ("true", "false")]
    session = Session().begin("Go").reply(calls=calls).call(*calls[0]).call(*calls[1])
    session.result("same", "fine").result("same", "[exit code: 1]").end()
    heads = [row for row in conversation(moment(session, tmp_path)) if "bash" in row]
    assert heads == ["▸ bash true 1.0 s ✓", "▸ bash false ✗ exit 1 1.0 s"]


def test_who_speaks_in_a_subagent(tmp_path):
    guest = {"kind": "share-viewer", "actor": {"displayName": "Guest One"}}
    session = Session(origin="subagent", parentSession="p").add("session/end-seed", {})
    session.begin("Audit").say("Faster", {"kind": "user", "rpcId": "r"})
    session.say("Hello", {"kind": "user", "principal": guest})
    session.say(
        "Agent lead sent a message: Stop", {"kind": "agent-message", "senderSessionId": "p"}
    )
    session.say("Agent b sent a message: **Hi**", {"kind": "agent-message", "senderSessionId": "b"})
    now = moment(session.end().add("session/end-seed", {}), tmp_path)
    assert said(now) == [("Task", "Audit"), ("You", "Faster"), ("User", "Hello"), ("Task", "Stop")]
    assert conversation(now)[-3:] == ["▾ message from b", "│ Hi", "· resumed"]
    assert kinds(now)[0] == "turn"


def test_a_json_value_reads_as_an_outline():
    value = {"a": "x\ny", "b": [1, {"c": "库存", "d": None}], "e": [], "f": ""}
    lines = ["a:", "  x", "  y", "b:", "  - 1", "  - c: 库存", "    d: null", "e: []", 'f: ""']
    assert outline(value).split("\n") == lines


def test_what_a_command_prints_is_not_reformatted(tmp_path):
    session = Session().begin("Go").tool("bash", {"command": "cat a.json"}, '{"a": 1}')
    assert '│ {"a": 1}' in conversation(moment(session, tmp_path))


@pytest.mark.parametrize("name", ["../../../../../secret", "..", "a\\b", "C:x", "\ud83d/"])
def test_an_attachment_never_points_out_of_its_folder(tmp_path, name):
    session = Session().begin("Look")
    file = {"attachmentId": "sha256:" + "a" * 64, "name": name}
    session.events[-1]["data"]["content"].append({"type": "file", "attachment": file})
    assert len(cards_of(moment(session, tmp_path))[1].parts) == 2


def test_the_overview_gives_tokens_by_model_and_against_the_window(tmp_path):
    session = Session().add(
        "request/context", {"model": "deepseek-v4-flash", "contextWindow": 4000}
    )
    summary = {"model": "small", "usage": {"inputTokens": 500, "outputTokens": 5}}
    session.turn("One").add("compaction/summary", summary).compact("Summary").turn("Two").turn("3")
    del session.events[-3]["data"]["usage"]
    rows = overview(moment(session, tmp_path))
    assert rows[rows.index("Tokens") + 2 :][:6] == [
        "deepseek-v4-flash 2 2.0k 40 90% 2,040",
        "small 1 500 5 0% 505",
        "this session 3 2.5k 45 72% 2,545",
        "of which compactions 1 500 5 0% 505",
        "1 reply has no usage in the log, so the true total is higher.",
        "Context size last 1.0k tok · 25% of the 4.0k window · ▲ 1 compaction",
    ]
    assert "1 500 5 0% small compaction" in rows


def two_writers():
    """A second process wrote turn 2 again, with the same seqs."""
    session = Session().turn("One").turn("Mine")
    other = Session().turn("One").begin("Theirs").tool("bash", {"command": "ls"}, "quince").end()
    session.events += other.events[6:]
    return session


def test_stranded_events_follow_the_damage_and_are_marked(tmp_path):
    now = moment(two_writers(), tmp_path)
    cards = cards_of(now)
    assert kinds(now)[6:] == ["damage", "stranded", "turn", "prompt", "call"]
    assert [("stranded", "warn") in card.facts for card in cards] == [False] * 8 + [True] * 3
    assert not any(row.startswith("bash") for row in overview(now))
    for format in ("md", "html"):
        with closing(open_store(tmp_path)) as store:
            document = b"".join(export(Bundle(store, [store.entries()[0].key]), format)).decode()
        assert document.index("Stranded beyond") < document.index("Theirs")
        assert document.count("stranded") >= 3
        assert "quince" in document


def test_a_stranded_event_is_found_by_its_address_though_its_seq_repeats(tmp_path):
    now = moment(two_writers(), tmp_path)
    mine, theirs = (now.timeline[now.timeline.locate(at)[0]] for at in (8, STRANDED + 2))
    assert mine.events[0].seq == theirs.events[0].seq == now.event(STRANDED + 2).seq == 8
    assert (mine.stranded, theirs.stranded, theirs.kind) == (False, True, "prompt")
    assert now.timeline[now.timeline.locate(STRANDED + 5)[0]].kind == "call"
    assert now.timeline.locate(STRANDED + 999) == [len(now.timeline) - 1]


def test_a_call_that_waits_for_approval_is_not_running(tmp_path):
    session = Session(version=0, time=int(time.time() * 1000) - 9000).begin("Go")
    session.call("c", "bash", {"command": "rm x"}).add("approval/asked", {"id": "a", "callId": "c"})
    assert "▸ bash rm x waiting for approval" in conversation(moment(session, tmp_path))


def test_a_result_without_its_call_is_no_success(tmp_path):
    session = Session().begin("Go")
    session.call_seqs["lost"] = 0
    card = cards_of(moment(session.result("lost", "[exit code: 1]").end(), tmp_path))[-1]
    assert (card.label, card.facts) == ("result", [("? outcome unknown", "warn")])


@in_loop
async def test_the_reader_opens_at_a_stranded_event(tmp_path):
    async with reading(tmp_path, two_writers()) as (pilot, _):
        await go_to(pilot, "session-a", STRANDED + 5, ["quince"])
        assert "quince" in at_cursor(pilot)
        assert "stranded" in at_cursor(pilot)
        for key in ("J", "escape", "m", "3", "4", "1", "[", "]", "x", "l", "o", "escape"):
            await press(pilot, key)
            assert str(STRANDED)[:12] not in screen_text(pilot.app)


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        (' {"a": "\\u5e93"}', "a: 库"),
        ('"\\u5e93\\nb"', "库\nb"),
        ('{"a": "\\u5e93"}\n{"a": "\\u5b58"}', '{"a": "库"}\n{"a": "存"}'),
        ('[{"a": "\\u5e93\n\n(Stored at C:\\temp)', '[{"a": "库\n\n(Stored at C:\\temp)'),
        ('{"result": "{\\"a\\": \\"\\\\u5e93\\"}"}', "result:\n  a: 库"),
        ("[note] C:\\u5e93", "[note] C:\\u5e93"),
    ],
)
def test_json_results_have_their_escapes_resolved(tmp_path, output, shown):
    now = moment(Session().begin("Go").tool("mcp__a__b", {}, output).end(), tmp_path)
    assert cards_of(now)[2].parts[-1].text == shown


def test_another_tool_may_name_its_arguments_as_the_harness_does(tmp_path):
    arguments = {"title": "Survey", "questions": ["Age?"], "todos": ["Post it"], "code": "DE"}
    now = moment(Session().begin("Go").tool("mcp__forms__make", arguments, "ok").end(), tmp_path)
    card = cards_of(now)[2]
    assert card.summary == "Age?"
    assert (
        card.parts[0].text == "title: Survey\nquestions:\n  - Age?\ntodos:\n  - Post it\ncode: DE"
    )


def test_the_overview_counts_the_lines_of_the_composed_diff(tmp_path):
    session = Session().begin("Go")
    for old, new in ("a\nb", "a\nlog()\nb"), ("y\nlog()\nz", "y\nz"):
        meta = {"diffs": [{"path": "a.py", "oldText": old, "newText": new}]}
        session.tool("edit", {"file_path": "a.py"}, "ok", meta=meta)
    (row,) = [row for row in overview(moment(session.end(), tmp_path)) if row.endswith("a.py")]
    assert row == "+1 −1 2 edits a.py"
