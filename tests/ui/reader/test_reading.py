import time
import weakref

from textual import events

from dsh_tui.ui.reader.sources import Conversation
from tests.builders import Session
from tests.core.transcript.samples import chunk, nested, queue, showcase
from tests.ui.driving import press, screen_text, settle, until
from tests.ui.reader.steering import at_cursor, go_to, in_loop, place_of, reading

LINES = "\n".join(f"line {number}" for number in range(3000))


def long_session(turns=40, **options):
    session = Session(**options)
    for number in range(1, turns + 1):
        session.turn(f"Question {number}.", f"Answer {number}.")
    return session


@in_loop
async def test_jumps(tmp_path):
    async with reading(tmp_path, showcase()) as (pilot, _):
        for keys, wanted in [
            ("x", "pytest tests/test_cart.py"),
            ("]", "Turn 2"),
            ("[", "Turn 1"),
            ("G", "turn as interrupted"),
            (": 3 enter", "Totals are off"),
            ("o j enter", "Turn 2"),
            ("escape", "Totals are off"),
            ("l", "Compacted: 8 messages"),
            ("l", "Totals are off"),
        ]:
            for key in keys.split():
                await press(pilot, key)
            assert wanted in at_cursor(pilot), keys


@in_loop
async def test_folding_and_remembered_choices(tmp_path):
    session = Session().begin("Go").tool("bash", {"command": "seq"}, LINES).end()
    async with reading(tmp_path, session) as (pilot, _):
        assert "2,996 earlier lines" in screen_text(pilot.app)
        await press(pilot, "j", "j", "enter")
        assert "line 5 " in at_cursor(pilot)
        await press(pilot, "G", "enter")
        assert "2,996 earlier lines" in at_cursor(pilot)
        await press(pilot, "t", "t")
        assert "line " not in screen_text(pilot.app)
        await press(pilot, "4")
    async with reading(tmp_path, session) as (pilot, reader):
        assert (reader.options.view, reader.tools) == ("overview", 0)


@in_loop
async def test_find_unfolds_and_steps_both_ways(tmp_path):
    session = Session().begin("A needle.").tool("bash", {}, LINES.replace("00\n", "00 Needle\n", 2))
    async with reading(tmp_path, session.reply("Done", "针 needle").end()) as (pilot, reader):

        def match():
            return reader.main.port.line(reader.main.match).text.plain

        await press(pilot, "f", *"needle", "enter")
        seen = [match()]
        for key in "nnnnNN":
            await press(pilot, key)
            seen.append(match())
            assert match().split()[0] in at_cursor(pilot)
        one, two = "line 100 Needle", "line 200 Needle"
        assert seen == ["A needle.", one, two, "针 needle", "A needle.", "针 needle", two]
        assert "2 of 3" in screen_text(pilot.app)
        await press(pilot, "escape")
        assert reader.main.marks is None
        await press(pilot, "f", *"absent")
        assert "no match" in screen_text(pilot.app)


@in_loop
async def test_every_kind_of_hit_is_landed_on(tmp_path):
    session, hits = long_session(10).begin("Go"), {}

    def hit(word, *_):
        hits[word] = len(session.events) - 1

    hit("pondered", session.reply("Said", f"{LINES} pondered"))
    hit("spoken", session.reply(f"{LINES} spoken", "Thought"))
    hit("described", session.call("outer", "run_code", {"code": "x", "why": "described"}))
    hit("inner", nested(session, "bash", {}, f"inner\n{LINES}"))
    hit("line 1500", session.result("outer", LINES))
    hit("chore", session.add("todo/write", {"todos": [{"content": "chore"}]}))
    hit("in_progress", session.add("todo/write", {"todos": [{"status": "in_progress"}]}))
    hit("quota", session.end("error", error={"message": "x " * 300 + "quota"}))
    hit("summarised", session.compact(f"{LINES} summarised"))
    hit("undelivered", queue(session.begin("Again"), f"{LINES} undelivered"))
    hits["interrupted"] = len(session.events) + 1
    async with reading(tmp_path, session) as (pilot, reader):
        for word, seq in hits.items():
            await go_to(pilot, session.id, seq, [word.upper()])
            assert seq in [event.seq for event in reader.main.item.events]
            assert word.replace("in_progress", "◐") in at_cursor(pilot)


@in_loop
async def test_following_pauses_and_counts(tmp_path):
    session = long_session(version=0, time=int(time.time() * 1000) - 150_000).begin("Last")
    async with reading(tmp_path, session) as (pilot, _):

        async def sees(text):
            session.save(tmp_path)
            await until(pilot, lambda: text in screen_text(pilot.app))

        await sees("following")
        chunk(session, "It gro")
        await sees("It gro")
        chunk(session, "ws")
        await sees("It grows")
        session.reply("It grew").next_step()
        await sees("It grew")
        await press(pilot, "pageup")
        rows = screen_text(pilot.app).split("\n")[2:-2]
        session.tool("bash", {}, "out").reply("Newest")
        await sees("↓ 2 new")
        assert [row[:70] for row in screen_text(pilot.app).split("\n")[2:-2]] == [
            row[:70] for row in rows
        ]
        await press(pilot, "G")
        session.next_step().reply("Later still")
        await sees("Later still")
        assert "following" in screen_text(pilot.app)


@in_loop
async def test_into_a_subagent_and_back(tmp_path):
    call = ("c", "subagent", {"description": "Audit"})
    parent = long_session(id="parent").begin("Go").reply(calls=[call]).call(*call)
    parent.add("subagent/catalog", {"childId": "child"}).result("c", "Fine").end()
    child = Session("child", time=parent.time, parentSession="parent", origin="subagent")
    async with reading(tmp_path, parent, child.turn("Audit it")) as (pilot, reader):
        await press(pilot, "G")
        before = screen_text(pilot.app)
        await pilot.click(offset=place_of(pilot, "→ subagent"))
        await settle(pilot)
        assert "Audit it" in screen_text(pilot.app)
        assert pilot.app.main.shown == reader.session.info.key
        await press(pilot, "p")
        assert "subagent  Audit" in at_cursor(pilot)
        await press(pilot, "escape")
        await press(pilot, "escape")
        assert screen_text(pilot.app) == before


@in_loop
async def test_events_filter_and_trace(tmp_path):
    async with reading(tmp_path, showcase()) as (pilot, reader):
        await press(pilot, "3", "s", "s")
        await press(pilot, "T", *"result", "enter")
        assert [reader.main.source.seq(at) for at in range(len(reader.main.source))] == [10, 15]
        await press(pilot, "g", "f", *"oldText", "enter")
        assert reader.main.seq == 15
        await press(pilot, "escape", "[")
        await press(pilot, "enter", "j", "enter")
        assert (reader.main.seq, reader.options.types) == (21, "")
        assert "Replaces  8 events" in screen_text(pilot.app)
        await press(pilot, "escape")
        assert (reader.main.seq, reader.options.types) == (10, "result")


@in_loop
async def test_context_by_step(tmp_path):
    async with reading(tmp_path, showcase()) as (pilot, reader):
        await press(pilot, "x", "m")
        assert "turn 1, step 2" in screen_text(pilot.app)
        await press(pilot, "[")
        assert [reader.main.source.seq(at) for at in range(len(reader.main.source))] == [None, 3, 4]
        await press(pilot, "l")
        assert "The rounding of ties" in at_cursor(pilot)
        await press(pilot, "l")
        assert "Totals are off" in at_cursor(pilot)


@in_loop
async def test_copying(tmp_path):
    prompt = "wrapped words " * 8 + "缓存 end"
    session = Session().title("Title").turn(prompt, "Some **bold** text")
    async with reading(tmp_path, session) as (pilot, _):
        app = pilot.app
        for keys, wanted in [("Gy", "Some **bold** text"), ("c", "session-a")]:
            await press(pilot, *keys)
            assert app.clipboard == wanted
        await press(pilot, "C")
        assert app.clipboard == str(session.path_in(tmp_path))
        end = place_of(pilot, " text")
        await pilot.mouse_down(offset=place_of(pilot, "words"))
        await pilot._post_mouse_events([events.MouseMove], offset=end, button=1)
        await pilot.mouse_up(offset=end)
        await press(pilot, "y")
        assert app.clipboard.rstrip() == prompt.removeprefix("wrapped ") + "\n\nSome bold"


@in_loop
async def test_the_mouse(tmp_path):
    async with reading(tmp_path, long_session().begin("Go").tool("bash", {}, LINES).end()) as (
        pilot,
        reader,
    ):
        await pilot._post_mouse_events([events.MouseScrollDown], offset=(9, 9))
        assert "Turn 1 " not in screen_text(pilot.app)
        await pilot.click(offset=(78, 12))
        assert "Question 22." in screen_text(pilot.app)
        await pilot.click(offset=(78, 21))
        await pilot.click(offset=place_of(pilot, "events"))
        await settle(pilot)
        assert (reader.options.view, reader.main.following) == ("events", True)
        assert "turn/end" in at_cursor(pilot)
        await press(pilot, "1")
        await pilot.click(offset=place_of(pilot, "earlier lines"))
        assert "line 5 " in at_cursor(pilot)


@in_loop
async def test_export_asks_before_it_overwrites(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (page := tmp_path / "你好-there.html").write_text("mine")
    async with reading(tmp_path / "store", Session().turn("你好 there")) as (pilot, _):
        await press(pilot, "e")
        await press(pilot, "tab", "enter")
        await until(pilot, lambda: "overwrites" in screen_text(pilot.app))
        assert page.read_text() == "mine"
        await press(pilot, "enter")
        await until(pilot, lambda: not pilot.app.screen.is_modal)
    assert page.read_text(encoding="utf-8").startswith("<!doctype html>")


@in_loop
async def test_a_typed_suffix_replaces_the_offered_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with reading(tmp_path / "store", Session().turn("hi")) as (pilot, _):
        await press(pilot, "e")
        await press(pilot, "ctrl+u", *"report.html", "enter")
        await until(pilot, lambda: not pilot.app.screen.is_modal)
    assert (tmp_path / "report.html").read_text(encoding="utf-8").startswith("<!doctype html>")


@in_loop
async def test_a_round_of_the_views_comes_back_to_the_same_place(tmp_path):
    session = Session().turn("first").turn("hidden", "middle reply").compact("Summary").turn("last")
    seq = next(one["seq"] for one in session.events if "middle reply" in str(one))
    async with reading(tmp_path, session) as (pilot, _):
        await press(pilot, "colon", *str(seq), "enter")
        for _ in range(5):
            await press(pilot, "v")
        assert "middle reply" in at_cursor(pilot)


@in_loop
async def test_nothing_between_is_rendered(tmp_path, monkeypatch):
    made, card = set(), Conversation.card
    monkeypatch.setattr(Conversation, "card", lambda self, at: made.add(at) or card(self, at))
    async with reading(tmp_path, long_session(1000)) as (pilot, _):
        await press(pilot, "G")
        await pilot.resize_terminal(100, 30)
        await settle(pilot)
        assert "Answer 1000." in at_cursor(pilot)
        await go_to(pilot, "session-a", 3002, ["question"])
        assert "Question 501." in at_cursor(pilot)
    assert len(made) < 150


@in_loop
async def test_find_keeps_one_layout_of_a_large_result(tmp_path):
    session = Session().begin("Go").tool("bash", {}, LINES + "\n").end()
    async with reading(tmp_path, session) as (pilot, reader):
        last, layouts = len(reader.main.source) - 1, []
        await press(pilot, "f")
        for key in "zqxzqx":
            await press(pilot, key)
            layouts.append(weakref.ref(reader.main.layout_of(last)))
        assert [one() is not None for one in layouts] == [False] * 5 + [True]
