"""Repairs, planned or done, as lines of text and as JSON."""

import os
from collections import Counter
from collections.abc import Iterator

import msgspec

from ...core.language import tr, tr_count
from ...core.log.model import Json
from ...core.repair.plan import Repair, RepairStatus
from ..safe import safe_line


def repair_record(repair: Repair) -> Json:
    return msgspec.structs.asdict(repair)


def repair_lines(repair: Repair) -> list[str]:
    lines = [(0, _heading(repair)), (2, repair.path)]
    sections = [(tr("What is wrong:"), repair.faults)]
    if repair.note is None and repair.mends:
        sections.append((tr("The repair:"), repair.mends))
        sections.append((tr("What is lost:"), repair.lost or [tr("Nothing.")]))
    for title, sentences in sections:
        if sentences:
            lines += [(2, title), *((4, f"- {sentence}") for sentence in sentences)]
    if repair.note:
        lines.append((2, repair.note))
    if repair.status == "repaired":
        lines.append((2, tr("The originals are kept in {path}.", path=repair.backup)))
    return [" " * indent + safe_line(line) for indent, line in lines]


def _heading(repair: Repair) -> str:
    id = repair.id
    return {
        "planned": tr("● can be repaired: {id}", id=id),
        "repaired": tr("✓ repaired: {id}", id=id),
        "written": tr("✓ written: {id}", id=id),
        "undone": tr("✓ put back: {id}", id=id),
        "sound": tr("✓ left as it is: {id}", id=id),
        "newer": tr("✓ from a newer release: {id}", id=id),
        "needs-id": tr("▲ perhaps from a newer release: {id}", id=id),
        "needs-output": tr("▲ outside a sessions folder: {id}", id=id),
        "in-use": tr("▲ in use: {id}", id=id),
        "continued": tr("✗ not put back: {id}", id=id),
        "hopeless": tr("✗ beyond repair: {id}", id=id),
        "failed": tr("✗ failed: {id}", id=id),
    }[repair.status]


def summary_lines(counts: Counter[RepairStatus], output: str | None) -> Iterator[str]:
    if count := counts["planned"]:
        yield tr_count(
            "Nothing was changed. Add --apply to make this repair.",
            "Nothing was changed. Add --apply to make these {count:,} repairs.",
            count,
        )
    if count := counts["repaired"]:
        yield tr_count(
            "Made {count:,} repair. To take it back, use --undo in place of --apply.",
            "Made {count:,} repairs. To take them back, use --undo in place of --apply.",
            count,
        )
    if (count := counts["written"]) and output:
        yield safe_line(
            tr_count(
                "Wrote {count:,} session to {path}. Use it as `sessions` in a harness home.",
                "Wrote {count:,} sessions to {path}. Use it as `sessions` in a harness home.",
                count,
                path=os.path.normpath(output),
            )
        )
    if count := counts["undone"]:
        yield tr_count("Undid {count:,} repair.", "Undid {count:,} repairs.", count)
    if count := counts["needs-output"]:
        yield tr_count(
            "{count:,} session is in a database, a ZIP or a loose file, which is never changed. "
            "--output DIR writes it into a sessions folder for today's harness.",
            "{count:,} sessions are in databases, ZIPs or loose files, which are never changed. "
            "--output DIR writes them into a sessions folder for today's harness.",
            count,
        )
    if count := sum(
        counts[one] for one in ("needs-id", "in-use", "continued", "hopeless", "failed")
    ):
        yield tr_count(
            "{count:,} session was left as it is; the reason is above.",
            "{count:,} sessions were left as they are; the reasons are above.",
            count,
        )
