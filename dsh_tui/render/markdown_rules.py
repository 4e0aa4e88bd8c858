"""Where models' Markdown differs from CommonMark: emphasis in Chinese, and maths."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline, emphasis

_CJK = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef]")
# Each form stops at the next opener of its kind, so that matching takes linear time.
_INLINE_MATHS = re.compile(
    r"\\\((?:(?!\\\()[^`])+?\\\)"
    r"|\\\[(?:(?!\\\[)[^`])+?\\\]"
    r"|\$\$[^$`]+\$\$"
    r"|\$(?![\s*])[^$`\n]+(?<![\s*])\$(?!\w)",
    re.ASCII,
)
_MAY_START_MARKUP = re.compile(r"[\n\\`*~\[\]<&$!_]")
_MATHS_FENCES = {"$$": "$$", "\\[": "\\]"}
_LONGEST_FORMULA_LINES = 100


def add_rules(parser: MarkdownIt) -> None:
    # By default, plain text also stops at each mark that only a plugin uses, to try every rule.
    parser.inline.terminator_re = _MAY_START_MARKUP
    parser.inline.ruler.at("emphasis", _emphasis)
    parser.inline.ruler.before("escape", "maths", _inline_maths)
    parser.block.ruler.before("fence", "maths", _block_maths, {"alt": ["paragraph"]})


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space after `**注意：**`, and Chinese has none."""
    start = state.pos
    if not emphasis.tokenize(state, silent):
        return False
    before = state.src[start - 1] if start else " "
    after = state.src[state.pos] if state.pos < state.posMax else " "
    if state.src[start] == "*" and _CJK.search(before + after):
        for delimiter in state.delimiters[start - state.pos :]:
            delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
    return True


def _inline_maths(state: StateInline, silent: bool) -> bool:
    """A formula stays as it was written, with its backslashes, stars and underscores."""
    formula = _INLINE_MATHS.match(state.src, state.pos, state.posMax)
    if formula is None:
        return False
    if not silent:
        state.push("text", "", 0).content = formula[0]
    state.pos = formula.end()
    return True


def _block_maths(state: StateBlock, first: int, stop: int, silent: bool) -> bool:
    """A line of a formula that starts with `-` or `=` is neither a list nor an underline."""

    def line(number: int) -> str:
        return state.src[state.bMarks[number] : state.eMarks[number]].strip()

    if not (closer := _MATHS_FENCES.get(opener := line(first))):
        return False
    below = range(first + 1, min(stop, first + _LONGEST_FORMULA_LINES))
    last = next((number for number in below if line(number).endswith((closer, opener))), None)
    if last is None or not line(last).endswith(closer):
        return False
    if not silent:
        formula = state.getLines(first, last + 1, state.sCount[first], True)
        state.push("code_block", "code", 0).content = formula
        state.line = last + 1
    return True
