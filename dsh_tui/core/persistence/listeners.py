"""Tells subscribers that something changed."""

from collections.abc import Callable


def log_failure(what: str, error: BaseException) -> None:
    """For a failure that has no caller to be raised to."""
    import logging

    logging.getLogger("dsh_tui.persistence").warning("%s: %s", what, error)


class Listeners:
    def __init__(self) -> None:
        self._callbacks: dict[object, Callable[[], object]] = {}

    def subscribe(self, callback: Callable[[], object]) -> Callable[[], None]:
        token = object()
        self._callbacks[token] = callback

        def unsubscribe() -> None:
            self._callbacks.pop(token, None)

        return unsubscribe

    def notify(self) -> None:
        for callback in self._callbacks.copy().values():
            try:
                callback()
            except Exception as error:  # the change is made, so its caller must not fail
                log_failure("a subscriber failed", error)
