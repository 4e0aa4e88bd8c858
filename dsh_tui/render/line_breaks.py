"""Where a line of text may break. Chinese breaks anywhere, but for its punctuation."""

import re

from rich.cells import cell_len, chop_cells

_WIDE = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uff60\U00020000-\U0003ffff"
_OPENING = "（【《「『“‘〈"
_CLOSING = "，。、；：！？）】》」』”’〉…ー,.;:!?)"
# A row neither ends with opening punctuation nor starts with closing punctuation.
_WORD = re.compile(f"[{_OPENING}]*(?:[{_WIDE}]|[^ {_WIDE}]+)[{_CLOSING}]* *| +")


def breaks(text: str, width: int) -> list[int]:
    """The offsets at which rows begin, after the first. Spaces may hang over the edge."""
    offsets, used = [], 0
    measure = len if text.isascii() else cell_len
    for found in _WORD.finditer(text) if measure(text) > width else ():
        word = found[0].rstrip(" ")
        size = measure(word)
        if size > width or (not word and used + len(found[0]) > width):
            used = min(used, width)
            *full, last = chop_cells(" " * used + (word or found[0]), width)
            at = found.start() - used
            offsets += [at := at + len(row) for row in full]
            used = measure(last) + (len(found[0]) - len(word) if word else 0)
            continue
        if used + size > width:
            offsets.append(found.start())
            used = 0
        used += size + len(found[0]) - len(word)
    return offsets


def broken_lines(text: str, width: int) -> list[str]:
    starts = [0, *breaks(text, width)]
    return [text[a:b].rstrip() for a, b in zip(starts, [*starts[1:], None], strict=True)]
