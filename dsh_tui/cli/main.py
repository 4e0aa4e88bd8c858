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
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if argv and argv[0] in COMMANDS:
        args = command_parser(argv[0]).parse_intermixed_args(argv[1:])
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
