"""What the screens and the commands both say about changes. It is quick to import."""

from ..core.language import paragraph, tr, tr_count
from ..core.log.files import FileEdit
from ..core.log.hunks import HUNK_BREAK
from ..core.reports.history import RecoveredText
from ..core.reports.net_diff import Diff
from .units import clock


def diff_body(diff: Diff) -> str:
    """Without a first `@@` that tells nothing."""
    first, _, rest = diff.text.partition("\n")
    return rest if first == HUNK_BREAK or first.startswith("@@ -0,0 ") else diff.text


def edit_note(edit: FileEdit) -> str:
    """What its diff leaves unsaid, if anything."""
    if edit.hunks is None:
        return tr("The log has no diff of this change.")
    if any(hunk.everywhere for hunk in edit.hunks):
        return tr("Every occurrence was replaced; the log does not say how many.")
    return ""


def recovery_note(recovered: RecoveredText) -> str:
    """When the file had this text, and how sure that is."""
    time, sentences = clock(recovered.last.call.time), []
    if count := len(recovered.replayed):
        sentences.append(
            tr_count(
                "This is the text of {time}: that of {first}, with {count:,} later edit.",
                "This is the text of {time}: that of {first}, with {count:,} later edits.",
                count,
                time=time,
                first=clock(recovered.base.call.time),
            )
        )
    else:
        sentences.append(tr("This is the text of {time}.", time=time))
    if recovered.missing:
        sentences.append(
            tr_count(
                "It lacks {count:,} later edit, which does not fit it.",
                "It lacks {count:,} later edits, from the first that does not fit it.",
                recovered.missing,
            )
        )
    sentences.append(tr("Changes by shell commands or by hand are not in the logs."))
    return paragraph(sentences)
