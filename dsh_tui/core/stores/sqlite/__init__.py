"""Sessions in SQLite databases, read without being touched."""
