"""The sessions that the filters of `list` and `export` choose."""

from argparse import Namespace
from collections.abc import Collection

from ..core.catalog.scope import Scope
from ..core.query.service import SessionQuery
from ..core.reports.listing import ListRow
from ..core.reports.sessions import session_rows
from ..core.slices import finish
from .filters import warn_of_unknown_project
from .indexing import with_progress


def chosen_rows(
    query: SessionQuery, scope: Scope, args: Namespace, among: Collection[str] = ()
) -> list[ListRow]:
    """`among` has the keys to choose from; without any, all sessions count."""
    warn_of_unknown_project(scope, query.sessions())
    if args.attention or "refused" in (args.state or ()):
        _check_logs(query, scope)
    return session_rows(
        [info for info in query.sessions() if not among or info.key in among],
        query.families(),
        scope,
        states=args.state or (),
        attention=args.attention,
        limit=args.limit or None,
    )


def _check_logs(query: SessionQuery, scope: Scope) -> None:
    """Indexing does not tell whether the harness refuses a log. The index keeps each verdict."""
    sessions = scope.sessions(query.sessions())
    if unchecked := [info for info in sessions if info.refused is None]:
        from ..core.recovery.survey import check_contents, survey_of

        finish(check_contents(query, finish(survey_of(query)), with_progress(unchecked)))
        query.work(0)  # stores the verdicts
