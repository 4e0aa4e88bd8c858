"""Sessions in one of the export formats."""

import os
import re
import sys
from collections.abc import Callable, Generator, Iterator
from itertools import takewhile
from typing import TYPE_CHECKING, Literal, get_args

from ..core.errors import DshError
from ..core.language import listed, tr, tr_count
from ..core.log import jsontext
from ..core.log.model import Json, expand
from ..core.slices import finish
from ..core.transcript.session import Moment
from .safe import safe_json
from .states import condition_of, mark_of
from .units import amount, clock

if TYPE_CHECKING:
    from ..core.sharing.bundle import Bundle, Member

ExportFormat = Literal["md", "html", "jsonl", "zip"]
FORMATS: tuple[ExportFormat, ...] = get_args(ExportFormat)

_SUFFIXES: dict[str, ExportFormat] = {
    **{format: format for format in FORMATS},
    **dict.fromkeys(("markdown", "txt", ""), "md"),
    **dict.fromkeys(("json", "ndjson"), "jsonl"),
    "htm": "html",
}


def format_of(path: str) -> ExportFormat:
    """The format that a file's suffix stands for."""
    suffix = os.path.splitext(path)[1]
    if (format := _SUFFIXES.get(suffix[1:].lower())) is None:
        raise DshError(
            tr(
                "No format goes by the suffix {suffix}. Use .md, .html, .jsonl or .zip, or name "
                "the format.",
                suffix=suffix,
            )
        )
    return format


def export(
    bundle: "Bundle", format: ExportFormat = "md", members: "list[Member] | None" = None
) -> Iterator[bytes]:
    """The file's bytes, a little at a time. `members` picks some of the bundle's."""
    members = list(bundle.members) if members is None else members
    # Each format loads only its own modules, which take a while.
    if format == "zip":
        from ..core.sharing.archive import zip_archive

        return zip_archive(bundle, members)
    if format == "jsonl":
        return map(str.encode, _json_lines(bundle, members))
    from .document import document_of

    if format == "html":
        from .html_export import html_document as write
    else:
        from .markdown_export import markdown_document as write
    return (text.encode() for text in write(document_of(bundle, members)))


def export_to(
    path: str | os.PathLike[str],
    bundle: "Bundle",
    format: ExportFormat | None = None,
    *,
    overwrite: bool = False,
) -> str:
    """Write the file whole or not at all, and return its real path."""
    return finish(saving_export(os.fspath(path), bundle, format, overwrite=overwrite))


def saving_export(
    path: str,
    bundle: "Bundle",
    format: ExportFormat | None = None,
    members: "list[Member] | None" = None,
    *,
    overwrite: bool,
) -> Generator[None, None, str]:
    """`export_to` in short slices."""
    from ..core.transcript.saving import save

    content = export(bundle, format or format_of(path), members)
    return (yield from save(content, path, bundle.store, overwrite=overwrite))


def session_facts(now: Moment, *, with_zone: bool = False) -> list[str]:
    info, summary = now.info, now.summary
    began = clock(info.header.created_at) if info.header else ""
    if with_zone and info.header:
        began += re.sub(r"(\d\d)(\d\d)$", r"\1:\2", clock(info.header.created_at, " UTC%z"))
    turns = tr_count("{count:,} turn", "{count:,} turns", summary.turns)
    facts = [info.id, info.cwd, began, summary.model, turns]
    if tokens := summary.usage.total_tokens:
        facts.append(tr("{amount} tok", amount=amount(tokens)))
    if info.state != "ok":
        facts.append(mark_of(condition_of(info) if info.waits_for_user else info.state).words)
    return [fact for fact in facts if fact]


def masked_counts(bundle: "Bundle") -> str:
    """Such as "2 keys, 1 password"; empty if nothing is masked."""
    words: dict[str, Callable[[int], str]] = {
        "key": lambda n: tr_count("{count:,} key", "{count:,} keys", n),
        "token": lambda n: tr_count("{count:,} token", "{count:,} tokens", n),
        "password": lambda n: tr_count("{count:,} password", "{count:,} passwords", n),
        "private-key": lambda n: tr_count("{count:,} private key", "{count:,} private keys", n),
        "authorization": lambda n: tr_count(
            "{count:,} authorization header", "{count:,} authorization headers", n
        ),
        "webhook": lambda n: tr_count("{count:,} webhook", "{count:,} webhooks", n),
        "secret": lambda n: tr_count("{count:,} other secret", "{count:,} other secrets", n),
        "user": lambda n: tr_count("{count:,} user name", "{count:,} user names", n),
        "word": lambda n: tr_count("{count:,} chosen word", "{count:,} chosen words", n),
    }
    counts = {str(kind): count for kind, count in bundle.counts.items()}
    return listed(say(counts[kind]) for kind, say in words.items() if kind in counts)


def omissions(bundle: "Bundle") -> list[str]:
    """What the export that was just written lacks."""
    notes = bundle.notes
    if images := sum(attachment.kind == "image" for attachment in bundle.left_out):
        notes.append(
            tr_count(
                "{count:,} image cannot be scanned and was left out; --images adds it.",
                "{count:,} images cannot be scanned and were left out; --images adds them.",
                images,
            )
        )
    if uploads := len(bundle.left_out) - images:
        notes.append(
            tr_count(
                "{count:,} uploaded file was left out; only an exact export holds it.",
                "{count:,} uploaded files were left out; only an exact export holds them.",
                uploads,
            )
        )
    return notes


def rewrite_notice(seq: int) -> str:
    return tr("The log was rewritten from seq {seq}. What follows replaces that part.", seq=seq)


def event_lines(
    now: Moment, seqs: range = range(sys.maxsize), marks: Json | None = None
) -> Iterator[str]:
    """JSON Lines: the stored events, then the closers. Each line also gets `marks`."""
    for event in takewhile(lambda event: event.seq in seqs, now.events_from(seqs.start)):
        yield _json_line(now.record(event) | marks if marks else now.record(event))


def _json_lines(bundle: "Bundle", members: "list[Member]") -> Iterator[str]:
    sessions = [one for member in members for one in member.family]
    for session in sessions:
        now = bundle.moment(session)
        marks: Json = {"sessionId": now.info.id} if len(sessions) > 1 else {}
        yield from event_lines(now, marks=marks)
        for event in expand(now.findings.stranded):
            yield _json_line(event.to_dict() | {"surface": "log-only", "stranded": True} | marks)


def _json_line(record: Json) -> str:
    return safe_json(jsontext.dumps(record).decode()) + "\n"
