"""Presents what the core built as terminal text, Markdown or HTML. No Textual."""
