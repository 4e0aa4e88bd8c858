"""Read-only sources of sessions, behind one protocol."""
