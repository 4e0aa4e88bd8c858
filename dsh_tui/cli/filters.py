"""`--cwd`, `--since` and `--until`, for every command that has them."""

from argparse import Namespace
from collections.abc import Iterable

from ..core.catalog.scope import Scope
from ..core.catalog.summary import SessionInfo
from ..core.errors import DshError
from ..core.language import tr
from .output import warn


def scope_of(args: Namespace) -> Scope:
    if args.since is None and args.until is None:
        return Scope(args.cwd)
    from ..core.when import parse_when

    since = None if args.since is None else parse_when(args.since)
    until = None if args.until is None else parse_when(args.until, end_of_day=True)
    if since is not None and until is not None and since > until:
        raise DshError(tr("--since is later than --until; swap them"))
    return Scope(args.cwd, since, until)


def warn_of_unknown_project(scope: Scope, sessions: Iterable[SessionInfo]) -> None:
    if scope.projects(sessions) == ():
        warn(
            tr(
                "no session was started in {folder}; `{program} list` shows the projects",
                folder=scope.cwd,
            )
        )
