from hypothesis import given
from hypothesis import strategies as st

from dsh_tui.core import Header
from dsh_tui.core.catalog.family import Families
from dsh_tui.core.catalog.summary import SessionInfo, Summary
from dsh_tui.core.reports.listing import ListOptions, arrange
from dsh_tui.core.stores.protocol import Entry


def info(id, at=1, parent=None, origin=None, cwd="/shop", label="", **marks):
    header = Header(4, id, 1, cwd, parent, origin=origin)
    summary = Summary(header, label=label, updated_at=at)
    return SessionInfo(Entry(id, id, id, "", 0), summary, **marks)


def outline(sessions, **view):
    rows = arrange(sessions, Families.of(sessions), ListOptions(**view))
    return ["  " * row.depth + row.info.id for row in rows]


FAMILY = [
    info("old", 1, label="Fix Cart"),
    info("child", 9, "old", "subagent", label="cart tests"),
    info("grandchild", 2, "child", "subagent"),
    info("fork", 3, "old"),
    info("new", 5, cwd="/订单", label="迁移订单表"),
]


def test_children_fold_under_a_parent_that_ranks_by_their_activity():
    assert outline(FAMILY) == ["old", "new"]
    assert outline(FAMILY, unfolded=frozenset({"old"})) == ["old", "  child", "  fork", "new"]
    assert outline(FAMILY, unfolded=None)[:3] == ["old", "  child", "    grandchild"]


def test_a_filter_shows_its_matches_even_if_they_are_folded():
    assert outline(FAMILY, text="CART") == ["child", "old"]
    assert outline(FAMILY, text="订单") == outline(FAMILY, project="/订单") == ["new"]
    assert outline(FAMILY, text="grand") == ["grandchild"]


def test_pinned_ones_lead_in_every_order():
    sessions = [info("b", 2, label="b"), info("a", 1, label="a"), info("z", 1, pinned=True)]
    assert outline(sessions) == ["z", "b", "a"]
    assert outline(sessions, order="title") == ["z", "a", "b"]


def test_archiving_hides_subagents_too_but_not_forks():
    sessions = [info("old", archived=True), *FAMILY[1:]]
    assert outline(sessions, unfolded=None) == ["new", "fork"]
    assert len(outline(sessions, unfolded=None, hidden=True)) == 5


@given(st.lists(st.none() | st.integers(0, 9), max_size=8))
def test_no_lineage_hides_or_repeats_a_session(parents):
    sessions = [info(str(n), parent=str(parent)) for n, parent in enumerate(parents)]
    shown = sorted(line.strip() for line in outline(sessions, unfolded=None))
    assert shown == [one.id for one in sessions]


def test_a_long_chain_is_counted_without_recursion_or_copies():
    chain = [info(str(n), n, str(n - 1) if n else None, "subagent") for n in range(10_000)]
    chain[0] = info("0", archived=True)
    chain[-1] = info("9999", 9999, "9998", "subagent", state="running")
    rows = arrange(chain, Families.of(chain), ListOptions(hidden=True, unfolded=None))
    assert [row.depth for row in rows] == list(range(10_000))
    assert rows[0].descendants.subagents == {"ok": 9998, "running": 1}
    assert outline(chain) == []


def test_spellings_of_a_folder_are_one_project():
    sessions = [info("a", cwd=r"D:\Code\shop"), info("b", cwd="d:/code/shop"), info("c")]
    assert outline(sessions, project="/mnt/d/Code/shop") == ["a", "b"]
