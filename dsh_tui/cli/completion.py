"""`dsh-tui completion`."""

from argparse import Namespace

import shtab

from .arguments import COMMANDS, browser_parser, define_command


def run(args: Namespace) -> int:
    parser = browser_parser(paths=False)
    commands = parser.add_subparsers()
    for command in COMMANDS:
        # shtab leaves out a command that has no help.
        define_command(command, commands.add_parser(command, help=command))
    for each in (parser, *commands.choices.values()):
        for action in each._actions:
            if getattr(action, "takes_path", False):
                action.complete = shtab.FILE  # type: ignore[attr-defined]
    print(shtab.complete(parser, args.shell))
    if args.shell == "bash":  # shtab cannot offer both commands and paths in one place
        print(f"compopt -o default {parser.prog}")
    return 0
