"""The search screen's status line and position."""

from textual.content import Content

from ...core.engine.engine import Snapshot
from ...render.safe import safe_line
from ...render.units import counted, duration
from ..sessions.status_bar import indexing_progress
from .finder import Finder


def status_line(finder: Finder, snapshot: Snapshot) -> Content:
    found, counts, parts = finder.found, finder.counts, []
    if found.mode:
        if counts:
            parts.append(f"{counted(counts.hits, 'hit')} in {counted(counts.sessions, 'session')}")
        parts.append(duration(found.ms))
        if found.mode != finder.search.mode and finder.is_current:
            parts.append(f"as a {found.mode}")
    line = Content(" · ".join(filter(None, (*parts, indexing_progress(snapshot)))))
    if damaged := [info for info in found.incomplete if info.summary]:
        names = ", ".join(safe_line(info.label[:40]) for info in damaged[:5])
        warning = f"▲ {len(damaged):,} not fully searched: {names}"
        return Content.assemble(line, "  ", (warning, "$text-warning"))
    return line


def position(finder: Finder) -> str:
    """Such as "session 3 of 120 · hit 2 of 9"."""
    above = finder.results.rows[: finder.results.cursor + 1]
    groups = [at for at, row in enumerate(above) if row.kind == "group"]
    if not groups:
        return ""
    total = f" of {finder.counts.sessions:,}" if finder.counts else ""
    hit = f" · hit {len(above) - 1 - groups[-1]:,} of {finder.results.hits_of(above[groups[-1]]):,}"
    return f"session {len(groups):,}{total}{hit if above[-1].kind == 'hit' else ''}"
