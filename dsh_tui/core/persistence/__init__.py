"""The schema-15 writer, and the sessions that are open in this process."""
