"""Stands in for a harness that appends turns to a store."""

import shutil
import time
from pathlib import Path

from tests.builders import Session


def writable_copy(store, folder):
    copy = folder / f"copy-of-{store.name}"
    return Path(shutil.copytree(store, copy) if store.is_dir() else shutil.copy(store, copy))


class Writer:
    def __init__(self, store, id, version=4):
        self._store = store
        self.session = Session(id, version if store.is_dir() else 0, time=int(time.time() * 1000))

    def write_turn(self, prompt, output="done"):
        self.session.begin(prompt).tool("bash", {"command": "make"}, output).reply(
            "Finished."
        ).end()
        return self.save()

    def save(self):
        """Return the `perf_counter` time at which the new events were in the store."""
        (self.session.save if self._store.is_dir() else self.session.save_sqlite)(self._store)
        return time.perf_counter()
