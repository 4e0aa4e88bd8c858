"""Archived and pinned sessions, from the harness's `workspace.json`."""

from msgspec import Raw, Struct, field

from ..language import tr, tr_later
from ..log import jsontext
from ..log.payloads import Payload
from ..log.versions import decode_as
from ..stores.opener import allowing_deletion
from ..stores.protocol import StoreProblem


class _StoredMarks(Payload):
    archived_session_ids: list[str] = field(default_factory=list)
    pinned_session_ids: list[str] = field(default_factory=list)


class Marks(Struct, frozen=True):
    archived_session_ids: list[str] = []
    pinned_session_ids: list[str] = []
    problem: StoreProblem | None = None
    """Why the file gave no marks."""


class _WorkspaceFile(Payload):
    marks: _StoredMarks | None = field(default=None, name="global")


def read_marks(path: str) -> Marks:
    """The pins and archive marks. A missing or broken file gives none, and so hides nothing."""
    try:
        with open(path, encoding="utf-8-sig", opener=allowing_deletion) as file:
            text = file.read().encode()
        if not isinstance(jsontext.loads(text), dict):
            raise ValueError(tr_later("not a JSON object"))
    except (FileNotFoundError, NotADirectoryError):
        return Marks()
    except (OSError, ValueError, RecursionError) as error:
        message = tr(
            "{path} cannot be read ({cause}), so no session shows as pinned or archived. "
            "Mend the file, or restore it from a backup.",
            path=path,
            cause=error.strerror if isinstance(error, OSError) else error,
        )
        return Marks(problem=StoreProblem("broken-workspace", path, message))
    marks = decode_as(Raw(text), _WorkspaceFile).marks or _StoredMarks()
    return Marks(marks.archived_session_ids, marks.pinned_session_ids)
