"""`dsh-tui export`"""

import os
import sys
from argparse import Namespace
from contextlib import closing

from ..core.catalog.lookup import find_session
from ..core.errors import DshError
from ..core.language import tr
from ..core.sharing.bundle import Bundle, Member
from ..core.slices import finish
from ..core.stores.protocol import Store
from ..core.transcript.saving import FileExists, check_target, file_stem
from ..render.export import ExportFormat, export, format_of, masked_counts, omissions, saving_export
from .output import NOTHING_FOUND, stores_of, warn


def run(args: Namespace) -> int:
    path = None if args.output == "-" else args.output
    is_folder = path is not None and (path.endswith(("/", os.sep)) or os.path.isdir(path))
    named_format: ExportFormat | None = "jsonl" if args.json else args.format
    format = named_format or (format_of(path) if path and not is_folder else "md")
    if format == "zip" and path is None and sys.stdout.isatty():
        raise DshError(tr("A ZIP cannot be printed. Name a file with -o FILE."))
    if not (args.id or args.all or _has_filters(args)):
        raise DshError(tr("Name a session's id, or choose sessions with a filter or with --all."))
    with closing(stores_of(args)) as stores:
        if not (keys := _chosen_keys(stores, args)):
            warn(tr("No session matches, so nothing was exported."))
            return NOTHING_FOUND
        bundle = Bundle(
            stores,
            keys,
            subagents=args.subagents,
            exact=args.exact,
            images=args.images,
            words=args.mask or (),
        )
        if path is None:
            sys.stdout.buffer.writelines(export(bundle, format))
            sys.stdout.buffer.flush()
        else:
            files = _files_in(path, bundle, format) if is_folder else {path: bundle.members}
            _write(files, bundle, format, overwrite=args.force)
        _report(bundle)
    return 0


def _has_filters(args: Namespace) -> bool:
    return any((args.cwd, args.since, args.until, args.state, args.attention, args.limit))


def _chosen_keys(stores: Store, args: Namespace) -> list[str]:
    named = [find_session(stores, typed)[1].key for typed in args.id]
    if named and not _has_filters(args):
        return named
    # Only here, since a session that is named needs no index.
    from .choosing import chosen_rows
    from .filters import scope_of
    from .indexing import synced_query

    scope = scope_of(args)
    with synced_query(args) as (_, query):
        return [row.info.key for row in chosen_rows(query, scope, args, among=named)]


def _files_in(folder: str, bundle: Bundle, format: ExportFormat) -> dict[str, list[Member]]:
    """A file for each session, named after its id."""
    files: dict[str, list[Member]] = {}
    taken: set[str] = set()
    for number, member in enumerate(bundle.members, 1):
        header = member.store.header(member.entry)
        stem = file_stem(bundle.mask(header.id if header else member.entry.name))
        while stem.lower() in taken:
            stem = f"{stem}-{number}"
        taken.add(stem.lower())
        files[os.path.join(folder, f"{stem}.{format}")] = [member]
    return files


def _write(
    files: dict[str, list[Member]], bundle: Bundle, format: ExportFormat, *, overwrite: bool
) -> None:
    try:
        targets = [check_target(path, bundle.store, overwrite=overwrite) for path in files]
        for target, (path, members) in zip(targets, files.items(), strict=True):
            if members is not bundle.members:
                os.makedirs(os.path.dirname(target), 0o700, exist_ok=True)
            with closing(
                saving_export(path, bundle, format, members, overwrite=overwrite)
            ) as steps:
                finish(steps)
    except FileExists as error:
        raise DshError(tr("{problem}; add --force to overwrite it.", problem=error)) from None


def _report(bundle: Bundle) -> None:
    """On standard error: what the export lacks, and what was masked."""
    for note in omissions(bundle):
        warn(note)
    if bundle.exact:
        return
    if counts := masked_counts(bundle):
        warn(
            tr(
                "Masked {counts}. No scan is complete, so read the export before you share it.",
                counts=counts,
            )
        )
    else:
        warn(tr("Masked nothing. No scan is complete, so read the export before you share it."))
