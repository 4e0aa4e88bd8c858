"""`dsh-tui index`."""

import os
from argparse import Namespace

from ..core.errors import DshError
from ..core.index.location import clear_index, default_index_path
from ..core.language import tr, tr_count
from ..render.safe import safe_line
from .indexing import synced_query
from .output import print_json


def run(args: Namespace) -> int:
    path = default_index_path() if args.index is None else os.path.expanduser(args.index)
    if not path.strip():  # an unset variable in a script, most likely
        raise DshError(tr("--index is empty; name a file, or leave the option out"))
    sessions = events = 0
    if args.clear:
        existed = os.path.exists(path)
        clear_index(path)
        message = (
            tr("Removed {path}", path=path)
            if existed
            else tr("There is no index at {path}", path=path)
        )
    else:
        with synced_query(args, rebuild=args.rebuild) as (_, query):
            summaries = [info.summary for info in query.sessions() if info.summary]
        sessions, events = len(summaries), sum(summary.events for summary in summaries)
        message = tr(
            "Indexed {sessions} with {events}",
            sessions=tr_count("{count:,} session", "{count:,} sessions", sessions),
            events=tr_count("{count:,} event", "{count:,} events", events),
        )
    size = os.path.getsize(path) if os.path.exists(path) else 0
    if args.json:
        print_json({"index": path, "bytes": size, "sessions": sessions, "events": events})
        return 0
    print(safe_line(message))
    if size:
        print(safe_line(tr("{path} takes {size:,.1f} MB", path=path, size=size / 1e6)))
    return 0
