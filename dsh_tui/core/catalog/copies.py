"""When two logs are identical copies: they have the same header, events and damage."""

from collections.abc import Hashable

from ..cancel import Cancel
from ..log import jsontext
from ..log.model import expand
from ..stores.protocol import Entry, Store


def fingerprint(store: Store, entry: Entry, cancel: Cancel | None = None) -> Hashable:
    """Equal for identical copies, however each is packed. It reads the whole log."""
    from hashlib import sha256

    header, damage, events = None, None, sha256()
    for batch in store.read(entry):
        Cancel.of(cancel).check()
        if batch.fresh:
            header, events = batch.header, sha256()
        for event in expand(batch.rows):
            events.update(jsontext.dumps(event))
        damage = batch.findings and batch.findings.damage
    return header or entry.key, events.digest(), damage
