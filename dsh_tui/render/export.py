"""A whole session in one of the export formats."""

import sys
from collections.abc import Iterator
from itertools import takewhile

from ..core.language import tr
from ..core.log import jsontext
from ..core.transcript.session import Moment
from .safe import safe_json
from .units import amount, clock, counted

FORMATS = ("md", "html", "jsonl")


def session_facts(now: Moment) -> list[str]:
    info, state = now.info, now.summary
    tokens = state.usage.total_tokens
    began = clock(info.header.created_at) if info.header else ""
    facts = [info.id, info.cwd, began, state.model, counted(state.turns, "turn")]
    facts += [f"{amount(tokens)} tok" if tokens else "", info.state if info.state != "ok" else ""]
    return [fact for fact in facts if fact]


def rewrite_notice(seq: int) -> str:
    return tr("The log was rewritten from seq {seq}. What follows replaces that part.", seq=seq)


def event_lines(now: Moment, seqs: range = range(sys.maxsize)) -> Iterator[str]:
    """JSON Lines: the stored events, then the closers."""
    for event in takewhile(lambda event: event.seq in seqs, now.events_from(seqs.start)):
        yield safe_json(jsontext.dumps(now.record(event)).decode()) + "\n"


def export(now: Moment, format: str) -> Iterator[bytes]:
    """In UTF-8, a little at a time."""
    if format == "jsonl":
        return map(str.encode, event_lines(now))
    # JSON Lines does without these, and they take a while to load.
    from .describe import describe
    from .html_export import html_document
    from .markdown_export import markdown_document

    document = html_document if format == "html" else markdown_document
    cards = (describe(item, now) for item in now.timeline)
    return map(str.encode, document(now.info.label, session_facts(now), cards))
