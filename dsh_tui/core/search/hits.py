"""Turns the documents of a page into hits."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from ..catalog.catalog import ListedSession
from ..index.database import IndexDatabase
from ..index.documents import CLOSER, ROLES, TYPES, DocumentRow
from ..index.packing import LazyText
from ..log.surface import SURFACES
from ..stores.findings import STRANDED
from .patterns import TextSpan
from .results import FULL_FIT, Fit, Hit

Snipper = Callable[[DocumentRow, LazyText], tuple[str, tuple[TextSpan, ...]]]
"""Gives a document's snippet and its highlights."""


class FoundDocument(Struct, frozen=True, gc=False):
    database: IndexDatabase
    id: int
    session: ListedSession
    fit: Fit = FULL_FIT
    hits: int | None = None
    """In its whole session, if ranking has counted them anyway."""


def hits_of(page: Sequence[FoundDocument], snip: Snipper) -> list[Hit]:
    hits: dict[int, Hit] = {}
    for database in {one.database for one in page}:
        places = [at for at, one in enumerate(page) if one.database is database]
        documents = database.documents([page[at].id for at in places])
        for (row, text), at in zip(documents, places, strict=True):
            info, is_stranded = page[at].session.info, row.stranded is not None
            snippet, highlights = snip(row, text)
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
                stranded=is_stranded,
                address=row.seq if row.stranded is None else STRANDED + row.stranded,
                fit=page[at].fit,
            )
    return [hits[at] for at in range(len(page))]
