"""Trains the dictionary with which the index compresses text, on this project's code and docs.

It is never trained on logs, since it would keep the words of deleted sessions. Raise
`index.VERSION` after running this.
"""

from pathlib import Path

import zstandard

from dsh_tui.core.index.packing import DICTIONARY_PATH
from dsh_tui.core.index.tokens import flatten

DICTIONARY_BYTES = 16_000
SAMPLE_CHARS = 1000

root = Path(__file__).parent.parent
prose = sorted([*root.glob("docs/*.md"), *root.glob("README*.md")])
files = sorted(root.glob("dsh_tui/**/*.py")) + prose * 3  # about as much prose as code
text = flatten(" ".join(file.read_text(encoding="utf-8") for file in files))
samples = [text[at : at + SAMPLE_CHARS].encode() for at in range(0, len(text), SAMPLE_CHARS)]
Path(DICTIONARY_PATH).write_bytes(zstandard.train_dictionary(DICTIONARY_BYTES, samples).as_bytes())
