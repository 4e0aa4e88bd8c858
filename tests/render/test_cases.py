"""The reference material's cases and newer stores, as the conversation and the overview."""

from contextlib import closing
from pathlib import Path

import pytest

from dsh_tui.core import open_store
from dsh_tui.core.catalog.family import Families
from dsh_tui.core.stores.discovery import leaves
from dsh_tui.core.transcript.lineage import branch_point, session_of
from dsh_tui.core.transcript.session import OpenSession
from dsh_tui.render.describe import describe
from dsh_tui.render.prose import markdown_parser
from tests.render.looking import cards_of, conversation, overview, said


@pytest.fixture
def sessions(reference):
    """The moments of a store, by title or id."""

    def read(path):
        with closing(open_store(reference / path)) as stores:
            found = [(store, entry) for store in leaves(stores) for entry in store.entries()]
            moments = [OpenSession.read(*pair).now for pair in found]
        return {name: now for now in moments for name in (now.info.label, now.info.id)}

    return read


def outcomes(now):
    cards = (card for card in cards_of(now) if card.role == "tool")
    return [
        (card.label, card.summary, fact)
        for card in cards
        for fact, _ in card.facts
        if fact[0] in "✓✗?"
    ]


def test_every_way_to_fail(sessions):
    assert {
        ("bash", "control", "✗ exit 1"),
        ("bash", "persistent-exit1", "✗ exit 1"),
        ("bash", "spilled-exit1", "✗ exit 1"),
        ("bash", "persistent-timeout", "✗ timed out"),
        ("bash", "timeout", "✗ timed out"),
        ("bash", "persistent-shell-exit", "✗ exit 3"),
        ("bash", "promoted-then-exit2", "✗ exit 2"),
        ("job_output", "bash-1", "✗ exit 2"),
        ("web_fetch", "https://example.invalid/x", "✗ HTTP 404"),
        ("grep", "exit code", "✓"),
        ("subagent", "d", "✗ the agent failed"),
        ("workflow", "audit", "✗ agent scan failed"),
        ("bash", "x", "✗ cancelled"),
    } <= set(outcomes(sessions("cases/outcomes")["fails"]))
    now = sessions("cases/failure-shown-as-success")["failures"]
    assert [fact for *_, fact in outcomes(now)] == [f"✗ exit {n}" for n in (2, 1, 1, 1, 3)]


@pytest.mark.parametrize(
    ("store", "session", "rows"),
    [
        ("cases/apply-patch", "patch", ["+1 −1 1 edit tax.py"]),
        (
            "cases/changed-files",
            "files",
            [
                "+1 −1 2 edits src/a.py",
                "+1 −0 1 edit web/blank.py",
                "+0 −0 1 edit web/pkg/__init__.py (new)",
                "+? −? 1 edit web/same.txt",
                "+1 −1 1 edit web/src/a.py",
            ],
        ),
        (
            "newer/apply-patch",
            "session-a4895eb4-4afc-436f-acbb-a6e520cd67e1",
            [
                "+2 −2 1 edit a.txt",
                "+1 −1 1 edit b.txt",
                "+2 −0 1 edit docs/new.md (new)",
                "+1 −1 1 edit e.txt",
                "+0 −1 1 edit old.txt (deleted)",
                "+1 −1 1 edit from.txt → to.txt",
            ],
        ),
        (
            "newer/upstream",
            "Read src/a.ts and src/b.ts, then",
            ["+1 −1 1 edit src/a.ts", "+1 −1 1 edit src/b.ts", "+1 −0 1 edit src/c.ts (new)"],
        ),
        ("newer/upstream", "Use exactly one apply_patch call", ["+1 −0 1 edit first.txt (new)"]),
        (
            "newer/new-events",
            "Work in a worktree",
            ["+1 −0 1 edit .agents/worktrees/tax/rate.txt (new)"],
        ),
    ],
)
def test_changed_files(sessions, store, session, rows):
    assert [row for row in overview(sessions(store)[session]) if row.startswith("+")] == rows


def test_a_file_read_in_part(sessions):
    assert "big.py lines 1–2 of 9,000" in overview(sessions("cases/changed-files")["files"])


@pytest.mark.parametrize(
    ("case", "session", "totals"),
    [
        ("compaction-tokens", "compacted", {"deepseek": "6,000", "of which compactions": "5,000"}),
        ("fork-tokens", "fork", {"deepseek": "50"}),
        ("served-model", None, {"big-model-2": "110"}),
        ("subagent-tokens", "lead", {"deepseek": "220", "with subagents": "50,220"}),
    ],
)
def test_tokens(sessions, case, session, totals):
    moments = sessions(f"cases/{case}")
    now, infos = moments[session or min(moments)], {m.info.key: m.info for m in moments.values()}
    below = Families.of(infos.values()).descendants(now.info.key, subagents_only=True)
    rows = overview(now, [infos[key] for key in below])
    for name, total in totals.items():
        assert next(row for row in rows if row.startswith(name)).endswith(f" {total}")


def test_teams_and_workflows_lead_to_their_agents(sessions):
    moments = sessions("cases/teams-and-workflows")
    lead, infos = moments["lead"], [now.info for now in moments.values()]
    cards = {item: describe(item, lead) for item in lead.timeline}
    links = [
        (card.label, session_of(item, lead.info, infos).id)
        for item, card in cards.items()
        if card.leads_to
    ]
    assert links == [("teammate", "mate"), ("agent", "worker"), ("report", "mate")]
    assert lead.event(branch_point(moments["worker"], lead)).type == "tool-workflow/agent-start"
    assert {"│ item price", "│ mug 40"} <= set(conversation(lead))
    assert "· resumed" not in conversation(moments["mate"])


@pytest.mark.parametrize(("store", "session"), [("sessions", "rewound"), ("v0", "rewound-old")])
def test_a_rewind_is_no_compaction(sessions, store, session):
    now = sessions(f"cases/rewind-as-compaction/{store}")[session]
    assert "2 messages withdrawn by dsh-rewind" in conversation(now)
    assert now.summary.model == "deepseek-v4-flash"
    assert not any("compaction" in row or "rewind-marker" in row for row in overview(now))


def test_attachments_say_where_their_bytes_are(sessions):
    prompt = cards_of(sessions("cases/attachments")["pictures"])[1]
    assert [Path(part.text).stat().st_size for part in prompt.parts[2::2]] == [69, 17]


def test_chinese_is_readable(sessions):
    assert "│ note: 库存不足" in conversation(sessions("cases/escaped-tool-result")["mcp"])
    reply = cards_of(sessions("cases/cjk-bold")["bold"])[-1].parts[0].text
    assert markdown_parser().render(reply).count("<strong>") == 3


def test_speakers(sessions):
    child = sessions("newer/upstream")["d22dfacd-14ca-408d-a4a7-7f7771cdf67b"]
    assert said(child)[1:] == [
        ("Task", "Report when ready for a question."),
        ("You", "Who sent this message?"),
    ]
    side = sessions("newer/side-session")["session-ea7bf4bb-7230-41e7-963f-e6c74dc46c04"]
    assert [speaker for speaker, _ in said(side)] == ["You", "You"]
    sources = sessions("newer/new-events")["Retry and new sources"]
    assert [speaker for speaker, _ in said(sources)] == ["You", "You", "User"]
    assert "· ↻ You retried the failed turn" in conversation(sources)


@pytest.mark.parametrize(
    "store",
    ["corpus/jsonl-v0", "corpus/jsonl-v4", "public-logs", "newer/new-events", "newer/upstream"],
)
def test_recorded_sessions_open_on_their_prompt_and_show_no_raw_event(sessions, store):
    for now in sessions(store).values():
        cards = cards_of(now)
        spoken = [card for card in cards if not card.label.startswith("/")]  # slash commands
        assert [card.role for card in spoken[:2]] == ["rule", "user"], now.info.id
        assert not {card.label for card in cards} & {row.type for row in now.rows}
