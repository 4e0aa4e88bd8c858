import subprocess
import sys
from contextlib import closing

import pytest

from dsh_tui.core import open_store
from dsh_tui.core.transcript.session import OpenSession
from dsh_tui.ui.reader.navigation import Navigation, ScrollTarget, ViewOptions
from dsh_tui.ui.widgets.viewport import ScrollPosition, Spot
from tests.builders import Session

EVENTS, OVERVIEW = ViewOptions("events"), ViewOptions("overview")


@pytest.fixture
def session(tmp_path):
    Session().turn("one").turn("two").save(tmp_path)
    with closing(open_store(tmp_path)) as store:
        (entry,) = store.entries()
        yield OpenSession.read(store, entry)


def at(session, target=None):
    navigation = Navigation()
    navigation.start(session, ViewOptions(), target)
    return navigation


def scroll(navigation, grows=True):
    return navigation.next_scroll(navigation.session.now, view_grows=grows)


def test_a_target_is_tried_until_the_log_is_read_and_then_left_alone(session):
    navigation = at(session, target := ScrollTarget(3, unfold=True))
    session.now.loading = True
    assert (scroll(navigation), scroll(navigation), navigation.reached) == (target, target, None)
    session.now.loading = False
    assert (scroll(navigation), scroll(navigation), navigation.reached) == (target, None, target)
    navigation.user_moved()
    assert navigation.reached is None


def test_a_target_beyond_the_log_waits_for_it_unless_the_user_moves(session):
    navigation = at(session, target := ScrollTarget(999))
    session.now.loading = True
    assert scroll(navigation) is None
    session.now.loading = False
    assert (scroll(navigation), scroll(navigation), navigation.reached) == (target, target, None)
    navigation.user_moved()
    assert scroll(navigation) is None


def test_a_running_session_is_followed_until_a_place_is_chosen(session):
    navigation = at(session)
    assert scroll(navigation) is None
    session.now.running = True
    assert scroll(navigation).follow
    assert scroll(navigation, grows=False) is None
    navigation.user_moved()
    assert scroll(navigation) is None


def test_the_place_survives_views_that_cannot_show_it(session):
    navigation = at(session, ScrollTarget(3, unfold=True))
    scroll(navigation)
    navigation.change_view(EVENTS, 4, following=False, from_top=False)
    assert scroll(navigation) == ScrollTarget(3)
    navigation.change_view(OVERVIEW, 3, following=False, from_top=True)
    assert scroll(navigation) is None
    navigation.change_view(ViewOptions(), 0, following=False, from_top=False)
    assert scroll(navigation) == ScrollTarget(3)


def test_following_goes_on_in_another_view(session):
    navigation = at(session)
    navigation.change_view(EVENTS, 9, following=True, from_top=False)
    assert scroll(navigation).follow


def test_back_restores_rows_and_folds_and_a_new_start_forgets_them(session):
    navigation, position, folds = at(session), ScrollPosition(Spot(2, 0, 1), 3), {"card": 2}
    for _ in range(2):
        navigation.remember(5, position, folds)
    folds.clear()
    navigation.move(session, EVENTS)
    assert navigation.back().details == {"card": 2}
    assert (navigation.options, scroll(navigation).position) == (ViewOptions(), position)
    assert navigation.can_go_back
    navigation.start(session, EVENTS)
    assert navigation.back() is None


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("reader.navigation", "textual"),
        ("widgets.card_view, dsh_tui.ui.widgets.question", "dsh_tui.ui.reader"),
    ],
)
def test_what_must_not_be_imported(modules, unwanted):
    code = f"import sys, dsh_tui.ui.{modules}; sys.exit({unwanted!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
