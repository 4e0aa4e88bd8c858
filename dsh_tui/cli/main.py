"""The entry point: picks a command, and turns its failures into a line and an exit status."""

import gc
import io
import os
import sys
from importlib import import_module

from .arguments import COMMANDS, browser_parser, command_parser

_ERROR = 2
_INTERRUPTED = 130
_OBJECTS_PER_COLLECTION = 100_000


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if sys.stdout is None:
        print("dsh-tui: standard output is closed; send it to a file instead", file=sys.stderr)
        return _ERROR
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if (at := _command_position(argv)) is not None:
        args = command_parser(argv[at]).parse_intermixed_args(argv[:at] + argv[at + 1 :])
    else:
        args = browser_parser().parse_intermixed_args(argv)

    gc.set_threshold(_OBJECTS_PER_COLLECTION)  # what a command loads stays until it ends
    from ..core.errors import DshError
    from .output import warn

    try:
        status: int = import_module(f"{__package__}.{args.command}").run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (DshError, OSError) as error:
        try:
            sys.stdout.flush()
        except OSError:  # what is still buffered would fail again at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 0
        warn(str(error))
        return _ERROR
    gc.freeze()  # spares the collection at exit
    return status


def _command_position(argv: list[str]) -> int | None:
    """The options that all commands share may come before it."""
    at = 0
    while at < len(argv) and argv[at].partition("=")[0] in ("--store", "--index"):
        at += 1 if "=" in argv[at] else 2
    is_command = at < len(argv) and argv[at] in COMMANDS
    return at if is_command and not (at and os.path.exists(argv[at])) else None
