"""Lines for the blocks of a message that are not text: images, files and changes of tools."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ..core.language import tr
from ..core.log import payloads as p
from ..core.stores.protocol import Entry
from ..core.transcript.attachments import attachments_of, locate
from .cards import Part
from .units import amount
from .values import words_of

_ROWS = 4


def attachment_parts(blocks: Iterable[p.Block]) -> Iterator[Part]:
    for block in blocks:
        if block.type in ("text", "reasoning", "tool-call"):
            continue
        kind = {"image": tr("image"), "file": tr("file")}.get(block.type, block.type)
        words = [f"▣ {kind}", block.tool_name]
        if attachment := next(attachments_of([block]), None):
            words.append(attachment.name or attachment.media_type)
            words.append(words_of(block.attachment, "width", "height").replace(" ", "×"))
            words.append("" if attachment.size is None else f"{amount(attachment.size)}B")
        text = "  ".join(filter(None, words))
        yield Part("text", text, _ROWS, style="accent", attachment=attachment)


def with_locations(parts: Iterable[Part], entry: Entry) -> Iterator[Part]:
    """Below each attachment, where its bytes are."""
    for part in parts:
        yield part
        if not (attachment := part.attachment) or not attachment.in_home:
            continue
        if not (place := locate(attachment, entry)):
            if entry.container == "zip":
                place = tr("{path} in the ZIP", path=attachment.in_export)
            else:
                place = tr("{path} in the harness's home", path=attachment.in_home)
        yield replace(part, text=place, style="faint", attachment=None)
