"""The worker thread that owns the stores and the index, and what it answers with."""
