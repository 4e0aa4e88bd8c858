"""A terminal browser for DeepSeek Harness sessions."""

TYPE_CHECKING = False  # importing `typing` would slow `--help`
if TYPE_CHECKING:
    from os import PathLike

    from .core.stores.protocol import Store

__version__ = "0.2.0"


def browse(store: "Store", *, index: "str | PathLike[str] | None" = None) -> None:
    """Open the browser on `store`, and return when the user quits. Call it on the main thread.

    `store` comes from `open_store`, or is a `SqlitePersistence`, whose live sessions show too.
    It stays open. `index` is the search index's file, by default the one in the user's cache.
    """
    from .core.language import speaking
    from .core.language_choice import preferred_language

    with speaking(preferred_language()):
        from .ui.launch import browser

        with browser(store, index) as app:
            app.run()
