"""What the results pane says when it has no results."""

from textwrap import wrap

from rich.text import Text

from ...core.reports.search import Search
from ...render.safe import safe_line

EMPTY_BOX = [
    Text("Type to search prompts, replies and tool output."),
    Text(),
    Text("words      every word, in any order", "dim"),
    Text("phrase     these words, in this order", "dim"),
    Text("substring  any part of a word, punctuation too", "dim"),
    Text(),
    Text("A session's id or title finds that session.", "dim"),
]
_WHERE = {
    "filters": "without the filters: ^l drops them",
    "words": "as words in any order: ^r changes the mode",
    "substring": "as a substring: ^r changes the mode",
    "reasoning": "in the model's reasoning: ^n changes the kind",
    "spaces": "with spaces between the words: {}",
}


def advice_lines(search: Search, helpful: dict[str, Search] | None) -> list[Text]:
    """`helpful` names the changes that would find something; None while those are tried."""
    lines = [Text(f"Nothing matches “{safe_line(search.text)}”."), Text()]
    if helpful:
        ways = (_WHERE[change].format(safe_line(other.text)) for change, other in helpful.items())
        return [*lines, Text("It is found"), *(Text(f"  {way}") for way in ways)]
    if helpful is not None:
        lines.append(Text("Other modes find nothing either. Try fewer words.", "dim"))
    return lines


def error_lines(error: Exception) -> list[Text]:
    return [Text(line) for line in wrap(safe_line(str(error)), 50)]
