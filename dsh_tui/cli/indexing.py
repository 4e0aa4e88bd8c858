"""Opens the index for a command and brings it up to date, with progress on a terminal."""

import os
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager

from ..core.errors import StoreError
from ..core.query.service import SessionQuery
from ..core.stores.discovery import default_locations
from ..core.stores.protocol import Store
from .output import stores_of, warn

_PROGRESS_SECONDS = 0.2
ALL = 10**9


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
        if query.problems and not query.sessions():
            raise StoreError(query.problems[0])
        for message in (*query.problems, *query.warnings):
            warn(message)
        if not query.sessions():
            warn(_no_sessions(args.store))
        yield store, query


def _no_sessions(given: list[str] | None) -> str:
    if given:
        advice = "give a harness home or its sessions folder, not a folder above them"
        return f"found no sessions in {', '.join(given)}; {advice}"
    places = (path + " (missing)" * (not os.path.exists(path)) for path in default_locations())
    return f"found no sessions in {', '.join(places)}; name a store with --store PATH"


def _work_off_backlog(query: SessionQuery) -> None:
    started, line = time.monotonic(), ""
    try:
        while query.work(_PROGRESS_SECONDS):
            if sys.stderr.isatty() and time.monotonic() - started > _PROGRESS_SECONDS:
                line = f"Indexing {query.progress.done:,} of {query.progress.total:,} sessions"
                print(line, end="\r", file=sys.stderr, flush=True)
    finally:
        if line:
            print(" " * len(line), end="\r", file=sys.stderr, flush=True)
