"""The command that continues a session, or the reason why none can."""

import os
import re
from collections.abc import Sequence
from contextlib import closing

from msgspec import Struct

from ..catalog.loaded import LoadedLog, SessionLog
from ..catalog.lookup import find_session
from ..catalog.summary import SessionInfo, judge
from ..config import ConfigError, config_path, read_config
from ..errors import DshError
from ..language import tr
from ..log.model import Header
from ..recovery.placement import is_same_file
from ..recovery.refusal import refusals_of
from ..stores.homes import SESSIONS_FOLDER, harness_home
from ..stores.jsonl.folder import FolderStore
from ..stores.jsonl.naming import (
    named_version,
    project_folder_name,
    session_folder_name,
)
from ..stores.protocol import Entry, Store
from ..stores.segments.root import is_imported
from .shells import Shell, command_line, split_command, user_shell


class ResumeError(DshError):
    """No command can continue this session. The message says why, and what to do."""


class ResumePlan(Struct, frozen=True):
    session_id: str
    folder: str
    """Where the command must start."""
    environment: dict[str, str]
    """The variables that it needs: `DSH_HOME`, unless the harness would look there anyway."""
    client: list[str] | None
    """The user's own interactive client with its arguments, if one is set."""
    needs_release: str | None = None
    """The oldest harness that opens this log, if that is newer than 0.2.1."""

    def arguments(self, task: str | None = None) -> list[str]:
        """The client or else the harness itself, which runs one task."""
        if self.client and task is None:
            return self.client
        words = ["dsh", "--profile", "headless", "--session-id", self.session_id]
        return words if task is None else [*words, task]

    def command_line(self, task: str | None = None, shell: Shell | None = None) -> str:
        """Without a task or a client, it ends where the task is typed."""
        words = self.arguments(task)
        line = command_line(words, self.folder, self.environment, shell or user_shell())
        return f"{line} " if task is None and not self.client else line


def how_to_resume(store: Store, session_id: str) -> ResumePlan:
    """The id may be short, as on the command line."""
    return plan_resume(*find_session(store, session_id))


def plan_resume(store: Store, entry: Entry, template: Sequence[str] | None = None) -> ResumePlan:
    """`template` is a client's command, with `{id}` in it. It defaults to the user's setting."""
    log = SessionLog.read(store, entry)
    summary = log.summary()
    info = SessionInfo(entry, summary, *judge(store, entry, summary))
    header = log.header
    if info.state == "unsupported":
        raise ResumeError(
            tr("This log has a newer format. Resume it with the harness that wrote it.")
        )
    if header is None:
        raise _refused(info.id, log.findings.damage.detail if log.findings.damage else "")
    home = _home_of(entry, header)
    _refuse_stale_copy(entry, header, home, summary.last_time)
    if info.state == "running" or store.is_held(entry, header.version):
        raise ResumeError(
            tr("A harness has this session loaded. Go on with it there, or close it there first.")
        )
    refusals = refusals_of(entry, log)
    if refusals.own:
        raise _refused(header.id, refusals.own[0].detail)
    if refusals.of_root:
        raise ResumeError(
            tr(
                "The harness cannot list this store because of {path}. `{program} repair` says "
                "what to do.",
                path=refusals.of_root[0][0],
            )
        )
    environment = _environment(home)
    template = _configured_template() if template is None else template
    if not template:
        _refuse_what_needs_the_web_app(header, LoadedLog(log, with_closers=False), environment)
    folder = _folder_of(header)
    if not _is_safe_argument(header.id) or not (folder + home).isprintable():
        raise ResumeError(
            tr("This session's id or folder is not safe in a command. Try `dsh web`.")
        )
    return ResumePlan(
        header.id, folder, environment, _filled(template, header.id) or None, refusals.needs_release
    )


def _refused(session_id: str, cause: str) -> ResumeError:
    message = tr(
        "The harness refuses this log: {cause}. See what `{program} repair {id}` can do.",
        cause=cause.rstrip(".。"),
        id=session_id,
    )
    return ResumeError(message)


def _configured_template() -> Sequence[str]:
    setting = read_config().resume
    try:
        return split_command(setting) if isinstance(setting, str) else setting
    except ValueError as error:
        message = tr("The `resume` setting in {path} has an unclosed quote.", path=config_path())
        raise ConfigError(message) from error


def _filled(template: Sequence[str], session_id: str) -> list[str]:
    if template and not any("{id}" in word for word in template):
        return [*template, session_id]
    return [word.replace("{id}", session_id) for word in template]


def _is_safe_argument(session_id: str) -> bool:
    # On Windows `dsh` and most clients are .cmd files, whose arguments cmd reads once more.
    is_syntax = os.name == "nt" and re.search(r'["%!^&|<>]', session_id)
    return session_id.isprintable() and not session_id.startswith("-") and not is_syntax


def _home_of(entry: Entry, header: Header) -> str:
    """The `DSH_HOME` under which the harness finds this log."""
    parts = [project_folder_name(header.cwd), session_folder_name(header.id)]
    folder, name = entry.folder or os.path.dirname(entry.path), os.path.basename(entry.path)
    root = os.path.dirname(os.path.dirname(folder))
    homes = [_current_home(), _usual_home(), entry.home or os.path.dirname(root)]
    places = {one: os.path.join(one, SESSIONS_FOLDER, *parts) for one in homes}
    home = next((one for one, place in places.items() if is_same_file(place, folder)), "")
    if entry.container == "segments" or entry.superseded or is_imported(root, header.id):
        raise ResumeError(
            tr(
                "This session has moved into the harness's SQLite store, and a default profile "
                "would continue a stale copy. Resume it with the profile that uses that store."
            )
        )
    if named_version(name) is None or not home:
        raise ResumeError(
            tr(
                "Today's harness does not look for sessions in {path}. `{program} repair {id} "
                "--output NEW_HOME/sessions` writes a copy that it can resume.",
                path=entry.path,
                id=header.id,
            )
        )
    if not name.endswith(".zstd"):
        raise ResumeError(
            tr(
                "This store is not compressed, so the harness's usual profiles refuse it. Resume "
                "it with the program that wrote it, or make a copy with `{program} repair {id} "
                "--output NEW_HOME/sessions`.",
                id=header.id,
            )
        )
    return home


def _refuse_stale_copy(entry: Entry, header: Header, home: str, last_time: int) -> None:
    """A later generation may lie beside it, and a backup's original may have gone on."""
    place = (SESSIONS_FOLDER, project_folder_name(header.cwd), session_folder_name(header.id))
    for other_home in dict.fromkeys((home, _current_home(), _usual_home())):
        with closing(FolderStore(os.path.join(other_home, *place))) as store:
            for other in store.entries():
                if not is_same_file(other.path, entry.path) and (
                    other_home == home or SessionLog.read(store, other).state.last_time > last_time
                ):
                    message = tr(
                        "This is a stale copy: the session went on in {path}. Resume that one.",
                        path=other.path,
                    )
                    raise ResumeError(message)


def _refuse_what_needs_the_web_app(
    header: Header, log: LoadedLog, environment: dict[str, str]
) -> None:
    """The harness's headless profile takes only plain sessions."""
    if header.origin == "subagent":
        raise ResumeError(
            tr(
                "A subagent goes on only through its parent. Try `{program} resume {parent}`.",
                parent=header.parent_session,
            )
        )
    has_preset = header.agent_preset or any(row.type == "agent-preset/selected" for row in log.rows)
    if has_preset or header.parent_session or header.origin:
        folder = os.path.expanduser("~")
        command = command_line(["dsh", "web"], folder, environment, user_shell())
        raise ResumeError(
            tr(
                "The harness resumes a fork, or a session with an agent preset, only in its web "
                "app. Pick it there, after: {command}",
                command=command if environment else "dsh web",
            )
        )


def _folder_of(header: Header) -> str:
    if not header.cwd:
        raise ResumeError(tr("This session has no folder to resume it in. Try `dsh web`."))
    if not (os.path.isabs(header.cwd) and os.path.isdir(header.cwd)):
        raise ResumeError(
            tr(
                "The session's folder {folder} is not on this machine, and it resumes only there. "
                "Restore or create that folder first.",
                folder=header.cwd,
            )
        )
    return header.cwd


def _environment(home: str) -> dict[str, str]:
    """The command may be pasted into a terminal that has another `DSH_HOME` than ours, or none."""
    is_found_anyway = home == _usual_home() == _current_home()
    return {} if is_found_anyway else {"DSH_HOME": home}


def _current_home() -> str:
    return os.path.realpath(os.path.expanduser(harness_home()))


def _usual_home() -> str:
    return os.path.realpath(os.path.expanduser(os.path.join("~", ".dsh")))
