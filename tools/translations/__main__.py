"""Adds new messages to each catalogue, drops those that are gone, and compiles it."""

import sys

from . import catalogues
from .messages import extract

template, faults = extract()
for language in catalogues.TRANSLATED:
    catalogue = catalogues.read(language)
    catalogues.update(catalogue, template)
    catalogues.save(language, catalogue)
    name = catalogues.source_path(language).name
    faults += [f"{name}: translate {m.id!r}" for m in catalogues.untranslated(catalogue)]
    faults += [f"{name}: other values than in {m.id!r}" for m in catalogues.mismatched(catalogue)]
print("\n".join(faults) or "Every message is translated.")
sys.exit(bool(faults))
