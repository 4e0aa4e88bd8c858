"""Keeps the results in step with the query and with the index."""

import asyncio
from contextlib import suppress

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message

from ...core.errors import DshError
from ...core.reports import search as searching
from ...core.reports.search import Search, SearchResults
from ...core.search.results import Counts
from ...render.safe import safe_line
from ...render.wrapping import Line, wrap
from ..host import host
from ..refresher import Refresher
from .advice import advice_lines, welcome_lines
from .results import ResultList

PAGE = 12
_ROWS_AHEAD = 2
_COUNT_DELAY_SECONDS = 0.15
"""Rows are painted first, and the next keystroke may make counting needless."""


class Finder(Vertical):
    class Updated(Message):
        """There are new results or counts."""

    def __init__(self) -> None:
        super().__init__(id="results-box")
        self.search = Search(typing=True)
        self.found = SearchResults()
        self.counts: Counts | None = None
        self.is_current = True
        """Whether the rows answer the query as it stands."""
        self.results = ResultList()
        self.results.add_class("-driven")
        self.results.placeholder = welcome_lines()
        self._limit = PAGE
        self._unfolded: dict[str, int] = {}
        self._generation = -1
        self._searching = Refresher(self, self._search)
        self._counting = Refresher(self, self._count)

    def compose(self) -> ComposeResult:
        yield self.results

    def ask(self, search: Search) -> None:
        """Drop the running search for this one."""
        self.search, self.is_current, self._unfolded = search, False, {}
        self._limit = self.results.rows_on_screen + _ROWS_AHEAD + 1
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
        self.results.move_to(self.results.index_of(("session", row.info.key, None)) or 0)
        self._restart()

    def on_result_list_folded(self) -> None:
        self.fold()

    def on_row_list_highlighted(self) -> None:
        self._load_ahead()

    def on_mount(self) -> None:
        self.watch(self.results, "scroll_y", self._scrolled, init=False)

    def _scrolled(self) -> None:
        self._load_ahead()
        self.post_message(self.Updated())

    def _load_ahead(self) -> None:
        results, rows, page = self.results, self.results.rows, self.found.page
        if not self.is_current or page is None:
            return
        last = max(results.cursor, results.last_visible) + _ROWS_AHEAD
        wanted = self._limit, dict(self._unfolded)
        for key in (
            row.info.key for row in rows[max(0, last - 4 * PAGE) : last] if row.kind == "more"
        ):
            if key in self._unfolded:
                shown = sum(row.kind == "hit" and row.info.key == key for row in rows)
                self._unfolded[key] = _next_size(shown)
        if page.next_cursor and last >= len(rows):
            self._limit = _next_size(len(page.items))
        if wanted != (self._limit, self._unfolded):
            self._restart()

    def _restart(self) -> None:
        self._searching.cancel()
        self._searching.request()

    async def _search(self) -> None:
        app, search, limit, unfolded = host(self), self.search, self._limit, dict(self._unfolded)
        self._generation, found, typed = app.snapshot.generation, SearchResults(), search.typed
        try:
            if typed.text.strip() or typed.hints or typed.values.keys() - {"mode", "sort"}:
                found = await app.report(
                    lambda query, stop: searching.search_results(
                        query, search, limit, unfolded, stop
                    )
                )
                if not self.is_current:
                    self.results.placeholder = advice_lines(search.text, None)
                self._counting.request()
            else:
                self.results.placeholder = welcome_lines()
        except DshError as error:
            rows = wrap(Line(Text(safe_line(str(error)))), 50)
            self.results.placeholder = [row.text for row in rows]
        self._show(found)

    async def _count(self) -> None:
        """Apart from the search, so that counts never hold back a new hit."""
        app, search = host(self), self.search
        await asyncio.sleep(_COUNT_DELAY_SECONDS)
        with suppress(DshError):  # the search meets it too, and shows it
            self.counts = await app.report(
                lambda query, stop: searching.count_hits(query, search, stop)
            )
            self.results.show_counts(self.counts.by_session)
            self.post_message(self.Updated())
            if not self.found.rows:
                helpful: list[searching.Widening] = await app.report(
                    lambda query, stop: searching.helpful_changes(query, search, stop)
                )
                self.results.placeholder = advice_lines(search.text, helpful)
                self.results.redraw()

    def _show(self, found: SearchResults) -> None:
        is_new_query, self.is_current, self.found = not self.is_current, True, found
        if is_new_query:
            self.counts = None
        self.results.show(found.rows, is_new_query=is_new_query)
        self.post_message(self.Updated())
        if is_new_query and "session" in self.search.typed.values and len(found.rows) == 1:
            self.fold()
        self._load_ahead()


def _next_size(shown: int) -> int:
    """Growing by half keeps the total work linear, though each page starts from the top."""
    return shown + max(PAGE, shown // 2)
