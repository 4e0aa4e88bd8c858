"""What the results pane says when it has no results."""

from collections.abc import Sequence

from rich.cells import set_cell_size
from rich.text import Text

from ...core.language import tr
from ...core.reports.search import Widening
from ...render.safe import safe_line


def field_examples() -> dict[str, str]:
    """An example of each field, and what it does."""
    return {
        "file:cart.py": tr("Sessions that read or changed a file"),
        "tool:bash": tr("Calls of one tool, and their results"),
        "is:failed": tr("Calls and turns that failed"),
        "in:prompt": tr("One kind of text, such as prompt or output"),
        "project:shop": tr("One project"),
        "since:2w": tr("From a time on"),
        "until:yesterday": tr("Up to a time"),
        "not:word": tr("Sessions without a word"),
        "surface:shadowed": tr("What the model sees, or no longer does"),
        "sort:newest": tr("The newest first"),
        "mode:substring": tr("Exactly as typed, also inside words"),
    }


def welcome_lines() -> list[Text]:
    examples = {tr('"exact phrase"'): tr("These words, in this order"), **field_examples()}
    return [
        Text(tr("Type what you remember: a few words, a sentence or an error.")),
        Text(),
        *(Text.assemble(set_cell_size(it, 18), (what, "dim")) for it, what in examples.items()),
    ]


def advice_lines(text: str, helpful: Sequence[Widening] | None) -> list[Text]:
    """`helpful` names the changes that would find something; None while those are tried."""
    advice = {
        "filters": tr("It is found without the filters."),
        "best": tr("It is found without mode:, which takes it literally."),
        "substring": tr("It is found inside a word: add mode:substring."),
        "reasoning": tr("It is found in the model's reasoning: add in:reasoning."),
    }
    lines = [Text(tr("Nothing matches “{query}”.", query=safe_line(text.strip()))), Text()]
    if helpful == []:
        lines.append(Text(tr("Try other words, or fewer."), "dim"))
    return lines + [Text(advice[change]) for change in helpful or ()]
