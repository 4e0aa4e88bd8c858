"""The command line's grammar. It imports nothing heavy, so that `--help` is instant."""

from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter

from .. import __version__
from ..core.language import PROGRAM
from .ranges import NumberRange
from .styles import ColourOption

COMMANDS = (
    "list",
    "show",
    "search",
    "calls",
    "usage",
    "inspect",
    "repair",
    "export",
    "resume",
    "index",
    "completion",
)

_STORE_HELP = "a harness home, a sessions folder, a log, a SQLite store or an export ZIP"
_ID_HELP = "a session's id, a unique start of it, or last"
_WHEN_HELP = "a date or time (2026-03-01, 2026-03-01T14:30), today, yesterday, or an age (3d)"
_STATES = (
    *("ok", "running", "interrupted", "torn", "corrupt", "unsupported", "refused", "garbled"),
    *("working", "needs-approval", "needs-answer", "idle", "failed", "empty"),
)
_OVERVIEW = """\
commands (each has its own --help):
  list        list the sessions
  show        print a session
  search      search the sessions
  calls       list tool calls and how they ended
  usage       add up tokens and their estimated cost
  inspect     explain a crashed or damaged session
  repair      get sessions that the harness refuses back into it
  export      write sessions as Markdown, HTML, JSONL or ZIP, with secrets masked
  resume      print the command that continues a session
  index       update, rebuild or clear the search index
  completion  print a shell completion script

With no PATH, sessions are read from $DSH_HOME (else ~/.dsh), $DSH_SESSION_ROOT
and ./.sessions. Browsing never changes a store."""


def browser_parser(*, paths: bool = True) -> ArgumentParser:
    parser = ArgumentParser(
        prog=PROGRAM,
        usage="%(prog)s [PATH ...] [options]\n       %(prog)s COMMAND ...",
        description="Browse, search and inspect DeepSeek Harness sessions.",
        epilog=_OVERVIEW,
        formatter_class=RawDescriptionHelpFormatter,
    )
    if paths:
        parser.add_argument("paths", nargs="*", metavar="PATH", help=_STORE_HELP)
    _add_sources(parser)
    parser.add_argument("--session", metavar="ID", help="open at this session")
    parser.add_argument("--demo", action="store_true", help="browse made-up sessions")
    parser.add_argument("--version", action="version", version=f"dsh-tui {__version__}")
    parser.set_defaults(command="browse")
    return parser


def command_parser(command: str) -> ArgumentParser:
    parser = ArgumentParser(prog=f"{PROGRAM} {command}")
    define_command(command, parser)
    return parser


def define_command(command: str, parser: ArgumentParser) -> None:
    define = _DEFINITIONS[command]
    parser.description = define.__doc__
    parser.set_defaults(command=command)
    define(parser)
    if command != "completion":
        _add_sources(parser)


def _add_path(parser: ArgumentParser, *flags: str, **options: str) -> None:
    action = parser.add_argument(*flags, **options)  # type: ignore[arg-type]
    action.takes_path = True  # type: ignore[attr-defined]  # for the completion scripts


def _add_sources(parser: ArgumentParser) -> None:
    _add_path(parser, "--store", action="append", metavar="PATH", help=f"{_STORE_HELP}; repeatable")
    _add_path(parser, "--index", metavar="FILE", help="the search index (default: in your cache)")
    parser.add_argument(
        "--color",
        action=ColourOption,
        choices=("always", "never", "auto"),
        help="(default: auto, which is on a terminal or with FORCE_COLOR, and not with NO_COLOR)",
    )


def _add_json(parser: ArgumentParser, line: str) -> None:
    parser.add_argument("--json", action="store_true", help=f"print JSON Lines, one per {line}")


def _limit(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a count; give a number, or 0 for all")
    return int(text)


def _add_filters(parser: ArgumentParser, things: str) -> None:
    """`filters.scope_of` reads them."""
    help = "only sessions in or below this folder, or of this project"
    _add_path(parser, "--cwd", metavar="DIR", help=help)
    parser.add_argument("--since", metavar="WHEN", help=f"only {things} from {_WHEN_HELP}")
    help = f"only {things} up to this time, or through this day"
    parser.add_argument("--until", metavar="WHEN", help=help)


def _list(parser: ArgumentParser) -> None:
    """List the sessions, most recently active first."""
    _add_session_filters(parser)
    _add_json(parser, "session")


def _add_session_filters(parser: ArgumentParser) -> None:
    add = parser.add_argument
    _add_filters(parser, "sessions active")
    help = "only sessions in this state, which is one of %(choices)s; repeatable"
    add("--state", action="append", choices=_STATES, metavar="S", help=help)
    add("--attention", action="store_true", help="only sessions that leave you something to do")
    add("--limit", type=_limit, default=0, metavar="N", help="(default: all)")


def _show(parser: ArgumentParser) -> None:
    """Print a session's conversation."""
    parser.add_argument("id", metavar="ID", help=_ID_HELP)
    parser.add_argument("-f", "--follow", action="store_true", help="keep printing as it grows")
    parser.add_argument(
        "--tools",
        choices=("hidden", "short", "full"),
        default="short",
        help="how much tool output to print (default: short)",
    )
    parser.add_argument("--reasoning", action="store_true", help="print the model's reasoning too")
    either = parser.add_mutually_exclusive_group()
    help = "only this turn, or these: 3, 2-5, 4- or last"
    either.add_argument("--turn", type=NumberRange, metavar="RANGE", help=help)
    either.add_argument("--seq", type=NumberRange, metavar="RANGE", help="only these events")
    _add_json(parser, "event")


def _search(parser: ArgumentParser) -> None:
    """Search the sessions. The exit status is 1 if nothing is found."""
    add = parser.add_argument
    add(
        "query",
        nargs="+",
        metavar="QUERY",
        help='words, "a phrase", and the fields file: tool: is:failed in: not: project: since: '
        "until: surface:; put -- before one that starts with -",
    )
    add("--session", metavar="ID", help="list every hit in this session")
    add(
        "--mode",
        choices=("best", "words", "phrase", "substring"),
        default="best",
        help="best (default) forgives typos and missing words; the others take plain text "
        "literally, as words in any order, words in this order, or any part of a word",
    )
    add(
        "--surface",
        action="append",
        choices=("current", "shadowed", "log-only"),
        help="only events that the model sees, no longer sees, or never saw; repeatable",
    )
    add("--type", action="append", metavar="T", help="only this event type; repeatable")
    _add_filters(parser, "events")
    add("--reasoning", action="store_true", help="search the model's reasoning too")
    add("--sort", choices=("relevance", "newest"), default="relevance", help="(default: relevance)")
    add("--limit", type=_limit, default=20, metavar="N", help="0 for all (default: 20)")
    _add_json(parser, "hit")


def _calls(parser: ArgumentParser) -> None:
    """List tool calls and how they ended, newest first. The exit status is 1 if there are none."""
    add = parser.add_argument
    _add_filters(parser, "calls")
    add("--session", metavar="ID", help="only this session's calls")
    add("--tool", action="append", metavar="NAME", help="only this tool, such as bash; repeatable")
    help = "only calls that read or changed this file: its path, or the end of it; repeatable"
    _add_path(parser, "--file", action="append", metavar="PATH", help=help)
    add("--failed", action="store_true", help="only calls that failed")
    add("--limit", type=_limit, metavar="N", help="0 for all (default: 40 on a terminal, else all)")
    _add_json(parser, "call")


def _usage(parser: ArgumentParser) -> None:
    """Add up tokens and their estimated cost. The exit status is 1 if there are none."""
    _add_filters(parser, "requests")
    groupings = ("day", "week", "month", "project", "model", "session")
    parser.add_argument("--by", choices=groupings, default="day", help="(default: day)")
    _add_json(parser, "group")


def _inspect(parser: ArgumentParser) -> None:
    """Explain what a crash left in a session, and what resuming it will write."""
    help = f"{_ID_HELP}; without it, list the sessions that need attention"
    parser.add_argument("id", nargs="?", metavar="ID", help=help)
    help = "print the events that lie beyond the damage, as JSON Lines"
    parser.add_argument("--stranded", action="store_true", help=help)
    _add_json(parser, "session")


def _repair(parser: ArgumentParser) -> None:
    """Mend sessions that the harness refuses. Alone, it prints the plan and changes nothing."""
    help = f"{_ID_HELP}; without any, all that need repair"
    parser.add_argument("ids", nargs="*", metavar="ID", help=help)
    either = parser.add_mutually_exclusive_group()
    help = "write the mended sessions into this new sessions folder; also from SQLite and ZIPs"
    _add_path(either, "--output", metavar="DIR", help=help)  # type: ignore[arg-type]
    help = "mend them where they are, and keep the originals beside the sessions folder"
    either.add_argument("--apply", action="store_true", help=help)
    help = "put the originals back, unless a session has been continued since"
    either.add_argument("--undo", action="store_true", help=help)
    help = "go ahead where a session cannot be locked: you have closed the harness"
    parser.add_argument("--harness-closed", action="store_true", help=help)
    _add_json(parser, "session that needs it")


def _export(parser: ArgumentParser) -> None:
    """Write sessions as Markdown, one self-contained HTML page, JSONL or a ZIP.

    Secrets and the name of the home folder are masked, unless --exact.
    """
    add = parser.add_argument
    add("id", nargs="*", metavar="ID", help=_ID_HELP)
    add("--all", action="store_true", help="every session")
    _add_session_filters(parser)
    add("--subagents", action="store_true", help="their subagents too")
    add("--format", choices=("md", "html", "jsonl", "zip"), help="(default: by FILE, or md)")
    help = "a file, or a folder for one file per session (default: standard output)"
    _add_path(parser, "-o", "--output", metavar="FILE", help=help)
    add("--force", action="store_true", help="overwrite FILE if it exists")
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--exact", action="store_true", help="mask nothing, and add attachments")
    either.add_argument("--mask", action="append", metavar="WORD", help="mask this too; repeatable")
    add("--images", action="store_true", help="add the images, which cannot be scanned")


def _resume(parser: ArgumentParser) -> None:
    """Print the command that continues a session, or say why none can."""
    parser.add_argument("id", metavar="ID", help=_ID_HELP)
    parser.add_argument("task", nargs="?", metavar="TASK", help="what the agent should do next")
    shells = ("sh", "fish", "powershell", "cmd")
    parser.add_argument("--shell", choices=shells, help="quote it for this shell (default: yours)")
    _add_json(parser, "command")


def _index(parser: ArgumentParser) -> None:
    """Bring the search index up to date. Other commands do that by themselves."""
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--rebuild", action="store_true", help="read every log again")
    either.add_argument("--clear", action="store_true", help="remove the index and all its text")
    _add_json(parser, "index")


def _completion(parser: ArgumentParser) -> None:
    """Print a completion script, for example: eval "$(%(prog)s bash)"."""
    parser.add_argument("shell", choices=("bash", "zsh", "fish", "powershell", "tcsh"))


_DEFINITIONS = dict(
    zip(
        COMMANDS,
        (
            _list,
            _show,
            _search,
            _calls,
            _usage,
            _inspect,
            _repair,
            _export,
            _resume,
            _index,
            _completion,
        ),
        strict=True,
    )
)
