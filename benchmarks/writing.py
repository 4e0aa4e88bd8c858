"""Stands in for a harness that appends turns to a store."""

import shutil
import time

from tests.builders import Session


def writable_copy(store, folder):
    copy = folder / f"copy-of-{store.name}"
    return shutil.copytree(store, copy) if store.is_dir() else shutil.copy(store, copy)


class Writer:
    def __init__(self, store, id):
        self._store = store
        self._session = Session(
            id, version=4 if store.is_dir() else 0, time=int(time.time() * 1000)
        )

    def write_turn(self, prompt, output="done"):
        """Return the `perf_counter` time at which the turn was in the store."""
        session = self._session.begin(prompt).tool("bash", {"command": "make"}, output)
        session.reply("Finished.").end()
        if self._store.is_dir():
            session.save(self._store)
        else:
            session.save_sqlite(self._store)
        return time.perf_counter()
