"""The one owner of the index file."""
