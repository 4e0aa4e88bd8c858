"""Corrects how Textual reads the keyboard. It has no settings for this, and its version is pinned.

- It asks the terminal to report all typing as escape sequences (the kitty protocol). Input methods
  then lose text, and none of our keys needs it.
- It gives up on a sequence of over 32 characters, which is five characters from an input method.
- It decodes strictly, so one byte that is not UTF-8 would end the app.
- Each SIGCONT starts a reader of keys, even if the last one still runs or the app has ended.
"""

import codecs
import re
import sys
from functools import partial

from textual import _xterm_parser
from textual.driver import Driver

_LONGEST_SEQUENCE = 1024
_KITTY_MODE_ON = re.compile(r"\x1b\[>\d+u")


def terminal_driver() -> type[Driver] | None:
    """The driver for the app, or None where Textual's own will do."""
    vars(_xterm_parser)["_MAX_SEQUENCE_SEARCH_THRESHOLD"] = _LONGEST_SEQUENCE
    if sys.platform == "win32":  # the console delivers characters, and typing stays plain text
        return None
    from textual.drivers import linux_driver

    vars(linux_driver)["getincrementaldecoder"] = lambda encoding: partial(
        codecs.getincrementaldecoder(encoding), errors="replace"
    )

    class PlainTypingDriver(linux_driver.LinuxDriver):
        def write(self, data: str) -> None:
            if not _KITTY_MODE_ON.fullmatch(data):
                super().write(data)

        def _sigcont_application(self, *_: object) -> None:
            reader = self._key_thread
            if reader and reader.is_alive() and not self.exit_event.is_set():
                self.suspend_application_mode()  # a SIGSTOP gave no chance to
                self._must_signal_resume = True
            if self._must_signal_resume:
                self.resume_application_mode()
                self._loop.call_soon_threadsafe(self._app.refresh)

    return PlainTypingDriver
