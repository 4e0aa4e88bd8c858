"""What a Markdown or an HTML export says: its sessions as chapters of cards."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct

from ..core.catalog.summary import SessionInfo
from ..core.language import tr, tr_count
from ..core.sharing.bundle import Bundle, Member
from ..core.transcript.lineage import names_a_session, session_of
from ..core.transcript.session import Moment
from .cards import Card, Part
from .describe import describe
from .export import masked_counts, session_facts

_PICTURE_TYPES = ("image/png", "image/jpeg", "image/webp", "image/gif")


class Heading(Struct, frozen=True):
    text: str
    is_subagent: bool = False

    @property
    def anchor(self) -> str:
        """As Markdown viewers derive it."""
        return re.sub(r"[^\w -]", "", " ".join(self.text.lower().split())).replace(" ", "-")


class Chapter(Struct, frozen=True):
    heading: Heading
    facts: list[str]
    cards: Iterator[tuple[Card, Heading | None]]
    """Each with the chapter that it leads to."""
    picture: Callable[[Part], str | None]
    """The `data:` URL of a part's image, if images were asked for."""


class Document(Struct, frozen=True):
    title: str
    note: str
    """What was masked."""
    contents: list[Heading]
    """Empty if the document is about one session, whose chapter then opens it."""
    chapters: Iterator[Chapter]


def document_of(bundle: Bundle, members: list[Member]) -> Document:
    sessions = [one for member in members for one in member.family]
    counts = masked_counts(bundle)
    note = tr("Masked in this export: {counts}.", counts=counts) if counts else ""
    first = bundle.moment(sessions[0], settled_chunks=False)
    # Later sessions are read again for their chapters, so that only one is in memory at a time.
    infos = [first.info, *(bundle.moment(one, settled_chunks=False).info for one in sessions[1:])]
    listed = list(_headings(members, infos))
    headings = {info.key: heading for info, heading in zip(infos, listed, strict=True)}

    def chapters() -> Iterator[Chapter]:
        for session, heading in zip(sessions, listed, strict=True):
            now = first if session is sessions[0] else bundle.moment(session, settled_chunks=False)
            yield Chapter(
                heading,
                session_facts(now, with_zone=True),
                _cards(now, infos, headings),
                partial(_picture, bundle, session),
            )

    if len(members) == 1:
        return Document(first.info.label, note, [], chapters())
    title = tr_count("{count:,} session", "{count:,} sessions", len(members))
    return Document(title, note, listed, chapters())


def _headings(members: list[Member], infos: list[SessionInfo]) -> Iterator[Heading]:
    """Numbered, so that no two have the same anchor."""
    labels, subagents = (" ".join(info.label.split()) for info in infos), 0
    for number, member in enumerate(members, 1):
        label = next(labels)
        numbered = tr("Session {number}: {title}", number=number, title=label)
        yield Heading(numbered if len(members) > 1 else label)
        for _ in member.subagents:
            subagents += 1
            text = tr("Subagent {number}: {title}", number=subagents, title=next(labels))
            yield Heading(text, is_subagent=True)


def _cards(
    now: Moment, infos: list[SessionInfo], headings: dict[str, Heading]
) -> Iterator[tuple[Card, Heading | None]]:
    for item in now.timeline:
        is_link = len(infos) > 1 and names_a_session(item)
        target = session_of(item, now.info, infos) if is_link else None
        yield describe(item, now), headings[target.key] if target else None


def _picture(bundle: Bundle, session: Member, part: Part) -> str | None:
    image = part.attachment
    if image is None or image.kind != "image":
        return None
    pieces = bundle.content_of(image, session)
    media_type = image.media_type if image.media_type in _PICTURE_TYPES else "image/png"
    return f"data:{media_type};base64,{b64encode(b''.join(pieces)).decode()}" if pieces else None
