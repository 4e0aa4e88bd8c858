"""The entry point: picks a command, and turns its failures into a line and an exit status."""

import gc
import os
import sys
from argparse import Namespace
from contextlib import ExitStack
from importlib import import_module
from typing import NoReturn

from ..core.errors import DshError
from ..core.language import LANGUAGES, speaking, tr
from ..core.language_choice import preferred_language
from .argparse_language import translate_argparse
from .arguments import COMMANDS, browser_parser, parse_command
from .streams import OutputClosedError, discard_output, prepare_streams, warn
from .termination import on_termination

_ERROR_STATUS = 2
"""As with grep, 0 means "fine" and 1 "no match", so no failure may end with either."""
_INTERRUPTED_STATUS = 130
_OBJECTS_PER_COLLECTION = 100_000
_WITHOUT_INDEX = ("show", "export", "resume")


def main(argv: list[str] | None = None) -> int:
    prepare_streams()
    argv = sys.argv[1:] if argv is None else argv
    with ExitStack() as languages:
        languages.enter_context(speaking(_language_option(argv) or preferred_language()))
        translate_argparse()
        return _guarded_run(argv, languages)


def _guarded_run(argv: list[str], languages: ExitStack) -> int:
    if sys.stdout is None:
        return _fail(tr("standard output is closed; send it to a file instead"))
    try:
        with on_termination(_unwind):
            try:
                return _run(argv, languages)
            except SystemExit:  # after --help, for one
                sys.stdout.flush()
                raise
    except KeyboardInterrupt:
        _flush_or_discard()
        return _INTERRUPTED_STATUS
    except OutputClosedError:
        discard_output()
        return 0
    except (DshError, OSError) as error:
        _flush_or_discard()
        return _fail(_cause(error))
    except SystemExit:
        raise
    except BaseException:  # a panic in a library written in Rust is no `Exception`
        import traceback

        _flush_or_discard()
        message = tr("an unexpected error occurred; please report it with the lines below")
        return _fail(f"{message}\n{traceback.format_exc().rstrip()}")


def _run(argv: list[str], languages: ExitStack) -> int:
    if (at := _command_position(argv)) is not None:
        args = parse_command(argv[at], argv[:at] + argv[at + 1 :])
    else:
        args = browser_parser().parse_intermixed_args(argv)
    if getattr(args, "json", False):  # programs may test any of its text
        languages.enter_context(speaking("en"))
    gc.set_threshold(_OBJECTS_PER_COLLECTION)  # what a command loads stays until it ends
    try:
        status: int = import_module(f"{__package__}.{args.command}").run(args)
        sys.stdout.flush()
    except (DshError, OutputClosedError):
        _erase_lost_text(args)
        raise
    _erase_lost_text(args)
    gc.freeze()  # spares the collection at exit
    return status


def _erase_lost_text(args: Namespace) -> None:
    """The other commands do this as they bring the index up to date."""
    if args.command in _WITHOUT_INDEX:
        from .indexing import erase_lost_text

        erase_lost_text(args.index)


def _cause(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        try:
            os.getcwd()
        except FileNotFoundError:
            return tr("the current folder no longer exists; change to another, or give whole paths")
    return str(error)


def _unwind(status: int) -> NoReturn:
    """Leave through every `with` and `finally`, which remove temporary files."""
    discard_output()
    sys.exit(status)


def _flush_or_discard() -> None:
    try:
        sys.stdout.flush()
    except (OSError, KeyboardInterrupt):
        discard_output()


def _fail(message: str) -> int:
    warn(message)
    return _ERROR_STATUS


def _language_option(argv: list[str]) -> str | None:
    """Found ahead of the parser, whose help and errors need it. The parser rejects a wrong one."""
    chosen = None
    for word, following in zip(argv, [*argv[1:], ""], strict=False):
        if word == "--":
            break
        name, equals, value = word.partition("=")
        if name in ("--lang", "--lan", "--la"):  # argparse takes abbreviations
            chosen = value if equals else following
    return chosen if chosen in LANGUAGES else None


def _command_position(argv: list[str]) -> int | None:
    """The options that all commands share may come before it."""
    at = 0
    while at < len(argv) and argv[at].partition("=")[0] in (
        "--store",
        "--index",
        "--color",
        "--lang",
    ):
        at += 1 if "=" in argv[at] else 2
    is_command = at < len(argv) and argv[at] in COMMANDS
    return at if is_command and not (at and os.path.exists(argv[at])) else None
