"""What the border around the search results says."""

from textual.content import Content

from ...core.engine.engine import EngineSnapshot
from ...core.language import listed, tr, tr_count
from ...render.hits import correction_note
from ...render.safe import safe_line
from ...render.units import duration
from ..sessions.status_bar import indexing_progress
from .finder import Finder


def totals(finder: Finder, snapshot: EngineSnapshot) -> Content:
    """Such as "40 hits in 12 sessions · 3 ms"."""
    page, counts, parts = finder.found.page, finder.counts, []
    if counts:
        hits = tr_count("{count:,} hit", "{count:,} hits", counts.hits)
        parts += [
            tr_count(
                "{hits} in {count:,} session",
                "{hits} in {count:,} sessions",
                counts.sessions,
                hits=hits,
            ),
            duration(finder.found.ms),
        ]
    if page and page.mode == "substring" and "mode" not in finder.search.typed.values:
        parts.append(tr("as a substring"))
    line = Content(" · ".join(filter(None, (*parts, indexing_progress(snapshot)))))
    if note := correction_note(item.best_match.fit for item in (page.items if page else ())):
        searched = tr("Searched {corrections}", corrections=note)
        line = Content.assemble((f"≈ {searched}", "$text-warning"), " · " if line else "", line)
    if new := finder.results.new_above():
        news = tr("↑ {count:,} new", count=new)
        line = Content.assemble((news, "bold $text-accent"), " · " if line else "", line)
    if damaged := [info for info in (page.incomplete if page else ()) if info.summary]:
        names = listed(safe_line(info.label[:40]) for info in damaged[:5])
        warning = tr("▲ {count:,} not fully searched: {names}", count=len(damaged), names=names)
        line = Content.assemble(line, "  " if line else "", (warning, "$text-warning"))
    return line


def position(finder: Finder) -> Content:
    """Such as "session 3 of 120 · hit 2 of 9"."""
    above = finder.results.rows[: finder.results.cursor + 1]
    sessions = [at for at, row in enumerate(above) if row.kind == "session"]
    if not sessions or not finder.counts:
        return Content()
    parts = [tr("session {at:,} of {total:,}", at=len(sessions), total=finder.counts.sessions)]
    if above[-1].kind == "hit":
        total = finder.results.hits_of(above[sessions[-1]])
        parts.append(tr("hit {at:,} of {total:,}", at=len(above) - 1 - sessions[-1], total=total))
    return Content(" · ".join(parts))
