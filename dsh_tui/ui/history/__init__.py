"""The history of one file."""
