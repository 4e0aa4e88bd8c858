"""Where the reader is, where it is headed and where it has been. It knows no widget."""

from collections.abc import Hashable, Mapping

from msgspec import Struct

from ...core.log.surface import Surface
from ...core.transcript.session import Moment, OpenSession
from ..widgets.viewport import ScrollPosition


class ViewOptions(Struct, frozen=True):
    view: str = "conversation"
    before: int | None = None
    """For the model's context: the request to show, by the seq of its reply."""
    types: str = ""
    surface: Surface | None = None
    """`types` and `surface` filter the events view."""


class ScrollTarget(Struct, frozen=True):
    """The event that the cursor should be on."""

    seq: int
    unfold: bool = False
    follow: bool = False
    """To the end instead, and stay there as the log grows."""
    position: ScrollPosition | None = None
    """The very rows that showed, when coming back."""


class Bookmark(Struct, frozen=True):
    """An entry in the history."""

    session: OpenSession
    options: ViewOptions
    target: ScrollTarget
    details: dict[Hashable, int]
    """What the user had folded and unfolded."""


class Navigation:
    def __init__(self) -> None:
        self.session: OpenSession | None = None
        self.options = ViewOptions()
        self._history: list[Bookmark] = []
        self._target: ScrollTarget | None = None
        """Kept until the user moves, so that a resize or another view can go there again."""
        self._has_arrived = False
        self._has_chosen_place = False
        """Until then, a running session is followed."""
        self._set_aside: ScrollTarget | None = None
        """The place in the log, while a view that is read from its top shows."""
        self._cards_seen = 0

    def start(
        self, session: OpenSession | None, options: ViewOptions, target: ScrollTarget | None = None
    ) -> None:
        """Like `move`, with an empty history."""
        self._history.clear()
        self.move(session, options, target)

    def move(
        self, session: OpenSession | None, options: ViewOptions, target: ScrollTarget | None = None
    ) -> None:
        self.session, self.options, self._target = session, options, target
        self._has_arrived, self._has_chosen_place, self._set_aside = False, target is not None, None

    def change_view(
        self, options: ViewOptions, seq: int | None, *, following: bool, from_top: bool
    ) -> None:
        """Keep the place in the log. `seq` is at the cursor, and `from_top` is of the new view."""
        # The old view may have had only something near the target, so the target itself goes on.
        if self._target:
            place: ScrollTarget | None = ScrollTarget(self._target.seq, follow=self._target.follow)
        elif seq is not None and (following or self._has_chosen_place):
            place = ScrollTarget(seq, follow=following)
        else:
            place = self._set_aside
        self.move(self.session, options, None if from_top else place)
        self._set_aside = place if from_top else None

    def user_moved(self) -> None:
        self._target, self._has_arrived, self._has_chosen_place = None, False, True

    def remember(
        self, seq: int | None, position: ScrollPosition, details: Mapping[Hashable, int]
    ) -> None:
        """Add the present place to the history."""
        if self.session:
            target = ScrollTarget(seq or 0, position=position)
            self._history.append(Bookmark(self.session, self.options, target, dict(details)))

    @property
    def can_go_back(self) -> bool:
        return bool(self._history)

    def back(self) -> Bookmark | None:
        if not self._history:
            return None
        bookmark = self._history.pop()
        self.move(bookmark.session, bookmark.options, bookmark.target)
        return bookmark

    def next_scroll(self, now: Moment, *, view_grows: bool) -> ScrollTarget | None:
        """Where to scroll as this moment comes on screen, if anywhere."""
        target = self._target
        if target is None or self._has_arrived:
            follows = now.running and view_grows and not self._has_chosen_place
            return ScrollTarget(now.events, follow=True) if follows else None
        is_loaded = now.event(target.seq) is not None
        if not now.loading:
            self._has_arrived = is_loaded
            return target
        # Until the log is read to its end, the item may still grow or prove to be another.
        if target.follow:
            return target
        return ScrollTarget(target.seq, target.unfold) if is_loaded else None

    @property
    def reached(self) -> ScrollTarget | None:
        """The target that is on screen, if the user has not moved since."""
        return self._target if self._has_arrived else None

    def saw_all(self, cards: int) -> None:
        self._cards_seen = cards

    def unseen(self, cards: int) -> int:
        """How many of these cards have come since the end was last in view."""
        return max(cards - self._cards_seen, 0)
