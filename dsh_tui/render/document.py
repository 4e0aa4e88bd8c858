"""What a Markdown or an HTML export says: its sessions as chapters of cards."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from msgspec import Struct

from ..core.catalog.summary import SessionInfo
from ..core.language import tr, tr_count
from ..core.sharing.bundle import Bundle, Member
from ..core.transcript.attachment_files import attachments_in
from ..core.transcript.attachments import Attachment
from ..core.transcript.items import Item
from ..core.transcript.lineage import names_a_session, session_of
from ..core.transcript.session import Moment
from .cards import Card
from .describe import describe
from .export import masked_counts, session_facts
from .parallel import rendered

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
    now: Moment
    family: dict[str, tuple[SessionInfo, Heading]]
    """By key: the sessions that its cards can lead to."""
    pictures: Callable[[], dict[Attachment, str]]
    """Reads the images that were asked for, as `data:` URLs."""

    @property
    def facts(self) -> list[str]:
        return session_facts(self.now, with_zone=True)

    def written(self, write: Callable[[Card, Heading | None], str]) -> Iterator[str]:
        """`write` gets each card, with the chapter that it leads to."""
        now, items = self.now, list(self.now.timeline)
        infos = [info for info, _ in self.family.values()]

        def target_of(item: Item) -> Heading | None:
            is_link = len(infos) > 1 and names_a_session(item)
            target = session_of(item, now.info, infos) if is_link else None
            return self.family[target.key][1] if target else None

        def text_of(indexes: range) -> str:
            stretch = items[indexes.start : indexes.stop]
            cards = [describe(item, now) for item in stretch]
            return "".join(map(write, cards, map(target_of, stretch)))

        return rendered(text_of, len(items))


class ExportDocument(Struct, frozen=True):
    title: str
    note: str
    """What was masked."""
    contents: list[Heading]
    """Empty if the document is about one session, whose chapter then opens it."""
    chapters: Iterator[Chapter]


def document_of(bundle: Bundle, members: list[Member]) -> ExportDocument:
    sessions = [one for member in members for one in member.family]
    counts = masked_counts(bundle)
    note = tr("Masked in this export: {counts}.", counts=counts) if counts else ""
    first = bundle.moment(sessions[0], settled_chunks=False)
    # Later sessions are read again for their chapters, so that only one is in memory at a time.
    infos = [first.info, *(bundle.moment(one, settled_chunks=False).info for one in sessions[1:])]
    headings = list(_headings(members, infos))
    listed = dict(zip(sessions, zip(infos, headings, strict=True), strict=True))

    def chapters() -> Iterator[Chapter]:
        for member in members:
            family = {listed[one][0].key: listed[one] for one in member.family}
            for one in member.family:
                now = first if one is sessions[0] else bundle.moment(one, settled_chunks=False)
                yield Chapter(listed[one][1], now, family, partial(_pictures, bundle, one, now))

    if len(members) == 1:
        return ExportDocument(first.info.label, note, [], chapters())
    title = tr_count("{count:,} session", "{count:,} sessions", len(members))
    return ExportDocument(title, note, headings, chapters())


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


def _pictures(bundle: Bundle, session: Member, now: Moment) -> dict[Attachment, str]:
    urls = {}
    for image in dict.fromkeys(attachments_in(chain(now.rows, now.findings.stranded))):
        if image.kind == "image" and (pieces := bundle.content_of(image, session)):
            media_type = image.media_type if image.media_type in _PICTURE_TYPES else "image/png"
            urls[image] = f"data:{media_type};base64,{b64encode(b''.join(pieces)).decode()}"
    return urls
