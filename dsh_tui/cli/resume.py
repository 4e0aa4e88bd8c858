"""`dsh-tui resume`"""

import sys
from argparse import Namespace
from contextlib import closing

from ..core.language import tr
from ..core.sharing.resume import how_to_resume
from .output import print_json, stores_of, warn


def run(args: Namespace) -> int:
    with closing(stores_of(args)) as stores:
        plan = how_to_resume(stores, args.id)
    command = plan.command_line(args.task, args.shell)
    if plan.needs_release:
        warn(tr("This session needs harness {release} or later.", release=plan.needs_release))
    if args.json:
        print_json(
            {
                "id": plan.session_id,
                "command": command,
                "cwd": plan.folder,
                "env": plan.environment,
                "arguments": plan.arguments(args.task),
            }
        )
        return 0
    print(command, flush=True)
    if args.task is None and not plan.client and sys.stdout.isatty():
        warn(tr("Put the next task at the end of that command, in quotes."))
    return 0
