from contextlib import closing
from copy import deepcopy

from hypothesis import given
from hypothesis import strategies as st

from dsh_tui.core import Bundle, open_store
from dsh_tui.core.log.vocabulary import known_types
from dsh_tui.core.reports.changes import changes_of
from dsh_tui.core.stores.discovery import leaves
from dsh_tui.core.transcript.overview import overview_of
from dsh_tui.core.transcript.session import OpenSession
from dsh_tui.render.describe import describe
from dsh_tui.render.event_cards import event_row, message_card
from dsh_tui.render.export import FORMATS, export
from dsh_tui.render.overview_cards import overview_rows, turn_row
from dsh_tui.render.terminal import Printer
from tests.builders import Session
from tests.core.transcript.samples import moment, nested, showcase, unsafe_in
from tests.core.transcript.test_views import finished


def cards(session, root):
    now = moment(session, root)
    return [describe(item, now) for item in now.timeline]


def facts(card):
    return [fact for fact, _ in card.facts]


def test_calls_say_how_they_went(tmp_path):
    tools = [card for card in cards(showcase(), tmp_path) if card.role == "tool"]
    assert [(card.label, facts(card), card.shadowed) for card in tools] == [
        ("bash", ["✗ exit 1", "500 ms"], True),
        ("edit", ["+1", "−1", "500 ms", "✓"], True),
        ("todo_write", ["500 ms", "✓"], False),
        ("read", ["from line 7", "500 ms", "✓"], False),
        ("bash", ["? outcome unknown"], False),
        ("grep", ["never started"], False),
    ]


def test_closers_are_not_on_disk(tmp_path):
    closers = cards(showcase(), tmp_path)[-4:]
    assert [facts(card) for card in closers] == [["not on disk"]] * 4
    assert closers[0].summary.endswith("bash: outcome unknown")


def test_approvals_and_nested_calls(tmp_path):
    session = Session().begin("Go").call("outer", "run_code", {"code": "x()"})
    session.add("approval/asked", {"id": "a", "callId": "outer", "reason": "It writes."})
    session.add("approval/decided", {"id": "a", "outcome": "rejected"})
    nested(session, "bash", {"command": "ls"}, "[exit code: 2]").result("outer", "Done").end()
    outer, inner = cards(session, tmp_path)[2:]
    assert "approval rejected" in facts(outer)
    assert "It writes." in outer.text()
    assert (inner.nested, inner.summary, facts(inner)[0]) == (True, "ls", "✗ exit 2")


def test_attachments_retries_and_unknown_events(tmp_path):
    session = Session().begin("Look")
    image = {"name": "a.png", "bytes": 2048, "width": 4, "height": 3}
    session.events[-1]["data"]["content"].append({"type": "image", "attachment": image})
    session.add("llm/retry", {"retry": 1, "maxRetries": 5, "failure": {"message": "Slow down"}})
    prompt, retry, unknown = cards(session.add("plugin:x", {"a": 1}).end(), tmp_path)[1:]
    assert prompt.parts[1].text == "▣ image  a.png  4×3  2.0kB"
    assert (retry.label, retry.summary) == ("↻ retry 1 of 5", "Slow down")
    assert (unknown.label, unknown.summary) == ("plugin:x", "a: 1")


def present_everything(now):
    printed = "".join(Printer(60, False, 2, True).news(now))
    with closing(open_store(now.info.entry.path)) as store:
        bundle = Bundle(
            store, [one.key for one in store.entries() if one.name == now.info.entry.name]
        )
        *texts, _ = (b"".join(export(bundle, format)) for format in FORMATS)
    printed += b"".join(texts).decode()
    assert not unsafe_in(printed)
    overview = finished(overview_of(now))
    made = [card for card, _ in overview_rows(overview, finished(changes_of(now)).files, now, 60)]
    made += [turn_row(turn) for turn in overview.turns]
    made += [event_row([row], now, 60) for row in now.rows]
    made += [message_card(event, now) for event in (*now.surface(), *now.headers)]
    assert not any(unsafe_in(card.content()) for card in made)


_KEYS = """message content type text source kind callId id name arguments meta diffs lines number
    todos reason error usage inputTokens turn retry failure delayMs files header tools stream chunk
    questions options attachment bytes role""".split()  # noqa: SIM905
_WORDS = ["text", "tool-call", "user", "edit", "a", "\x1b", "\ud83d", '{"todos":[1]}', "text-delta"]
_VALUES = st.recursive(
    st.sampled_from([None, True, -1, 0, 1, 10**299, 1e300, *_WORDS]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_KEYS), inner),
    max_leaves=12,
)


@given(st.lists(st.tuples(st.sampled_from(sorted(known_types(0) | known_types(4))), _VALUES)))
def test_odd_payloads_are_presented(tmp_path_factory, events):
    session = Session()
    for type, data in events:
        session.add(type, data)
    present_everything(moment(session, tmp_path_factory.mktemp("store")))


@given(st.data())
def test_one_odd_field_is_presented(tmp_path_factory, data):
    session = deepcopy(showcase())  # its events share some values with the builder
    for _ in range(8):
        holder, key = data.draw(st.sampled_from(session.events)), "data"
        while isinstance(holder[key], dict | list) and holder[key] and data.draw(st.integers(0, 5)):
            holder = holder[key]
            key = data.draw(
                st.sampled_from(list(holder if isinstance(holder, dict) else range(len(holder))))
            )
        holder[key] = data.draw(_VALUES)
    present_everything(moment(session, tmp_path_factory.mktemp("store")))


def test_every_recorded_session_is_presented(reference):
    homes = [*reference.glob("corpus/*/"), *reference.glob("damaged/*/"), reference / "public-logs"]
    count = 0
    for home in homes:
        with closing(open_store(home)) as stores:
            for store in leaves(stores):
                for entry in store.entries():
                    present_everything(OpenSession.read(store, entry).now)
                    count += 1
    assert count > 150
