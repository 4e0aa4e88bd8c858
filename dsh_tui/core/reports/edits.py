"""What calls did to files, in full, with the place of each in its session."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from ..catalog.summary import SessionInfo
from ..log import payloads as p
from ..log.calls import CallFacts
from ..log.files import FileEdit, edits_of, whole_text_read
from .net_diff import Diff


class LoggedEdit(Struct, frozen=True, gc=False):
    """What one call did to one file."""

    session: SessionInfo
    call: CallFacts
    edit: FileEdit
    prompt: str = ""
    """The last one before the call. Only a file's history has it."""

    @property
    def diff(self) -> Diff | None:
        """None if the log does not tell what changed."""
        return None if self.edit.hunks is None else Diff.of_hunks(self.edit.hunks)

    @property
    def order(self) -> tuple[int, int]:
        return self.call.time, self.call.seq


def changes_and_whole_reads(
    call: CallFacts, arguments: Any, output: p.ToolOutput
) -> Iterator[FileEdit]:
    """The call's edits, and its reads of a whole file, each with the `text` that it saw."""
    for edit in edits_of(call.tool, arguments, output, call.directory):
        if edit.change == "read" and edit.partial is None:
            edit.text = whole_text_read(output)
        if edit.change != "read" or edit.text is not None:
            yield edit
