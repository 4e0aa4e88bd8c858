"""Coverage-guided fuzzing of the frame, line, row and ZIP readers. It needs atheris.

python -m tests.fuzz.readers CORPUS_FOLDER -max_total_time=600
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

with atheris.instrument_imports(include=["dsh_tui"]):
    from tests.fuzz.exercise import exercise, seeds

corpus = Path(sys.argv[1])
corpus.mkdir(exist_ok=True)
for number, seed in enumerate(seeds()):
    (corpus / f"seed-{number}").write_bytes(seed)

with TemporaryDirectory() as scratch:
    caps = ["-timeout=10", "-rss_limit_mb=1024", f"-artifact_prefix={corpus}/"]
    atheris.Setup([*sys.argv, *caps], lambda data: exercise(data, Path(scratch)))
    atheris.Fuzz()
