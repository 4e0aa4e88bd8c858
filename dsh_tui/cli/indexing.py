"""Opens the index for a command and brings it up to date, with progress on a terminal."""

import os
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress

from ..core.catalog.summary import SessionInfo
from ..core.errors import DshError, StoreError
from ..core.index.location import default_index_path
from ..core.language import listed, tr
from ..core.query.service import SessionQuery
from ..core.stores.discovery import default_locations
from ..core.stores.protocol import Store
from .output import stores_of, warn

_PROGRESS_SECONDS, _PROGRESS_CELLS = 0.2, 50
ALL = 10**9
"""A limit that no store reaches."""


@contextmanager
def synced_query(args: Namespace, *, rebuild: bool = False) -> Iterator[tuple[Store, SessionQuery]]:
    with (
        closing(stores_of(args)) as store,
        SessionQuery(store, args.index, max_limit=ALL) as query,
    ):
        if rebuild:
            query.rebuild()
        query.refresh()
        _work_off_backlog(query)
        query.map_index()
        if query.problems and not query.sessions():
            raise StoreError(query.problems[0])
        for message in (*query.problems, *query.warnings):
            warn(message)
        if not query.sessions():
            warn(_no_sessions(args.store))
        yield store, query


def erase_lost_text(index: str | None) -> None:
    """For a command that needs no index: text that has left the disk must still leave that file."""
    if os.path.isfile(os.path.expanduser(index or default_index_path())):
        with suppress(DshError), SessionQuery(None, index) as query:
            query.refresh()
            _work_off_backlog(query)


def _no_sessions(given: list[str] | None) -> str:
    if given:
        return tr(
            "found no sessions in {paths}; give a harness home or its sessions folder",
            paths=listed(given),
        )
    places = (
        path if os.path.exists(path) else tr("{path} (missing)", path=path)
        for path in default_locations()
    )
    return tr("found no sessions in {paths}; name a store with --store PATH", paths=listed(places))


def with_progress(sessions: Collection[SessionInfo]) -> Iterator[SessionInfo]:
    """For a check of each session that may take a while."""
    with _progress_line() as show:
        for done, info in enumerate(sessions):
            show(tr("Checking {done:,} of {total:,} sessions", done=done, total=len(sessions)))
            yield info


def _work_off_backlog(query: SessionQuery) -> None:
    with _progress_line() as show:
        while query.work(_PROGRESS_SECONDS):
            done, total = query.progress.done, query.progress.total
            show(tr("Indexing {done:,} of {total:,} sessions", done=done, total=total))


@contextmanager
def _progress_line() -> Iterator[Callable[[str], None]]:
    """Gives a function that rewrites one line of a terminal, unless the work ends soon."""
    started = shown_at = time.monotonic()

    def show(line: str) -> None:
        nonlocal shown_at
        if sys.stderr.isatty() and time.monotonic() - shown_at > _PROGRESS_SECONDS:
            shown_at = time.monotonic()
            print(line, end="\r", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if shown_at != started:
            print(" " * _PROGRESS_CELLS, end="\r", file=sys.stderr, flush=True)
