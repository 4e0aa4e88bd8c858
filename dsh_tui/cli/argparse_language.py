"""Makes argparse say its own words in the current language, and lay out wide characters."""

import argparse

from ..core.language import catalogue, current_language, tr

_CONTEXT = "argparse"


def translate_argparse() -> None:
    """argparse asks gettext through this name, and has no other hook."""
    argparse._ = _gettext  # type: ignore[attr-defined]


def _gettext(message: str) -> str:
    return message and catalogue(current_language()).pgettext(_CONTEXT, message)


class _HelpLayout(argparse.HelpFormatter):
    """argparse counts characters and breaks at spaces. Chinese is twice as wide, and has none."""

    def _split_lines(self, text: str, width: int) -> list[str]:
        if text.isascii():
            return super()._split_lines(text, width)
        from ..render.line_breaks import broken_lines

        return broken_lines(" ".join(text.split()), width)

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        """An indented list stays as it is."""
        paragraphs = text.split("\n\n")
        for at, paragraph in enumerate(paragraphs):
            if "\n  " not in paragraph:
                paragraphs[at] = "\n".join(self._split_lines(paragraph, width))
        return "\n\n".join(paragraphs)


class Parser(argparse.ArgumentParser):
    """It translates "usage: " last of all, since argparse relies on the length of that."""

    def __init__(self, prog: str, **texts: str) -> None:
        super().__init__(prog, formatter_class=_HelpLayout, **texts)  # type: ignore[arg-type]

    def format_help(self) -> str:
        return super().format_help().replace("usage: ", tr("usage: "), 1)

    def print_usage(self, file: object = None) -> None:
        usage = self.format_usage().replace("usage: ", tr("usage: "), 1)
        print(usage, end="", file=file)  # type: ignore[call-overload]
