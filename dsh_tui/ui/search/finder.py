"""Keeps the results in step with the query and with the index."""

import asyncio
from contextlib import suppress
from functools import partial

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message

from ...core.errors import DshError
from ...core.reports.search import Search, count_hits, helpful_changes
from ...core.search.results import Counts
from ..host import host
from ..refresher import Refresher
from .advice import EMPTY_BOX, advice_lines, error_lines
from .fetch import Found, fetch
from .results import ResultList

PAGE = 20
_ROWS_AHEAD = 6
_COUNT_DELAY_SECONDS = 0.1
"""Rows are painted first, and the next keystroke may make counting needless."""


class Finder(Vertical):
    class Updated(Message):
        """There are new results or counts."""

    def __init__(self) -> None:
        super().__init__(id="results-box")
        self.search = Search(typing=True)
        self.found = Found()
        self.counts: Counts | None = None
        self.results = ResultList()
        self.results.add_class("-driven")
        self.results.placeholder = EMPTY_BOX
        self._groups = PAGE
        self._unfolded: dict[str, int] = {}
        self._generation = -1
        self._from_top = False
        self._searching, self._counting = (
            Refresher(self, self._search),
            Refresher(self, self._count),
        )

    def compose(self) -> ComposeResult:
        yield self.results

    @property
    def is_current(self) -> bool:
        """Whether the rows answer the query as it stands."""
        return not self._from_top

    def ask(self, search: Search) -> None:
        """Drop the running search for this one."""
        self.search, self._groups, self._from_top = search, PAGE, True
        self._unfolded = {search.session: PAGE} if search.session else {}
        self._counting.cancel()
        self._restart()

    def catch_up(self) -> None:
        """Search again if the index has changed. A running search may finish first."""
        if self._generation != host(self).snapshot.generation:
            self._searching.request()

    def fold(self) -> None:
        row = self.results.current
        if row is None or row.kind == "offer":
            return
        if self._unfolded.pop(row.info.key, None) is None:
            self._unfolded[row.info.key] = PAGE
        self.results.move_to(self.results.index_of(("group", row.info.key, None)) or 0)
        self._restart()

    def on_result_list_folded(self) -> None:
        self.fold()

    def on_row_list_highlighted(self) -> None:
        self._load_ahead()

    def on_mount(self) -> None:
        self.watch(self.results, "scroll_y", self._load_ahead, init=False)

    def _load_ahead(self) -> None:
        results, rows = self.results, self.results.rows
        if not self.is_current:
            return
        last = max(results.cursor, results.last_visible) + _ROWS_AHEAD
        wanted = self._groups, dict(self._unfolded)
        for row in rows[max(0, last - 2 * PAGE) : last]:
            if row.kind == "more" and row.info.key in self._unfolded:
                self._unfolded[row.info.key] = _next_size(row.shown)
        if self.found.more and last >= len(rows):
            self._groups = _next_size(self.found.groups)
        if wanted != (self._groups, self._unfolded):
            self._restart()

    def _restart(self) -> None:
        self._searching.cancel()
        self._searching.request()

    async def _search(self) -> None:
        app, search, unfolded = host(self), self.search, dict(self._unfolded)
        groups, self._generation, found = self._groups, app.snapshot.generation, Found()
        try:
            if search.text.strip():
                found = await app.request(
                    lambda stop: fetch(app.engine, search, groups, unfolded, stop)
                )
                if self._from_top:
                    self.results.placeholder = advice_lines(search, None)
                self._counting.request()
            else:
                self.results.placeholder = EMPTY_BOX
        except DshError as error:
            self.results.placeholder = error_lines(error)
        self._show(found)

    async def _count(self) -> None:
        """Apart from the search, so that counts never hold back a new hit."""
        app, search = host(self), self.search
        await asyncio.sleep(_COUNT_DELAY_SECONDS)
        with suppress(DshError):  # the search meets it too, and shows it
            self.counts = await app.request(lambda stop: count_hits(app.engine.query, search, stop))
            if self.results.hit_counts != self.counts.by_session:
                self.results.hit_counts = self.counts.by_session
                self.results.redraw()
            self.post_message(self.Updated())
            if not self.found.rows:
                helpful: dict[str, Search] = await app.request(
                    partial(helpful_changes, app.engine.query, search)
                )
                self.results.placeholder = advice_lines(search, helpful)
                self.results.redraw()

    def _show(self, found: Found) -> None:
        from_top, self._from_top, self.found = self._from_top, False, found
        if from_top:
            self.counts, self.results.hit_counts = None, {}
            self.results.redraw()
        self.results.set_rows(found.rows, from_top=from_top)
        if from_top and found.groups:  # past the sessions offered by title
            self.results.move_to(sum(row.kind == "offer" for row in found.rows))
        self.post_message(self.Updated())
        self._load_ahead()


def _next_size(shown: int) -> int:
    """Growing by half keeps the total work linear, though each page starts from the top."""
    return shown + max(PAGE, shown // 2)
