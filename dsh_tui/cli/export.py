"""`dsh-tui export`"""

import sys
from argparse import Namespace
from contextlib import closing

from ..core.catalog.lookup import find_session
from ..core.errors import DshError
from ..core.transcript.saving import FileExists, save
from ..core.transcript.session import OpenSession
from ..render.export import FORMATS, export
from .output import stores_of
from .show import warn_of_damage, warn_of_garbling

_OTHER_SUFFIXES = {"htm": "html", "json": "jsonl", "ndjson": "jsonl"}


def run(args: Namespace) -> int:
    with closing(stores_of(args)) as stores:
        now = OpenSession.read(*find_session(stores, args.id)).now
        warn_of_damage(now)
        warn_of_garbling(now)
        suffix = (args.output or "").rpartition(".")[2].lower()
        suffix = _OTHER_SUFFIXES.get(suffix, suffix)
        content = export(now, args.format or (suffix if suffix in FORMATS else "md"))
        if args.output in (None, "-"):
            sys.stdout.buffer.writelines(content)
            return 0
        try:
            for _ in save(content, args.output, stores, overwrite=args.force):
                pass
        except FileExists as error:
            raise DshError(f"{error}; add --force to overwrite it") from None
    return 0
