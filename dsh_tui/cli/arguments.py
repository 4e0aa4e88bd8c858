"""The command line's grammar. It imports nothing heavy, so that `--help` is instant."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from .. import __version__
from ..core.language import LANGUAGES, PROGRAM, tr
from .argparse_language import Parser
from .ranges import NumberRange
from .styles import ColourOption

_STATES = (
    *("ok", "running", "interrupted", "torn", "corrupt", "unsupported", "refused", "garbled"),
    *("working", "needs-approval", "needs-answer", "idle", "failed", "empty"),
)


def _overview() -> str:
    summaries = {
        "list": tr("list the sessions"),
        "show": tr("print a session"),
        "search": tr("search the sessions"),
        "calls": tr("list tool calls and how they ended"),
        "history": tr("print every change to a file, or recover its text"),
        "diff": tr("print what a session and its subagents changed"),
        "usage": tr("add up tokens and their estimated cost"),
        "inspect": tr("explain a crashed or damaged session"),
        "repair": tr("get sessions that the harness refuses back into it"),
        "export": tr("write sessions as Markdown, HTML, JSONL or ZIP, with secrets masked"),
        "resume": tr("print the command that continues a session"),
        "index": tr("update, rebuild or clear the search index"),
        "completion": tr("print a shell completion script"),
    }
    lines = (f"  {command:<12}{summary}" for command, summary in summaries.items())
    places = tr(
        "With no PATH, sessions are read from $DSH_HOME (else ~/.dsh), $DSH_SESSION_ROOT, "
        "./.sessions, the desktop apps and the `stores` setting. Browsing never changes a store."
    )
    return "\n".join((tr("commands (each has its own --help):"), *lines, "", places))


def browser_parser(*, paths: bool = True) -> ArgumentParser:
    parser = Parser(
        prog=PROGRAM,
        usage=tr("{program} [PATH ...] [options]\n       {program} COMMAND ..."),
        description=tr("Browse, search and inspect DeepSeek Harness sessions."),
        epilog=_overview(),
    )
    if paths:
        help = tr("a harness home, a sessions folder, a log, a SQLite store or an export ZIP")
        parser.add_argument("paths", nargs="*", metavar="PATH", help=help, type=_store_path)
    _add_sources(parser)
    parser.add_argument("--session", metavar="ID", help=tr("open at this session"))
    parser.add_argument("--demo", action="store_true", help=tr("browse made-up sessions"))
    _add_language(parser)
    help = tr("show the version and exit")
    parser.add_argument("--version", action="version", version=f"dsh-tui {__version__}", help=help)
    parser.set_defaults(command="browse")
    return parser


def command_parser(command: str) -> ArgumentParser:
    parser = Parser(prog=f"{PROGRAM} {command}")
    define_command(command, parser)
    return parser


def parse_command(command: str, words: list[str]) -> Namespace:
    """`parse_intermixed_args` loses a `--`, so what follows one is kept away from it."""
    parser = command_parser(command)
    if command != "search":
        return parser.parse_args(words) if "--" in words else parser.parse_intermixed_args(words)
    end = words.index("--") if "--" in words else len(words)
    plain = words[end + 1 :]
    stand_ins = ["text"] * len(plain)
    args, unknown = parser.parse_known_intermixed_args([*stand_ins, *words[:end]])
    if unknown:
        message = tr(
            "{word} is not an option; to search for it, put -- before the query", word=unknown[0]
        )
        parser.error(message)
    args.query = args.query[len(stand_ins) :] + plain
    return args


def define_command(command: str, parser: ArgumentParser) -> None:
    parser.set_defaults(command=command)
    _DEFINITIONS[command](parser)
    if command != "completion":
        _add_sources(parser)
    _add_language(parser)


def _add_language(parser: ArgumentParser) -> None:
    help = tr("English or Chinese (default: the `language` setting, else your system's)")
    parser.add_argument("--lang", choices=LANGUAGES, help=help)


def _add_path(parser: ArgumentParser, *flags: str, **options: object) -> None:
    action = parser.add_argument(*flags, **options)  # type: ignore[arg-type]
    action.takes_path = True  # type: ignore[attr-defined]  # for the completion scripts


def _add_sources(parser: ArgumentParser) -> None:
    help = tr(
        "a harness home, a sessions folder, a log, a SQLite store or an export ZIP; repeatable"
    )
    _add_path(parser, "--store", action="append", metavar="PATH", help=help, type=_store_path)
    _add_path(
        parser, "--index", metavar="FILE", help=tr("the search index (default: in your cache)")
    )
    parser.add_argument(
        "--color",
        action=ColourOption,
        choices=("always", "never", "auto"),
        help=tr(
            "(default: auto, which is on a terminal or with FORCE_COLOR, and not with NO_COLOR)"
        ),
    )


def _add_json(parser: ArgumentParser, help: str) -> None:
    parser.add_argument("--json", action="store_true", help=help)


def _id_help() -> str:
    return tr("a session's id, a unique start of it, or last")


def _store_path(text: str) -> str:
    if not text:  # an unset variable in a script, most likely
        raise ArgumentTypeError(tr("the path is empty; name a store, or leave it out"))
    return text


def _limit(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(
            tr("{text!r} is not a count; give a number, or 0 for all", text=text)
        )
    return int(text)


def _add_filters(parser: ArgumentParser) -> None:
    """`filters.scope_of` reads them."""
    help = tr("only sessions in or below this folder, or of this project")
    _add_path(parser, "--cwd", metavar="DIR", help=help)
    help = tr(
        "only what happened since a date or time (2026-03-01, 2026-03-01T14:30), today, "
        "yesterday, or an age (3d)"
    )
    parser.add_argument("--since", metavar="WHEN", help=help)
    help = tr("only what happened up to this time, or through this day")
    parser.add_argument("--until", metavar="WHEN", help=help)


def _list(parser: ArgumentParser) -> None:
    parser.description = tr("List the sessions, most recently active first.")
    _add_session_filters(parser)
    _add_json(parser, tr("print JSON Lines, one per session"))


def _add_session_filters(parser: ArgumentParser) -> None:
    add = parser.add_argument
    _add_filters(parser)
    help = tr("only sessions in this state, which is one of %(choices)s; repeatable")
    add("--state", action="append", choices=_STATES, metavar="S", help=help)
    add("--attention", action="store_true", help=tr("only sessions that leave you something to do"))
    add("--limit", type=_limit, default=0, metavar="N", help=tr("(default: all)"))


def _show(parser: ArgumentParser) -> None:
    parser.description = tr("Print a session's conversation.")
    parser.add_argument("id", metavar="ID", help=_id_help())
    parser.add_argument("-f", "--follow", action="store_true", help=tr("keep printing as it grows"))
    parser.add_argument(
        "--tools",
        choices=("hidden", "short", "full"),
        default="short",
        help=tr("how much tool output to print (default: short)"),
    )
    parser.add_argument(
        "--reasoning", action="store_true", help=tr("print the model's reasoning too")
    )
    either = parser.add_mutually_exclusive_group()
    help = tr("only this turn, or these: 3, 2-5, 4- or last")
    either.add_argument("--turn", type=NumberRange, metavar="RANGE", help=help)
    either.add_argument("--seq", type=NumberRange, metavar="RANGE", help=tr("only these events"))
    _add_json(parser, tr("print JSON Lines, one per event"))


def _search(parser: ArgumentParser) -> None:
    parser.description = tr("Search the sessions. The exit status is 1 if nothing is found.")
    add = parser.add_argument
    add(
        "query",
        nargs="+",
        metavar="QUERY",
        help=tr(
            'words, "a phrase", and the fields file: tool: is:failed in: not: project: since: '
            "until: surface:; put -- before one that starts with -"
        ),
    )
    add("--session", metavar="ID", help=tr("list every hit in this session"))
    add(
        "--mode",
        choices=("best", "words", "phrase", "substring"),
        default="best",
        help=tr(
            "best (default) forgives typos and missing words; the others take plain text "
            "literally, as words in any order, words in this order, or any part of a word"
        ),
    )
    add(
        "--surface",
        action="append",
        choices=("current", "shadowed", "log-only"),
        help=tr("only events that the model sees, no longer sees, or never saw; repeatable"),
    )
    add("--type", action="append", metavar="T", help=tr("only this event type; repeatable"))
    _add_filters(parser)
    add("--reasoning", action="store_true", help=tr("search the model's reasoning too"))
    add(
        "--sort",
        choices=("relevance", "newest"),
        default="relevance",
        help=tr("(default: relevance)"),
    )
    add("--limit", type=_limit, default=20, metavar="N", help=tr("0 for all (default: 20)"))
    _add_json(parser, tr("print JSON Lines, one per hit"))


def _calls(parser: ArgumentParser) -> None:
    parser.description = tr(
        "List tool calls and how they ended, newest first. The exit status is 1 if there are none."
    )
    add = parser.add_argument
    _add_filters(parser)
    add("--session", metavar="ID", help=tr("only this session's calls"))
    add(
        "--tool",
        action="append",
        metavar="NAME",
        help=tr("only this tool, such as bash; repeatable"),
    )
    help = tr("only calls that read or changed this file: its path, or the end of it; repeatable")
    _add_path(parser, "--file", action="append", metavar="PATH", help=help)
    add("--failed", action="store_true", help=tr("only calls that failed"))
    add(
        "--limit",
        type=_limit,
        metavar="N",
        help=tr("0 for all (default: 40 on a terminal, else 2000)"),
    )
    _add_json(parser, tr("print JSON Lines, one per call"))


def _history(parser: ArgumentParser) -> None:
    parser.description = tr(
        "Print every change to a file, oldest first. The exit status is 1 if there are none."
    )
    _add_path(parser, "file", metavar="FILE", help=tr("its path, the end of that, or its name"))
    _add_filters(parser)
    help = tr("print the last whole text of it that the logs hold; no file is written")
    parser.add_argument("--recover", action="store_true", help=help)
    _add_json(parser, tr("print JSON Lines, one per change"))


def _diff(parser: ArgumentParser) -> None:
    parser.description = tr(
        "Print what a session and its subagents changed, ran and planned. "
        "The exit status is 1 if they changed no file."
    )
    parser.add_argument("id", metavar="ID", help=_id_help())
    help = tr("compare this fork with its source, from the point where they part")
    parser.add_argument("--fork", action="store_true", help=help)
    _add_json(parser, tr("print JSON Lines, one per file, command, plan or side of a fork"))


def _usage(parser: ArgumentParser) -> None:
    parser.description = tr(
        "Add up tokens and their estimated cost. The exit status is 1 if there are none."
    )
    _add_filters(parser)
    groupings = ("day", "week", "month", "project", "model", "session")
    parser.add_argument("--by", choices=groupings, default="day", help=tr("(default: day)"))
    _add_json(parser, tr("print JSON Lines, one per group"))


def _inspect(parser: ArgumentParser) -> None:
    parser.description = tr(
        "Explain what a crash left in a session, and what resuming it will write."
    )
    help = tr(
        "a session's id, a unique start of it, or last; "
        "without it, list the crashed, damaged and refused sessions"
    )
    parser.add_argument("id", nargs="?", metavar="ID", help=help)
    help = tr("print the events that lie beyond the damage, as JSON Lines")
    parser.add_argument("--stranded", action="store_true", help=help)
    _add_json(parser, tr("print JSON Lines, one per session"))


def _repair(parser: ArgumentParser) -> None:
    parser.description = tr(
        "Mend sessions that the harness refuses. Alone, it prints the plan and changes nothing."
    )
    help = tr("a session's id, a unique start of it, or last; without any, all that need repair")
    parser.add_argument("ids", nargs="*", metavar="ID", help=help)
    either = parser.add_mutually_exclusive_group()
    help = tr("write the mended sessions into this new sessions folder; also from SQLite and ZIPs")
    _add_path(either, "--output", metavar="DIR", help=help)  # type: ignore[arg-type]
    help = tr("mend them where they are, and keep the originals beside the sessions folder")
    either.add_argument("--apply", action="store_true", help=help)
    help = tr("put the originals back, unless a session has been continued since")
    either.add_argument("--undo", action="store_true", help=help)
    help = tr("go ahead where a session cannot be locked: you have closed the harness")
    parser.add_argument("--harness-closed", action="store_true", help=help)
    _add_json(parser, tr("print JSON Lines, one per session that needs it"))


def _export(parser: ArgumentParser) -> None:
    parser.description = tr(
        "Write sessions as Markdown, one self-contained HTML page, JSONL or a ZIP. "
        "Secrets and the name of the home folder are masked, unless --exact."
    )
    add = parser.add_argument
    add("id", nargs="*", metavar="ID", help=_id_help())
    add("--all", action="store_true", help=tr("every session"))
    _add_session_filters(parser)
    add("--subagents", action="store_true", help=tr("their subagents too"))
    either = parser.add_mutually_exclusive_group()
    formats = ("md", "html", "jsonl", "zip")
    either.add_argument("--format", choices=formats, help=tr("(default: by FILE, or md)"))
    either.add_argument("--json", action="store_true", help=tr("the same as --format jsonl"))
    help = tr("a file, or a folder for one file per session (default: standard output)")
    _add_path(parser, "-o", "--output", metavar="FILE", help=help)
    add("--force", action="store_true", help=tr("overwrite FILE if it exists"))
    either = parser.add_mutually_exclusive_group()
    either.add_argument(
        "--exact", action="store_true", help=tr("mask nothing, and add attachments")
    )
    either.add_argument(
        "--mask", action="append", metavar="WORD", help=tr("mask this too; repeatable")
    )
    add("--images", action="store_true", help=tr("add the images, which cannot be scanned"))


def _resume(parser: ArgumentParser) -> None:
    parser.description = tr("Print the command that continues a session, or say why none can.")
    parser.add_argument("id", metavar="ID", help=_id_help())
    parser.add_argument("task", nargs="?", metavar="TASK", help=tr("what the agent should do next"))
    shells = ("sh", "fish", "powershell", "cmd")
    parser.add_argument(
        "--shell", choices=shells, help=tr("quote it for this shell (default: yours)")
    )
    _add_json(parser, tr("print JSON Lines, one per command"))


def _index(parser: ArgumentParser) -> None:
    parser.description = tr(
        "Bring the search index up to date. Other commands do that by themselves."
    )
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--rebuild", action="store_true", help=tr("read every log again"))
    either.add_argument(
        "--clear", action="store_true", help=tr("remove the index and all its text")
    )
    _add_json(parser, tr("print JSON Lines, one per index"))


def _completion(parser: ArgumentParser) -> None:
    parser.description = tr(
        'Print a completion script, for example: eval "$({program} completion bash)".'
    )
    parser.add_argument("shell", choices=("bash", "zsh", "fish", "powershell", "tcsh"))


_DEFINITIONS = {
    "list": _list,
    "show": _show,
    "search": _search,
    "calls": _calls,
    "history": _history,
    "diff": _diff,
    "usage": _usage,
    "inspect": _inspect,
    "repair": _repair,
    "export": _export,
    "resume": _resume,
    "index": _index,
    "completion": _completion,
}
COMMANDS = tuple(_DEFINITIONS)
