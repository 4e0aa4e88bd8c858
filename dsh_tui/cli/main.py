"""The entry point: picks a command, and turns its failures into a line and an exit status."""

import gc
import os
import sys
from importlib import import_module
from typing import NoReturn

from ..core.errors import DshError
from ..core.language import tr
from .arguments import COMMANDS, browser_parser, command_parser
from .streams import OutputClosedError, discard_output, prepare_streams, warn
from .termination import on_termination

_ERROR_STATUS = 2
"""As with grep, 0 means "fine" and 1 "no match", so no failure may end with either."""
_INTERRUPTED_STATUS = 130
_OBJECTS_PER_COLLECTION = 100_000
_WITHOUT_INDEX = ("show", "export", "resume")


def main(argv: list[str] | None = None) -> int:
    prepare_streams()
    if sys.stdout is None:
        return _fail(tr("standard output is closed; send it to a file instead"))
    try:
        with on_termination(_unwind):
            try:
                return _run(sys.argv[1:] if argv is None else argv)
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
        return _fail(str(error))
    except SystemExit:
        raise
    except BaseException:  # a panic in a library written in Rust is no `Exception`
        import traceback

        _flush_or_discard()
        message = tr("an unexpected error occurred; please report it with the lines below")
        return _fail(f"{message}\n{traceback.format_exc().rstrip()}")


def _run(argv: list[str]) -> int:
    if (at := _command_position(argv)) is not None:
        args = command_parser(argv[at]).parse_intermixed_args(argv[:at] + argv[at + 1 :])
    else:
        args = browser_parser().parse_intermixed_args(argv)
    gc.set_threshold(_OBJECTS_PER_COLLECTION)  # what a command loads stays until it ends
    _import_msgspec_lightly()
    status: int = import_module(f"{__package__}.{args.command}").run(args)
    sys.stdout.flush()
    if args.command in _WITHOUT_INDEX:
        from .indexing import erase_lost_text

        erase_lost_text(args.index)
    gc.freeze()  # spares the collection at exit
    return status


def _import_msgspec_lightly() -> None:
    """msgspec imports `typing_extensions` if it can, which takes a tenth of a short command.

    It has no use for that on the versions of Python that we support.
    """
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        try:
            import_module("msgspec")
        finally:
            del sys.modules["typing_extensions"]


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


def _command_position(argv: list[str]) -> int | None:
    """The options that all commands share may come before it."""
    at = 0
    while at < len(argv) and argv[at].partition("=")[0] in ("--store", "--index"):
        at += 1 if "=" in argv[at] else 2
    is_command = at < len(argv) and argv[at] in COMMANDS
    return at if is_command and not (at and os.path.exists(argv[at])) else None
