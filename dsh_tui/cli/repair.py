"""`dsh-tui repair`"""

import os
import sys
from argparse import Namespace
from collections import Counter
from contextlib import ExitStack, closing

from ..core.language import tr
from ..core.repair import service
from ..core.repair.plan import Repair
from ..render.recovery.repairs import repair_lines, repair_record, summary_lines
from .output import print_json, stores_of, warn

_DONE = ("planned", "repaired", "written", "undone", "sound")
_ERRORS = ("failed", "continued")


def run(args: Namespace) -> int:
    def show(repair: Repair) -> None:
        if args.json and repair.status == "sound":
            warn(f"{repair.id}: {repair.note}")
        elif args.json:
            print_json(repair_record(repair))
        elif args.ids or repair.status != "needs-output":  # the summary counts a whole database
            print(*repair_lines(repair), "", sep="\n")
        sys.stdout.flush()

    with ExitStack() as stack:
        options = service.RepairOptions(on_result=show)
        if args.ids or args.undo:
            store = stack.enter_context(closing(stores_of(args)))
        else:
            from .indexing import synced_query

            store, options["query"] = stack.enter_context(synced_query(args))
        closed = args.harness_closed
        if args.undo:
            repairs = service.undo_repairs(store, args.ids, harness_closed=closed)
            for repair in repairs:
                show(repair)
        elif args.apply:
            repairs = service.apply_repairs(store, args.ids, harness_closed=closed, **options)
        elif args.output is not None:
            repairs = service.write_repairs(store, args.output, args.ids, **options)
        else:
            repairs = service.plan_repairs(store, args.ids, **options)
    counts = Counter(repair.status for repair in repairs)
    if not args.json:
        nothing = tr("There is no repair to undo.") if args.undo else tr("Nothing needs repair.")
        output = args.output and os.path.abspath(args.output)
        for line in summary_lines(counts, output) if repairs else [nothing]:
            print(line)
    if any(status in counts for status in _ERRORS):
        return 2
    return 1 if args.ids and not counts.keys() <= set(_DONE) else 0
