"""Turns the ranked documents of a page into hits."""

from ..index.documents import CLOSER, ROLES, TYPES
from ..log.surface import SURFACES
from .patterns import Pattern
from .ranking import Ranked
from .results import Hit
from .snippets import snippet_of


def hits_of(page: list[Ranked], pattern: Pattern, snippet_chars: int) -> list[Hit]:
    hits: dict[int, Hit] = {}
    for scope in {one.scope for one in page}:
        places = [at for at, one in enumerate(page) if one.scope is scope]
        documents = scope.database.documents([page[at].id for at in places])
        for (row, text), at in zip(documents, places, strict=True):
            info = page[at].session.info
            snippet, highlights = snippet_of(text, pattern, snippet_chars)
            hits[at] = Hit(
                session_id=info.id,
                seq=row.seq,
                type=TYPES[row.type],
                time=row.time,
                surface=SURFACES[row.surface],
                snippet=snippet,
                highlights=highlights,
                key=info.entry.key,
                path=info.entry.path,
                role=ROLES[row.role],
                tool=row.tool,
                turn=row.turn,
                inherited=info.summary is not None and row.seq < info.summary.inherited,
                synthetic=row.layer == CLOSER,
            )
    return [hits[at] for at in range(len(page))]
