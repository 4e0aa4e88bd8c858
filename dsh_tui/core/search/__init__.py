"""From query text to ranked hits and snippets. It only reads the index."""
