"""Runs the app with its engine, and leaves the process as it found it."""

import gc
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..core.engine.engine import Engine
from ..core.language import tr
from ..core.stores.protocol import Store
from .preferences import Preferences, preferences_path

if TYPE_CHECKING:
    from .app import Browser

DEMO_NAME = tr("Demo: made-up sessions")
_LISTING_SECONDS = 0.2
"""Alone, the engine lists a store many times faster than beside a thread that builds screens."""
_FRAME_SECONDS = 0.004


@contextmanager
def browser(
    store: Store,
    index: str | os.PathLike[str] | None = None,
    *,
    places: Sequence[str] = (),
    start_at: str | None = None,
    start_seq: int | None = None,
    demo: bool = False,
) -> Iterator["Browser"]:
    """An app that is ready to run. Its engine stops when the block ends.

    It opens at the session whose key is `start_at`, and there at the event `start_seq`.
    """
    engine = Engine(store, None if index is None else os.fspath(index))
    try:
        engine.prepare(_LISTING_SECONDS)
        from .app import Browser  # meanwhile, child processes start

        preferences = Preferences(None if demo else preferences_path())
        name = DEMO_NAME if demo else store.location
        with _fewer_collections(), _prompt_frames():
            yield Browser(
                engine,
                preferences,
                name=name,
                places=places,
                start_at=start_at,
                start_seq=start_seq,
            )
    finally:
        engine.stop()


@contextmanager
def _fewer_collections() -> Iterator[None]:
    """Collect garbage less often, since the screen freezes for each collection."""
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()


@contextmanager
def _prompt_frames() -> Iterator[None]:
    """Draw an answer as soon as it comes.

    After drawing a key's echo, Textual waits out one or two frame periods. At its own 60 frames a
    second, that takes longer than most searches. It draws only when something has changed.
    """
    from textual import screen

    usual = screen.UPDATE_PERIOD
    screen.UPDATE_PERIOD = _FRAME_SECONDS  # type: ignore[misc]
    try:
        yield
    finally:
        screen.UPDATE_PERIOD = usual  # type: ignore[misc]
