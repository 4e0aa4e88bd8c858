from contextlib import suppress

import pytest

from dsh_tui.core.persistence.errors import DrainError
from dsh_tui.core.persistence.store import SqlitePersistence
from tests.core.persistence.support import NEVER


@pytest.fixture
def path(tmp_path):
    return tmp_path / "sessions.db"


@pytest.fixture
def open_store(path):
    """Opens stores whose write-behind timer never expires, unless a test says otherwise."""
    opened = []

    def open_store(at=path, **options):
        opened.append(SqlitePersistence(at, **{"write_batch_max_delay_ms": NEVER, **options}))
        return opened[-1]

    yield open_store
    for store in opened:
        with suppress(DrainError):
            store.close()


@pytest.fixture
def store(open_store):
    return open_store()
