"""A fork beside its source."""
