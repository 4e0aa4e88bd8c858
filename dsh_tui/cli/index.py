"""`dsh-tui index`."""

import os
from argparse import Namespace

from ..core.index.location import clear_index, default_index_path
from ..render.safe import safe_line
from ..render.units import counted
from .indexing import synced_query
from .output import print_json


def run(args: Namespace) -> int:
    path = os.fspath(args.index or default_index_path())
    sessions = events = 0
    if args.clear:
        message = f"Removed {path}" if os.path.exists(path) else f"There is no index at {path}"
        clear_index(path)
    else:
        with synced_query(args, rebuild=args.rebuild) as (_, query):
            summaries = [info.summary for info in query.sessions() if info.summary]
        sessions, events = len(summaries), sum(summary.events for summary in summaries)
        message = f"Indexed {counted(sessions, 'session')} with {counted(events, 'event')}"
    size = os.path.getsize(path) if os.path.exists(path) else 0
    if args.json:
        print_json({"index": path, "bytes": size, "sessions": sessions, "events": events})
    else:
        print(safe_line(f"{message}; {path} takes {size / 1e6:,.1f} MB" if size else message))
    return 0
